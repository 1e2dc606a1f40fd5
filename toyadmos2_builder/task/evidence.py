"""The unit of evidence: the clips that move together, and so count once. It is the series, or else the take.

A series is one sitting: takes that were made without touching the rig.
"""

import pandas as pd

from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX

#: The catalog's column, and the manifest's.
SERIES = "series"
SERIES_COLUMN = ATTRIBUTE_PREFIX + SERIES


def unit_name(series: str | None, take: str) -> str:
    """A unit's name within its machine."""
    return f"{SERIES} {series}" if series else f"take {take}"


def units_of(rows: pd.DataFrame) -> pd.Series:
    """`unit_name` for each of a manifest's rows."""
    takes = "take " + rows["take"].fillna("").astype(str)
    return (
        (f"{SERIES} " + rows[SERIES_COLUMN].astype("str")).where(rows[SERIES_COLUMN].notna(), takes)
        if SERIES_COLUMN in rows
        else takes
    )


def with_evidence(rows: pd.DataFrame) -> pd.DataFrame:
    """Add to a manifest's rows their `unit`, the `group` within which units are alike, and their `noise` take or "".

    No two machines share one of these names.
    """
    machine = rows["machine"] + "/"
    group = machine + rows["domain"] + "/" + rows["label"] + "/" + rows["damage"].fillna("").astype(str)
    noise = (machine + rows["noise_take"].fillna("").astype(str)).where(rows["noise_take"].notna(), "")
    return rows.assign(unit=machine + units_of(rows), group=group, noise=noise)


def is_identifier(column: str, values: int, takes: int) -> bool:
    """Whether a catalog's column names sittings or takes, and not conditions: it is `series`, or seldom repeats."""
    return column == SERIES or values > max(4, takes / 2)
