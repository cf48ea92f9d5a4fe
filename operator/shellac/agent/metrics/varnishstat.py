"""Turn the output of `varnishstat -j` into metrics with the names and labels of prometheus_varnish_exporter.

A counter is named GROUP.FIELD or GROUP.INSTANCE.FIELD. Backends' counters also carry their VCL's name. Only the active
VCL's are exported, without that name, so a reload adds no series. Naming is most of the work, so each scrape reuses
the names of the one before.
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


def counters_of(stats: Mapping[str, Any]) -> Mapping[str, Any]:
    """Varnish 6.5 moved the counters under a key."""
    counters: Mapping[str, Any] = stats.get("counters", stats)
    return counters


class VarnishMetrics:
    def __init__(self) -> None:
        self._names: dict[str, Name] = {}
        self._headings: dict[str, str] = {"varnish_backend_up": BACKEND_UP}

    def render(self, stats: Mapping[str, Any], active_vcl: str) -> str:
        active = f"VBE.{active_vcl}."
        known, self._names = self._names, {}
        families: dict[str, dict[str, int]] = {}
        for key, counter in counters_of(stats).items():
            if key.startswith(active):
                key = "VBE." + key[len(active) :]
            elif key.startswith("VBE.") or not isinstance(counter, dict):
                continue
            name = self._names[key] = known.get(key) or self._name(key, counter)
            # Instances whose names differ only in case become one series, which must be written once.
            families.setdefault(name.metric, {})[name.series] = counter["value"]
        if happy := families.get("varnish_backend_happy"):
            families["varnish_backend_up"] = {
                line.replace("_happy", "_up", 1): probes & 1 for line, probes in happy.items()
            }
        return "".join(
            self._headings[metric] + "".join([f"{line}{value}\n" for line, value in samples.items()])
            for metric, samples in families.items()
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
