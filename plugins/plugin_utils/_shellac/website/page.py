"""A Website's page. A Theme's words go into a style sheet, where they must stay one value and nothing more."""

import html
import re

_COLOR = re.compile(r"#?[A-Za-z0-9]+|(rgba?|hsla?|hwb|lab|lch|oklab|oklch)\([a-z0-9 ,.%/+-]*\)")
# A generic family such as monospace is a keyword, and loses its meaning in quotes.
_KEYWORD = re.compile(r"[A-Za-z][A-Za-z-]*")

_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>{name}</title>
<style>body {{ color: {color}; font-family: {fonts}; }}</style>
</head>
<body>
<h1>{name}</h1>
</body>
</html>
"""


def render_page(name: str, color: str, font_family: str) -> str:
    families = (each.strip().strip("\"'") for each in font_family.split(","))
    return _PAGE.format(
        name=html.escape(name),
        color=color if _COLOR.fullmatch(color) else _css_string(color),
        fonts=", ".join(each if _KEYWORD.fullmatch(each) else _css_string(each) for each in families),
    )


def _css_string(text: str) -> str:
    return '"' + re.sub(r"[^A-Za-z0-9 -]", lambda match: f"\\{ord(match[0]):x} ", text) + '"'
