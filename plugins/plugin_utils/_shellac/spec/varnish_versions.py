"""Which Varnish an image holds, as far as its name tells, and whether that version is a good choice."""

import re

DEFAULT_VARNISH_IMAGE = "docker.io/library/varnish:9.0"

Version = tuple[int, int]

_OLDEST: Version = (7, 6)
_OLDEST_MAINTAINED: Version = (9, 0)
_NEWEST_MAJOR = 9
# Only these repositories are known to be tagged with Varnish's version. Others may count their own releases.
_REPOSITORIES = ("varnish", "varnish-cache", "vinyl", "vinyl-cache")
# What a tag without a minor number gives: the last release of that series, or the first of the current one.
_MINORS = {6: 6, 7: 7}
_LONG_TERM_TAGS = ("stable", "lts")
_LONG_TERM: Version = (6, 0)


def image_refusal(image: str) -> str:
    """Empty unless the name shows a version that Shellac does not run. Otherwise the pod finds out as it starts."""
    version = image_version(image)
    if not version or version >= _OLDEST:
        return ""
    needed = f"Shellac needs {_OLDEST[0]}.{_OLDEST[1]} or later"
    return (
        f"{image} is Varnish {version[0]}.{version[1]}, which is not supported: {needed}; use {DEFAULT_VARNISH_IMAGE}"
    )


def image_warning(image: str) -> str:
    """Empty if nothing is known against the image."""
    if not (version := image_version(image)):
        return ""
    holds = f"{image} is Varnish {version[0]}.{version[1]}"
    advice = f"use {DEFAULT_VARNISH_IMAGE}"
    if version < _OLDEST_MAINTAINED:
        return f"{holds}, which is past its end of life and gets no security fixes; {advice}"
    if version[0] > _NEWEST_MAJOR:
        return f"{holds}, which is newer than any that this release of Shellac supports; {advice}"
    return ""


def image_version(image: str) -> Version | None:
    """None if the name does not tell, as with `latest`, a digest alone, or an image of the user's own."""
    # A registry's port comes before the last slash, and a digest after the tag.
    repository, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    if repository not in _REPOSITORIES:
        return None
    if tag.partition("-")[0] in _LONG_TERM_TAGS:
        return _LONG_TERM
    # Two digits at most, so that a date or a commit's hash is no version.
    numbers = re.fullmatch(r"v?([0-9]{1,2})(?:\.([0-9]{1,2})(?:\.[0-9]+\w*)?)?(?:[-_].*)?", tag)
    if not numbers:
        return None
    major = int(numbers[1])
    return major, int(numbers[2]) if numbers[2] else _MINORS.get(major, 0)
