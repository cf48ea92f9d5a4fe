"""What a spec asks of a Varnish version that its image does not have."""

from collections.abc import Iterator
from typing import Any

from ...vcl.quoting import words
from ..schema.types import Findings
from ..varnish_versions import (
    DEFAULT_VARNISH_IMAGE,
    Version,
    chosen_image,
    image_refusal,
    image_version,
    image_warning,
)

# The first version that has each, if that is later than the oldest that Shellac runs.
PARAMETERS_SINCE: dict[str, Version] = {
    "http_req_overflow_status": (7, 7),
    "ban_any_variant": (7, 7),
    "uncacheable_ttl": (8, 0),
}
# The first version without each, and what takes its place on every version.
REMOVED_FROM_VCL: dict[str, tuple[Version, str]] = {
    "std.real2integer": ((8, 0), "std.integer(real=...)"),
    "std.real2time": ((8, 0), "std.time(real=...)"),
    "std.time2integer": ((8, 0), "std.integer(time=...)"),
    "std.time2real": ((8, 0), "std.real(time=...)"),
    "cookie.format_rfc1123": ((8, 0), "cookie.format_date()"),
    "beresp.storage_hint": ((9, 0), "beresp.storage"),
    "synthetic": ((9, 1), "resp.body or beresp.body"),
}


def check_versions(spec: dict[str, Any], findings: Findings) -> None:
    image, field = chosen_image(spec)
    image = image or DEFAULT_VARNISH_IMAGE
    if cause := image_refusal(image):
        return findings.refuse(field, cause)
    if warning := image_warning(image):
        findings.warn(field, warning)
    if not (version := image_version(image)):
        return
    for name in spec["varnishParameters"]:
        if version < (since := PARAMETERS_SINCE.get(name, version)):
            cause = f"needs Varnish {since[0]}.{since[1]} or later, so varnishd does not start in {image}"
            findings.warn(f"spec.varnishParameters.{name}", cause)
    for path, code in _own_vcl(spec["vcl"]):
        for name in sorted(REMOVED_FROM_VCL.keys() & set(words(code))):
            since, successor = REMOVED_FROM_VCL[name]
            if version >= since:
                cause = f"{name} is gone from Varnish {since[0]}.{since[1]} on, so also from {image}; use {successor}"
                findings.warn(path, cause)


def _own_vcl(vcl: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for hook, code in (vcl.get("snippets") or {}).items():
        yield f"spec.vcl.snippets.{hook}", code
    for field in ("fullOverride", "template"):
        yield f"spec.vcl.{field}", vcl.get(field) or ""
