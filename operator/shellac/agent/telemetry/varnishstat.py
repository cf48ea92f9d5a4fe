"""Turn the output of `varnishstat -j` into metrics with the names and labels of prometheus_varnish_exporter.

A counter is named GROUP.FIELD or GROUP.INSTANCE.FIELD. Backends' counters also carry their VCL's name. Only the active
VCL's are exported, without that name, so a reload adds no series. The text around the values is laid out only when
the set of counters changes, and then reuses the names that it already has.
"""

import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from .exposition import heading, series

GROUPS = {
    "vbe": "backend",
    "mempool": "mempool",
    "lck": "lck",
    "sma": "sma",
    "smf": "smf",
    "mgt": "mgt",
    "main": "main",
}
LOCK_NAMES = {"colls": "collisions", "creat": "created", "destroy": "destroyed", "locks": "operations"}
TOTALS = {"s_fetch": "fetch_total", "s_sess": "sessions_total"}
# MAIN.fetch_304 is varnish_main_fetch{type="304"}.
BY_TYPE = {"fetch_": ("fetch", "Fetches, by kind"), "sess_": ("sessions", "Sessions, by event")}
BACKEND_UP = heading("varnish_backend_up", "gauge", "Whether the backend's latest probe succeeded")


class Name(NamedTuple):
    metric: str
    series: str


class VarnishMetrics:
    def __init__(self) -> None:
        self._names: dict[str, Name] = {}
        self._headings: dict[str, str] = {"varnish_backend_up": BACKEND_UP}
        self._laid_out_for: tuple[str, int] | None = None
        self._template = ""
        self._keys: list[str] = []
        self._probe_keys: list[str] = []

    def render(self, counters: Mapping[str, Any], active_vcl: str) -> str:
        shape = active_vcl, hash(tuple(counters))
        if shape != self._laid_out_for:
            self._lay_out(counters, active_vcl)
            self._laid_out_for = shape
        values = [counters[key]["value"] for key in self._keys]
        return self._template % (*values, *self.probe_results(counters).values())

    def probe_results(self, counters: Mapping[str, Any]) -> dict[str, int]:
        """By server, 1 if its latest probe was good. For the counters that were rendered last."""
        return {key.split(".", 2)[2].removesuffix(".happy"): counters[key]["value"] & 1 for key in self._probe_keys}

    def _lay_out(self, counters: Mapping[str, Any], active_vcl: str) -> None:
        active = f"VBE.{active_vcl}."
        known, self._names = self._names, {}
        families: dict[str, dict[str, str]] = {}
        for key, counter in counters.items():
            if key.startswith("VBE.") and not key.startswith(active):
                continue
            lasting = key.replace(active, "VBE.", 1)
            name = self._names[lasting] = known.get(lasting) or self._name(lasting, counter)
            # Instances whose names differ only in case become one series, which must be written once.
            families.setdefault(name.metric, {})[name.series] = key
        self._keys = [key for lines in families.values() for key in lines.values()]
        happy = families.get("varnish_backend_happy", {})
        self._probe_keys = list(happy.values())
        families["varnish_backend_up"] = {line.replace("_happy", "_up", 1): key for line, key in happy.items()}
        self._template = "".join(
            self._headings[metric].replace("%", "%%") + "".join([line.replace("%", "%%") + "%d\n" for line in lines])
            for metric, lines in families.items()
        )

    def _name(self, key: str, counter: Mapping[str, Any]) -> Name:
        metric, labels, meaning = _translate(key.lower())
        metric = sys.intern(re.sub(r"[^a-z0-9_]", "_", f"varnish_{metric}"))
        kind = "counter" if counter.get("flag") == "c" else "gauge"
        self._headings.setdefault(metric, heading(metric, kind, meaning or counter.get("description") or key))
        return Name(metric, series(metric, labels))


def _translate(key: str) -> tuple[str, dict[str, str], str]:
    """The metric's name, its labels, and its meaning where that is not the counter's own."""
    prefix, _, rest = key.partition(".")
    instance, _, field = rest.rpartition(".")
    group = GROUPS.get(prefix)
    if group is None:  # a vmod's counters, such as XKEY.g_keys or ACCG.name.field
        if instance:
            return f"main_{field}", {"id": f"{prefix}.{instance}"}, ""
        return f"main_{prefix}_{field}", {}, ""
    if group == "backend":
        name, bracket, address = instance.removesuffix(")").partition("(")
        return f"backend_{field}", {"backend": name, "server": address.replace(",,", ":") if bracket else "unknown"}, ""
    if group == "lck" and field in LOCK_NAMES:
        return f"lock_{LOCK_NAMES[field]}", {"target": instance}, ""
    if instance:
        return f"{group}_{field}", {"type" if group in ("sma", "smf") else "id": instance}, ""
    if group == "main":
        for start, (name, meaning) in BY_TYPE.items():
            if field.startswith(start):
                return f"main_{name}", {"type": field.removeprefix(start)}, meaning
        field = TOTALS.get(field, field)
    return f"{group}_{field}", {}, ""
