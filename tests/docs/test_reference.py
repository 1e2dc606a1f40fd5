"""The generated pages are current, and their sources say all that the pages need."""

import inspect
import re

import jsonschema
import pytest
from ruamel.yaml import YAML

import toyadmos2_builder as tb
from manual import api, spec
from manual.pages import generated_pages
from tests.conftest import ROOT
from toyadmos2_builder.cli import COMMANDS
from toyadmos2_builder.spec.schema import spec_schema

PUBLIC = set(tb.__all__) - {"__version__"}


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in generated_pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run `python -m manual`, or `make docs`"


def test_every_command_is_a_public_name_and_every_public_name_is_listed():
    assert {"import_tree" if name == "import" else name for name in COMMANDS} <= PUBLIC
    assert sorted(name for names in api.GROUPS.values() for name in names) == sorted(PUBLIC)


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_a_docstring_has_every_parameter_the_result_and_the_errors(name):
    thing = getattr(tb, name)
    entry = api.describe(name, thing)
    assert entry.description
    if inspect.isfunction(thing):
        assert entry.args and entry.returns and entry.raises
    else:
        assert entry.args or entry.attributes
    methods = [(method, getattr(thing, method.name.partition(".")[2])) for method in entry.methods]
    for described, called in [(entry, thing), *methods] if entry.args else methods:
        assert list(described.args) == [each.name for each in api.parameters(called)]


def parts(schema):
    yield schema
    children = [*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")]
    for child in children:
        if isinstance(child, dict):
            yield from parts(child)


def test_every_key_of_the_schema_is_shown_with_a_valid_example():
    shown = {key.description: key.example for section in spec.sections() for key in section.keys}
    for holder in parts(spec_schema()):
        for name, part in holder.get("properties", {}).items():
            if example := shown[part["description"]]:
                assert YAML(typ="safe").load(example) == {name: part["examples"][0]}
                jsonschema.Draft202012Validator(part).validate(part["examples"][0])
            else:
                assert "properties" in part, f"{name} needs an example"


def test_the_spec_on_the_reference_page_is_valid():
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/spec.md").read_text("utf-8"), re.DOTALL)
    assert [domain.role for domain in tb.load_spec(YAML(typ="safe").load(text)).domains] == ["source", "target"]


def test_the_citation_has_the_packages_version():
    assert YAML(typ="safe").load(ROOT / "CITATION.cff")["version"] == tb.__version__
