"""The domains of a published tree, as a spec states them."""

from typing import Any

import pandas as pd

from toyadmos2_builder.corpus.model import SPLIT
from toyadmos2_builder.drafting.domains import Domains
from toyadmos2_builder.task.words import Split


def published_domains(rows: pd.DataFrame, noise: str | None) -> Domains:
    """Every labelled clip of one machine, in its own section and domain, and on its own side of the split."""
    domains: Domains = {}
    several = rows["section"].nunique() > 1
    for (section, role), own in rows.groupby(["section", "domain"]):
        held = set(zip(own[SPLIT], own["label"], strict=True))
        name = f"{role}_{section}" if several else role
        domain: dict[str, Any] = {"select": {"section": section, "domain": role} if several else {"domain": role}}
        # A section needs a source, even where the tree has only its target.
        is_first = not any(other.get("section", "00") == section for other in domains.values())
        domain |= {"role": "source"} if is_first and name != "source" else {}
        domain |= {"section": section} if section != "00" or several else {}
        domain |= {"noise": noise} if noise else {}
        domain["train"] = (
            {"count": "all", "select": {SPLIT: Split.TRAIN.value}} if (Split.TRAIN, "normal") in held else 0
        )
        counts = {label: "all" if (Split.TEST, label) in held else 0 for label in ("normal", "anomaly")}
        domain["test"] = {**counts, "select": {SPLIT: Split.TEST.value}} if any(counts.values()) else 0
        domains[name] = domain
    return domains
