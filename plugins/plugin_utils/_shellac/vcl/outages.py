"""What the VCL does when the origin fails: stale pages and error pages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .pools import is_generated
from .presets import any_of

_DAY = 86400
_LARGEST_BUFFERED = 1 << 20
_LONGEST_FETCH = 90  # seconds, with varnishd's default timeouts
_PLAIN_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<title>{title}</title>
<h1>{title}</h1>
<p>Please try again in a moment.</p>
</html>
"""


@dataclass(frozen=True)
class Stale:
    REVIVED_SECONDS = 10  # for which the old page counts as fresh after a failed fetch
    ETAG = '{"W/"shellac""}'  # in VCL, for a page that has no validator; nobody else sees it

    if_error: float
    timeout: float
    overrides_origin: str  # a condition in VCL

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> Stale | None:
        """A user's own VCL may have its own idea of grace, so it gets this only on request."""
        wanted = is_generated(spec) or "stale" in spec
        if not wanted and spec["invalidation"]["whenCutOff"] != "staleIfError":
            return None
        given = spec.get("stale", {})
        presets = spec["presets"] if is_generated(spec) else ()
        overrides = any_of(preset for preset in presets if preset.application.has_pages) or "false"
        if "overrideOrigin" in given or given.get("ifError"):
            overrides = "true" if given.get("overrideOrigin", True) else "false"
        return cls(given.get("ifError", _DAY if wanted else 0), given.get("timeout", 5), overrides)


@dataclass(frozen=True)
class Pages:
    MAINTENANCE = "Site under maintenance"  # the reason phrase, by which the VCL knows these responses
    ERROR_RETRY_SECONDS = 5
    MAINTENANCE_RETRY_SECONDS = 60

    own_error: bool
    error: str  # empty: the user's VCL or Varnish makes it
    maintenance: str

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> Pages:
        own = spec.get("errorPage", "")
        plain = _PLAIN_PAGE.format(title="This page is not available right now") if is_generated(spec) else ""
        maintenance = spec.get("maintenance", {}).get("page") or own
        return cls(bool(own), own or plain, maintenance or _PLAIN_PAGE.format(title="This site is under maintenance"))


def outage_context(spec: Mapping[str, Any]) -> dict[str, Any]:
    patience = 'var.get_duration("shellac.patience")'
    return {
        "stale": Stale.of(spec),
        "is_out_of_patience": f"{patience} > 0s && now - bereq.time > {patience} - 0.1s",
        "pages": Pages.of(spec),
        "maintainers": spec.get("maintenance", {}).get("allowedSources", []),
        "when_cut_off": spec["invalidation"]["whenCutOff"],
        "largest_buffered": _LARGEST_BUFFERED,
        "longest_fetch": _LONGEST_FETCH,
        "first_byte_timeouts": {},
    }
