"""Which Varnish an image holds, as far as its name tells, and whether that version is a good choice."""

import re
from collections.abc import Mapping
from typing import Any

from ..contracts.cache_status import Runtime

DEFAULT_VARNISH_IMAGE = "docker.io/library/varnish:9.0"
# For each flavor, its repository and the tag for a spec that names no version.
_STOCK_IMAGES = {
    "varnish": DEFAULT_VARNISH_IMAGE.split(":"),
    "vinyl": ["ghcr.io/bluedynamics/vinyl-cache", "9.1.0"],
}
FLAVORS = tuple(_STOCK_IMAGES)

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


def chosen_image(spec: Mapping[str, Any]) -> tuple[str, str]:
    """The image that a spec asks for, and the field that does. It is empty if the installation decides."""
    if "image" in spec:
        return spec["image"], "spec.image"
    repository, tag = _STOCK_IMAGES[flavor := spec.get("flavor", "varnish")]
    if "version" in spec:
        return f"{repository}:{spec['version']}", "spec.version"
    return "" if flavor == "varnish" else f"{repository}:{tag}", "spec.flavor"


def runtime_of(image: str, spec: Mapping[str, Any]) -> Runtime:
    """The image's name is believed before the spec."""
    repository, tag = _name_of(image)
    if not image_version(image):
        return {"flavor": spec.get("flavor", "varnish"), "version": spec.get("version", ""), "daemon": image}
    return {"flavor": repository.partition("-")[0], "version": re.split("[-_]", tag)[0], "daemon": image}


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
    repository, tag = _name_of(image)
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


def _name_of(image: str) -> tuple[str, str]:
    """A registry's port comes before the last slash, and a digest after the tag."""
    repository, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    return repository, tag
