"""What a spec asks of a Varnish version that its image does not have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...vcl.quoting import words
from ..schema.types import Findings
from ..varnish_versions import DEFAULT_VARNISH_IMAGE, Version, image_version, image_warning

# The first version that has each. Those for HTTP/2 came with security fixes of that version.
PARAMETERS_SINCE: dict[str, Version] = {
    "transit_buffer": (7, 3),
    "h2_rapid_reset": (7, 3),
    "h2_rapid_reset_limit": (7, 3),
    "h2_rapid_reset_period": (7, 3),
    "h2_window_timeout": (7, 3),
    "startup_timeout": (7, 4),
    "pipe_task_deadline": (7, 5),
    "backend_wait_limit": (7, 6),
    "backend_wait_timeout": (7, 6),
    "panic_buffer": (7, 6),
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
    """Only warnings, since a tag is no proof of what an image holds."""
    image = spec.get("image") or DEFAULT_VARNISH_IMAGE
    if warning := image_warning(image):
        findings.warn("spec.image", warning)
    if not (version := image_version(image)):
        return
    if version < PARAMETERS_SINCE["transit_buffer"] and spec["cluster"]["enabled"]:
        cause = (
            f"{image} holds a response from another pod in the Transient storage until its client has read it. "
            "A large file that is read slowly can fill that, which cuts responses short; use Varnish 7.3 or later"
        )
        findings.warn("spec.cluster.enabled", cause)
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
