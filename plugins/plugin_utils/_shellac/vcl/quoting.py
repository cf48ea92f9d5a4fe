"""Users' text as VCL strings and regular expressions, so that it stays text."""

import base64
import re
from collections.abc import Callable, Iterable

from ..invalidation.words import one_word

# Comments and strings, then the words between them.
_TOKEN = re.compile(r'#[^\n]*|//[^\n]*|/\*.*?\*/|""".*?"""|\{".*?"\}|"[^"\n]*"|(?P<word>[A-Za-z_][\w.-]*)', re.DOTALL)


def string(text: str) -> str:
    """A string token for a URL, in which a quote, a space or a control character can only stand escaped."""
    return '"' + re.sub(r'["\x00-\x20\x7f]', lambda match: f"%{ord(match[0]):02X}", text) + '"'


def verbatim(value: str) -> str:
    """An expression for one line of text as it is. A quote can only stand in a long string."""
    return ' + {"""} + '.join(f'"{piece}"' for piece in value.split('"'))


def blob(text: str) -> str:
    return f":{base64.b64encode(text.encode()).decode()}:"


def pattern(regex: str) -> str:
    return f'"{one_word(regex)}"'


def names(wildcards: Iterable[str], any_characters: str) -> str:
    """A regular expression for any of these names, where `*` stands for `any_characters`."""
    return "(?:" + "|".join(any_characters.join(map(re.escape, name.split("*"))) for name in wildcards) + ")"


def number(value: float) -> str:
    return f"{value:.3f}".rstrip("0").rstrip(".")


def seconds(value: float) -> str:
    return f"{number(value)}s"


def words(code: str) -> list[str]:
    """The names and keywords of VCL code, without what stands in its comments and strings."""
    return [match["word"] for match in _TOKEN.finditer(code) if match["word"]]


def map_words(code: str, replacement: Callable[[str, str], str]) -> str:
    """`replacement` is given the word before, and the word itself."""
    previous = ""

    def replaced(match: re.Match[str]) -> str:
        nonlocal previous
        if not match["word"]:
            return match[0]
        before, previous = previous, match["word"]
        return replacement(before, match["word"])

    return _TOKEN.sub(replaced, code)


def replace_word(code: str, word: str, replacement: str) -> str:
    return map_words(code, lambda _, found: replacement if found == word else found)


def without_comments(code: str) -> str:
    """The same code on the same lines."""
    return _TOKEN.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[0][0] in "#/" else match[0], code)


def without_texts(code: str) -> str:
    """Likewise, and with its strings blanked too."""
    return _TOKEN.sub(lambda match: match["word"] or re.sub(r"[^\n]", " ", match[0]), code)
