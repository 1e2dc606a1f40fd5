"""The lock file for development follows pyproject.toml."""

import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT


def test_every_requirement_is_pinned_to_a_version_that_it_admits():
    lines = [line for line in (ROOT / "dev-constraints.txt").read_text().splitlines() if not line.startswith("#")]
    pins = [line.partition(" ;")[0].split("==") for line in lines]
    assert all(len(pin) == 2 for pin in pins), "only NAME==VERSION belongs here, and no index or path"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    for wanted in (Requirement(text) for group in groups for text in group if not text.startswith(project["name"])):
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert versions and all(map(wanted.specifier.contains, versions)), f"{wanted}: run make lock"
