"""Names that a page, a chart library or a spreadsheet might run."""

DOMAIN = "<script>alert(1)</script>"
ATTRIBUTE = "=1+1"
MACHINE = '=2+2"><img src=x onerror=alert(2)>'
DAMAGE = r"$\no{{7*7}}$ <b>高"
