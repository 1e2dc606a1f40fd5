"""`python -m manual` writes the generated pages of `docs/` again."""

from manual.pages import generated_pages

for path, text in generated_pages().items():
    path.write_text(text, "utf-8", newline="\n")
