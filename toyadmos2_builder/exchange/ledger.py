"""What a benchmark folder remembers of its uploads: `.toyadmos2/publish.json`. It never holds a token."""

import json
from collections.abc import Sequence
from pathlib import Path

from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.base.files import write_text
from toyadmos2_builder.benchmark.layout import WORK


class Ledger:
    """One benchmark's entry for one server.

    Entries go by the spec's name too, so that another benchmark built into the folder never becomes a version of this
    one's record. An entry may have `record`, the id of the first draft or of any published version, and `creating`,
    the title of a draft that was asked for and whose id is not known yet.
    """

    def __init__(self, folder: Path, name: str, server: str) -> None:
        self.file = folder / WORK / "publish.json"
        try:
            self._all = json.loads(self.file.read_bytes()) if self.file.exists() else {}
            self._benchmark = self._all.setdefault(name, {})
            self._entry = dict(self._benchmark.setdefault("servers", {}).get(server, {}))
            #: What the last upload withheld, to whichever server: a trial on the sandbox counts.
            self.withheld: set[str] = set(self._benchmark.get("withheld", ()))
            #: Of a challenge: its evaluation machines, the attributes that were chosen, and where its ground truth is.
            self.attributes: list[str] = list(self._benchmark.get("attributes", ()))
            self.blind: set[str] = set(self._benchmark.get("blind", ()))
            truth = self._benchmark.get("ground_truth")
            self.ground_truth = None if truth is None else Path(truth)
        except (AttributeError, TypeError, ValueError):
            raise FolderError(
                f"{self.file} should list this benchmark's records, but is damaged. "
                "Delete it, and name the record, if there is one, with --record."
            ) from None
        self._benchmark["servers"][server] = self._entry

    def get(self, key: str) -> str | None:
        return self._entry.get(key)

    def update(self, **values: str | None) -> None:
        self._entry.update(values)
        write_text(self.file, json.dumps(self._all, indent=1) + "\n")

    def set_withheld(
        self, withheld: Sequence[str], blind: Sequence[str], attributes: Sequence[str], ground_truth: Path | None
    ) -> None:
        self._benchmark |= {"withheld": withheld, "blind": blind, "attributes": attributes}
        if ground_truth is not None:
            self._benchmark["ground_truth"] = str(ground_truth.resolve())
        self.update()
