"""How the generated VCL reads headers and names, repeated here so that `explain` and `advise` can tell why."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase


def max_age(directives: str) -> int | None:
    """The lifetime that a header such as Cache-Control gives a shared cache."""
    ages = (re.search(rf'\b{word}\s*=\s*"?(\d{{1,10}})', directives, re.IGNORECASE) for word in ("s-maxage", "max-age"))
    return next((int(age[1]) for age in ages if age), None)


def is_any(name: str, wildcards: Iterable[str]) -> bool:
    return any(fnmatchcase(name, wildcard) for wildcard in wildcards)
