"""Path patterns, such as `Healthy/{unit}/{speed}.wav`: what a file's path says about it."""

import re
from collections.abc import Mapping

from toyadmos2_builder.base.errors import SpecError, suggest
from toyadmos2_builder.base.files import is_outside
from toyadmos2_builder.base.tables import column_name
from toyadmos2_builder.base.text import composed
from toyadmos2_builder.task.words import LABELS, spelling

_FIELD = re.compile(r"\{([^{}/:]+)\}")
_TOKEN = re.compile(rf"({_FIELD.pattern.replace('(', '(?:')}|(?<![^/])\*\*/|\*+)")
_EXTENSION = re.compile(r"\.[A-Za-z0-9]+$")


class PathPattern:
    """One item of `corpus.patterns`.

    Raises:
        SpecError: the pattern is malformed, or does not give what a catalog needs. The message has no place.
    """

    def __init__(self, pattern: Mapping[str, str]) -> None:
        self.path = composed(pattern["path"]).replace("\\", "/").removeprefix("./")
        if self.path.rpartition("/")[2] == "**":
            self.path += "/*"
        self.templates = {column_name(key): text for key, text in pattern.items() if key != "path"}
        if len(self.templates) < len(pattern) - 1:
            raise SpecError("two keys name the same column. Keep only one.")
        if is_outside(self.path):
            raise SpecError(f"{self.path!r} leaves the corpus. Make it relative, and add folders by --corpus NAME=DIR.")
        #: The field that each group of the expression captures. One that is named twice must match the same text.
        self.fields = [column_name(name) for name in _FIELD.findall(self.path)]
        self._expression = re.compile(self._translate())
        self._check_columns()

    def match(self, path: str) -> dict[str, str] | None:
        """The columns of the file at `path`, with its take, or None if it does not match."""
        path = composed(path)
        found = self._expression.fullmatch(path)
        if found is None:
            return None
        values = {name: text.strip() for name, text in zip(self.fields, found.groups(), strict=True)}
        take = path
        for group in range(len(self.fields), 0, -1):
            if self.fields[group - 1] == "channel":
                take = take[: found.start(group)] + take[found.end(group) :]
        filled = {
            column: _FIELD.sub(lambda field: values[column_name(field[1])], text) if "{" in text else text
            for column, text in self.templates.items()
        }
        return {"take": take} | values | filled

    def _translate(self) -> str:
        """Each wildcard takes as little as it can. Atomic groups keep a failed match from trying every other way."""
        first, *rest = _TOKEN.split(self.path)
        texts, wildcards = [first, *rest[1::2]], rest[::2]
        if any(brace in text for text in texts for brace in "{}"):
            raise SpecError(
                f"{self.path!r} has a malformed field. Write a field as a name in braces, such as {{speed}}."
            )
        if any(not text and wildcard != "**/" for wildcard, text in zip(wildcards[:-1], texts[1:], strict=False)):
            raise SpecError(f"{self.path!r} has two fields or wildcards with nothing between them. Keep only one.")
        literals = [re.escape(text) for text in texts]
        if extension := _EXTENSION.search(texts[-1]):
            literals[-1] = f"{re.escape(texts[-1][: extension.start()])}(?i:{re.escape(extension[0])})"
        literals[-1] += r"\Z"
        groups: list[str] = []
        expression = literals[0]
        for wildcard, literal in zip(wildcards, literals[1:], strict=True):
            if wildcard == "**/":
                expression += f"(?:[^/]+/)*{literal}"
            elif wildcard[0] == "*":
                expression += (
                    f"(?>[^/]*?{literal})" if len(set(self.fields)) == len(self.fields) else f"[^/]*?{literal}"
                )
            elif (name := column_name(wildcard[1:-1])) in groups:
                expression += f"((?P=g{groups.index(name)})){literal}"
                groups.append(name)
            else:
                group = f"(?P<g{len(groups)}>[^/]+?){literal}"
                expression += f"(?>{group})" if len(set(self.fields)) == len(self.fields) else group
                groups.append(name)
        return expression

    def _check_columns(self) -> None:
        if "path" in self.fields or "path" in self.templates or "" in self.fields:
            raise SpecError("a column needs a name other than 'path'. Rename it, or write * to match without a column.")
        if choices := [name for name in self.fields if "," in name or "|" in name]:
            raise SpecError(
                f"{{{choices[0]}}} would be a field, which matches any name. Write a pattern for each of the choices."
            )
        for column, text in self.templates.items():
            for name in map(column_name, _FIELD.findall(text)):
                if name not in self.fields:
                    raise SpecError(
                        f"{column} uses {{{name}}}, which is no field of path. {suggest(name, self.fields)}"
                    )
        given = {*self.fields, *self.templates}
        label = self.templates.get("label", "{label}")
        if "label" not in given:
            raise SpecError("it gives no label. Add label: normal, anomaly or noise, or put {label} in the path.")
        if "{" not in label and spelling("label", label) not in LABELS:
            raise SpecError(f"the label is {label!r}. {suggest(label, LABELS)}")
        if "machine" not in given and label.lower() != "noise":
            raise SpecError("it gives no machine. Add machine: NAME, or put {machine} in the path.")
