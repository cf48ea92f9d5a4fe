"""The crawlers that Shellac knows. `.ci/crawlers` makes crawlers.json, which has the list's credit and licence."""

import functools
import json
import re
from pathlib import Path

from .guards import factored

LONGEST_AGENT = 300  # The rest of a User-Agent is not searched.

_ATOM = re.compile(r"\\.|\[.*?\]|.")
_NO_PLAIN_TEXT = re.compile(r"[(|*+?{^$]")


@functools.cache
def regex(kind: str) -> str:
    """`kind` is ai, search or any."""
    kinds = json.loads(Path(__file__).with_name("crawlers.json").read_bytes())["kinds"]
    patterns = sorted({each for name, listed in kinds.items() if kind in (name, "any") for each in listed})
    texts = sorted(tuple(_ATOM.findall(each)) for each in patterns if not _NO_PLAIN_TEXT.search(each))
    return "|".join([factored(texts), *(f"(?:{each})" for each in patterns if _NO_PLAIN_TEXT.search(each))])


def kind_of(user_agent: str) -> str:
    """The narrowest that it belongs to; empty if it is no known crawler."""
    return next((kind for kind in ("ai", "search", "any") if re.search(regex(kind), user_agent[:LONGEST_AGENT])), "")
