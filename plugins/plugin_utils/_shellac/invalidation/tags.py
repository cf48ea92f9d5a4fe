"""Reads the tags out of the regular expressions that Magento, FOSHttpCache and others build from a list.

As keys they are purged by index, at once. As a ban they would be tried on every object.
"""

import re

_START = r"\(\^\|\\?,\)"
_END = r"(?:\(\\?,\|\$\)|\(\$\|\\?,\)|\(,\.\+\)\?\$)"
_TAG = r"(?:[^\\^$.|?*+()\[\]{}]|\\[^A-Za-z0-9])++"
_TAGS = rf"{_TAG}(?:\|{_TAG})*+"
_TERM = rf"(?:{_START})?(?:\(({_TAGS})\)|({_TAG})){_END}"
_ALTERNATIVE = re.compile(rf"(?:\({_TERM}\)|{_TERM})(?:\|(?!$)|$)")


def listed_tags(regex: str) -> list[str] | None:
    """None unless the expression is a plain list of whole tags."""
    tags: list[str] = []
    position = 0
    while position < len(regex):
        if not (match := _ALTERNATIVE.match(regex, position)):
            return None
        listed = next(group for group in match.groups() if group)
        tags += [re.sub(r"\\(.)", r"\1", tag) for tag in re.findall(_TAG, listed)]
        position = match.end()
    return tags or None
