"""The unit of evidence: the clips that move together, and so count once."""

import pandas as pd


def with_evidence(rows: pd.DataFrame) -> pd.DataFrame:
    """Add to a manifest's rows their `unit`, which is the take, and the `group` within which units are alike.

    No two machines share either name.
    """
    machine = rows["machine"] + "/"
    group = machine + rows["domain"] + "/" + rows["label"] + "/" + rows["damage"].fillna("").astype(str)
    return rows.assign(unit=machine + rows["take"], group=group)
