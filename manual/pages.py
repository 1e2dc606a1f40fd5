"""The generated pages: each is a template, filled with what one module reads from the code."""

from pathlib import Path

import jinja2

from manual import ROOT, api, commands, spec


def generated_pages() -> dict[Path, str]:
    """The text that each generated page should have now."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "manual/templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["cell"] = lambda text: text.replace("|", r"\|")
    contents = {
        "spec.md": {"sections": spec.sections()},
        "commands.md": {"commands": commands.commands()},
        "api.md": {"groups": api.groups()},
    }
    return {
        ROOT / "docs" / name: templates.get_template(f"{name}.jinja").render(values)
        for name, values in contents.items()
    }
