"""The attributes of a tree's clips, from their names and from each machine's `attributes_SS.csv`."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from toyadmos2_builder.base.errors import TableError, listing
from toyadmos2_builder.base.numerals import numeral
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.tables import column_name, read_table
from toyadmos2_builder.dcase.names import clip_stem, parse_name
from toyadmos2_builder.dcase.tree import Tree, TreeClip, stated
from toyadmos2_builder.task.words import Split

#: Holds the whole text where names are not pairs of a key and a value, as `A1Spd28VMic1` is not.
WHOLE = "attributes"
#: Keys with an underscore, which a name alone would split. An attribute file may tell more.
_LONG_KEYS = ("mic_pos",)
_KEY = "[a-z](?:[a-z0-9.-]*[a-z])?"
_HEADING = re.compile(r"d[0-9]+[pv]")

_Values = dict[str, str]


def attributes_of(tree: Tree, read: Callable[[str], bytes]) -> list[_Values]:
    """Each clip's attributes. A name counts first, since test clips often have nothing else; a file adds to it.

    Args:
        read: gives the bytes at one of the tree's paths.

    Raises:
        TableError: an attribute file cannot be read.
    """
    listed: dict[tuple[str, str], _Values] = {}
    for path, machine in tree.attribute_files.items():
        for stem, values in _read_file(path, read(path)):
            listed.setdefault((machine, stem), {}).update(values)
    parts: dict[tuple[str, str, bool], list[int]] = {}
    for row, clip in enumerate(tree.clips):
        parts.setdefault((clip.machine, clip.section, clip.split == Split.SUPPLEMENTAL), []).append(row)
    found: list[_Values] = [{} for _ in tree.clips]
    for rows in parts.values():
        clips = [tree.clips[row] for row in rows]
        filed = [listed.get((clip.machine, clip.stem.lower()), {}) for clip in clips]
        named = _from_names(clips, {key for values in filed for key in values}, tree.layout)
        _warn_of_conflicts(clips, named, filed)
        added = _added_keys(named, filed)
        for row, own, more in zip(rows, named, filed, strict=True):
            found[row] = {key: value for key, value in more.items() if key in added} | own
    return found


def _from_names(clips: Sequence[TreeClip], known: Collection[str], layout: str) -> list[_Values]:
    """A section's names are all read as pairs, or none is. Free text of 2021 can look like pairs by chance."""
    keys = sorted({*_LONG_KEYS, *known}, key=lambda key: (-len(key), key))
    pair = rf"({'|'.join(map(re.escape, keys))}|{_KEY})_([^_]+)(?:_|$)"
    pairs = {}
    for text in {clip.attributes for clip in clips}:
        found = list(re.finditer(pair, text, re.IGNORECASE))
        if sum(len(match[0]) for match in found) == len(text):
            pairs[text] = _joined((match[1], match[2]) for match in found)
    is_loose = layout == "dcase2021" and len({tuple(values) for values in pairs.values() if values}) > 1
    if is_loose or any(clip.attributes not in pairs for clip in clips):
        return [{WHOLE: clip.attributes} if clip.attributes else {} for clip in clips]
    return [pairs[clip.attributes] for clip in clips]


def _joined(pairs: Iterator[tuple[str, str]]) -> _Values:
    """A key is repeated where a clip has a microphone for each channel."""
    values: _Values = {}
    for key, value in ((column_name(key), value) for key, value in pairs):
        values[key] = f"{values[key]}+{value}" if key in values else value
    return values


def _added_keys(named: Sequence[_Values], filed: Sequence[_Values]) -> set[str]:
    """The files' keys that say more than the names. A file may have `speed` for what the names call `spd`."""
    added = set()
    for key in {key for values in filed for key in values}:
        both = [(own, more[key]) for own, more in zip(named, filed, strict=True) if key in more]
        spare = {name for own, _ in both for name in own}.difference(*filed)
        if not any(all(_agree(own.get(name, ""), value) for own, value in both) for name in spare):
            added.add(key)
    return added


def _warn_of_conflicts(clips: Sequence[TreeClip], named: Sequence[_Values], filed: Sequence[_Values]) -> None:
    if conflicts := [
        f"{clip.path} ({key} is {value})"
        for clip, own, more in zip(clips, named, filed, strict=True)
        for key, value in more.items()
        if not _agree(own.get(key, value), value)
    ]:
        log.warning("An attribute file contradicts some names, and the names count: %s.", listing(conflicts, 3))


def _agree(one: str, other: str) -> bool:
    """A spreadsheet turns `06` into `6`, and `1.5` into `1,5`."""
    if one.lower() == other.lower():
        return True
    first, second = (numeral(text.replace(",", ".")) for text in (one, other))
    return bool(first and second and first.value("") == second.value(""))


def _read_file(path: str, content: bytes) -> Iterator[tuple[str, _Values]]:
    """Published headers repeat their names, so the columns go by position: a clip, and then a key and its value."""
    table = read_table(path, ("file_name",), header=False, content=content)
    columns: list[int] = []
    for row, cells in enumerate(zip(*table.columns.values(), strict=True)):
        headings = [column_name(cell).replace(" ", "_") for cell in cells]
        if "file_name" in headings:
            first = headings.index("file_name")
            columns = [first, *_pair_columns(headings, first, table.where(row))]
        elif columns and cells[columns[0]]:
            name, *texts = (_as_published(cells[column]) for column in columns)
            pairs = zip(texts[::2], texts[1::2], strict=False)
            yield clip_stem(name).lower(), _joined(it for it in pairs if all(it) and all(map(stated, it)))
        elif columns and any(parse_name(cell) for cell in cells):
            raise TableError(f"{table.where(row)}: its clip is not in the column file_name. Correct the row.")
    if not columns:
        raise TableError(
            f"{path}: it has no header with file_name. Add one such as file_name,d1p,d1v, or move it out of the tree."
        )


def _as_published(cell: str) -> str:
    """A last value may end in `.wav`, like the name that it was cut from. A spreadsheet may give it a decimal comma."""
    text = re.sub(r"(?i)\.wav$", "", cell)
    return text.replace(",", ".") if (number := numeral(text)) and not number.group else text


def _pair_columns(headings: Sequence[str], first: int, place: str) -> list[int]:
    """In some published files, rows are longer than the header."""
    columns = [at for at, name in enumerate(headings) if _HEADING.fullmatch(name) or (at > first and not name)]
    named = [headings[at] for at in columns if headings[at]]
    if len(set(named)) == len(named):
        columns.sort(key=lambda at: (int(headings[at][1:-1]), headings[at]) if headings[at] else (len(headings), ""))
    kinds = "".join(headings[at][-1:] for at in columns)
    if kinds != "pv" * (len(kinds) // 2):
        raise TableError(f"{place}: the columns are {listing(named)}; expected pairs such as d1p,d1v. Correct them.")
    return columns
