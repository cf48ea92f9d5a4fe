"""Reads varnishlog's transactions, and says what span each stands for."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from _shellac.contracts.tracing import LOG_PREFIX

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT", "QUERY"}
_RECORD = re.compile(r"-\s+(\w+)\s+(.*)")
_NAMES = {"origin": "fetch", "owner": "hop", "reviver": "revive", "counter": "count", "": "ask the agent"}
_ENDS = {"Resp", "PipeSess"}  # A request without one was restarted, and goes on in another transaction.
_MOST_RECORDS = 200


@dataclass(frozen=True)
class Span:
    name: str
    is_request: bool
    trace_id: int
    span_id: int
    parent_id: int  # 0 for a root
    start: int  # in nanoseconds
    end: int
    attributes: dict[str, str | int]
    error: str


def read_spans(lines: Iterable[str]) -> Iterator[Span]:
    records: list[tuple[str, str]] = []
    for line in lines:
        if record := _RECORD.match(line):
            if len(records) < _MOST_RECORDS:
                records.append((record[1], record[2].strip()))
        else:  # A transaction begins with a heading, and ends with an empty line.
            try:
                if records and not line.strip():
                    yield _span(records)
            except (LookupError, ValueError):  # It is not whole.
                pass
            records = []


def _span(records: list[tuple[str, str]]) -> Span:
    first, last = dict(reversed(records)), dict(records)
    told = dict(text.removeprefix(LOG_PREFIX).partition(" ")[::2] for tag, text in records if tag == "VCL_Log")
    times = [text.replace(":", "").split() for tag, text in records if tag == "Timestamp"]
    (_, trace_id, span_id, _), (_, _, parent_id, _) = (each.split("-") for each in told["ids"].split())
    method = first.get("ReqMethod") or last.get("BereqMethod", "")
    attributes: dict[str, str | int] = {"http.request.method": method if method in _METHODS else "_OTHER"}
    end, status = float(times[-1][1]), int(last.get("RespStatus") or first.get("BerespStatus") or 0)
    if is_request := "url" in told:
        if _ENDS.isdisjoint(label for label, *_ in times):
            raise LookupError
        start, name, error = end - float(times[-1][2]), method if method in _METHODS else "HTTP", ""
        path, _, host = told["url"].partition(" ")
        outcome, _, reason = told.get("outcome", "").partition(" ")
        attributes |= {"url.path": path, "server.address": host, "shellac.outcome": outcome, "shellac.reason": reason}
    else:
        start, name, error = float(times[0][1]), _NAMES[told["to"]], first.get("FetchError", "")
        if opened := last.get("BackendOpen"):
            _, backend, address, port, *_ = opened.split()
            attributes |= {"shellac.backend": backend, "network.peer.address": address, "network.peer.port": int(port)}
        answered = itertools.takewhile(lambda record: not record[1].startswith("Error:"), records)
        if "BerespStatus" not in dict(answered):  # Any later one is Varnish's own.
            status, error = 0, error or "no request was sent"
    attributes["http.response.status_code"] = status
    error = error or (str(status) if status >= 500 else "")
    ids = int(trace_id, 16), int(span_id, 16), int(parent_id, 16)
    given = {key: value for key, value in attributes.items() if value}
    return Span(name, is_request, *ids, int(start * 1e9), int(end * 1e9), given, error)
