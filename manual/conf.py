"""Sphinx's settings for `make docs`.

The source folder is the repository's root, so a link from `docs/` to `CHANGELOG.md` or to `examples/` means the same
on the site as in a clone. Sphinx copies a linked file that is no page into the site.
"""

from sphinx.application import Sphinx

from toyadmos2_builder import __version__

HOME = "docs/index"
#: The sidebar, with names relative to `docs/`. A page that is missing here fails the build.
NAVIGATION = {
    "Start": ["installing"],
    "Tutorials": [
        "tutorials/first-benchmark",
        "tutorials/audit-a-dcase-set",
        "tutorials/sweep-for-a-paper",
        "tutorials/run-a-challenge",
    ],
    "Guides": [
        "own-recordings",
        "init",
        "writing-a-spec",
        "scenes",
        "building",
        "toyadmos2",
        "official-mixer",
        "importing",
        "validating",
        "report",
        "inspecting",
        "detectors",
        "neural-detectors",
        "embeddings",
        "training",
        "evaluating",
        "sweeps",
        "exporting",
        "challenges",
        "publishing",
        "python",
    ],
    "Reference": ["spec", "commands", "api", "manifest", "findings", "performance", "../CHANGELOG"],
    "Development": ["../CONTRIBUTING", "architecture", "../manifests/README"],
}

project = "toyadmos2-builder"
release = __version__
root_doc = HOME
extensions = ["myst_parser"]
include_patterns = ["docs/**.md", "*.md", "manifests/README.md"]
exclude_patterns = [".*", "build", "dist", "out"]
# As on GitHub, every heading has an anchor, and `--set` keeps its two hyphens.
myst_heading_anchors = 6
smartquotes = False
highlight_language = "text"
# A block that Pygments cannot colour, such as YAML with a part left out, is still shown.
suppress_warnings = ["misc.highlighting_failure"]

html_theme = "furo"
html_title = project
html_copy_source = False
html_show_copyright = False
html_use_index = False
# Excerpts would be fetched from the pages, which a browser forbids when the site is opened as files.
html_show_search_summary = False
templates_path = ["templates"]
html_additional_pages = {"index": "index.html"}


def add_navigation(app: Sphinx, name: str, source: list[str]) -> None:
    """Add Sphinx's directives only while it reads, so that the pages stay plain Markdown in a clone."""
    if name == HOME:
        for caption, pages in NAVIGATION.items():
            source[0] += "\n".join(["\n```{toctree}", f":caption: {caption}", ":hidden:", *pages, "```\n"])
    elif name == "README":
        source[0] = f"---\norphan: true\nnosearch: true\n---\n{source[0]}"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
