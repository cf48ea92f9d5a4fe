"""Prometheus's text format, and a histogram.

prometheus_client is not used here: the agent has one thread and little memory, and records on every purge, so it
wants neither the library's locks nor the HTTP servers and clients that importing it loads.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)

Sample = tuple[Mapping[str, str], float]


def _escape(text: str) -> str:
    return text.replace("\\", r"\\").replace("\n", r"\n")


def series(name: str, labels: Mapping[str, str]) -> str:
    """A sample's line up to its value."""
    pairs = ",".join('{}="{}"'.format(key, _escape(value).replace('"', r"\"")) for key, value in labels.items())
    return f"{name}{{{pairs}}} " if pairs else f"{name} "


def heading(name: str, kind: str, meaning: str) -> str:
    return f"# HELP {name} {_escape(meaning)}\n# TYPE {name} {kind}\n"


def family(name: str, kind: str, meaning: str, samples: Iterable[Sample]) -> str:
    return heading(name, kind, meaning) + "".join(f"{series(name, labels)}{value}\n" for labels, value in samples)


def histogram(
    name: str, meaning: str, labels: Mapping[str, str], bounds: Sequence[float], counts: Sequence[int], sum_: float
) -> str:
    lines, total = [heading(name, "histogram", meaning)], 0
    for bound, count in zip((*bounds, "+Inf"), counts, strict=True):
        total += count
        lines.append(f"{series(f'{name}_bucket', {**labels, 'le': str(bound)})}{total}\n")
    lines.append(f"{series(f'{name}_sum', labels)}{sum_}\n{series(f'{name}_count', labels)}{total}\n")
    return "".join(lines)


class Histogram:
    def __init__(self) -> None:
        self._counts = [0] * (len(BUCKETS) + 1)
        self._sum = 0.0

    def observe(self, seconds: float) -> None:
        self._counts[bisect_left(BUCKETS, seconds)] += 1
        self._sum += seconds

    def render(self, name: str, meaning: str, labels: Mapping[str, str]) -> str:
        return histogram(name, meaning, labels, BUCKETS, self._counts, self._sum)
