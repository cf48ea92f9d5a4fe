"""What Varnish's log says of one request. Unlike a header, the log is the same whatever the user's VCL does."""

import re
from dataclasses import dataclass

from _shellac.contracts.control import FetchNote
from _shellac.contracts.outcomes import RATE_LIMITED

_RECORD = re.compile(r"^(?:\*+|\*\d+\*|-+|-\d+-) +(?:<< \w+ *>> (\d+)|(\w+) *(.*))", re.MULTILINE)
_NOTE = "shellac-fetch: "
_LOOKUPS = ("HIT", "MISS", "PASS", "PIPE")


@dataclass
class Trace:
    outcome: str = "synth"
    source: int = 0  # the fetch that made the response: this request's, or for a hit an earlier one's
    port: int = 0  # where this request's fetch went
    ttl: float | None = None
    grace: float | None = None


def trace(group: str) -> Trace:
    """From the output of `varnishlog -g request`. ESI fragments and background fetches do not count."""
    found, transaction, aside, stored = Trace(), 0, {0}, False
    ordinary_grace, is_expired, looked_up = None, False, 0
    for number, tag, text in _RECORD.findall(group):
        words = text.split()
        if number:
            transaction = int(number)
        elif tag == "Begin" and (words[2] in ("esi", "bgfetch") or int(words[1]) in aside):
            aside.add(transaction)
        elif transaction in aside:
            continue
        elif tag == "Begin" and words[0] == "bereq":
            found.source = transaction
        elif tag == "Hit":
            found.source, is_expired = int(words[0]), float(words[1]) <= 0
            looked_up = found.source
        elif tag == "VCL_call" and text in (*_LOOKUPS, "SYNTH"):
            found.outcome = text.lower()
        elif tag == "RespHeader" and text.startswith(_NOTE) and FetchNote.of(text).is_revived:
            found.outcome, found.source = "stale", looked_up
        elif tag == "BerespReason" and text == RATE_LIMITED:
            found.outcome = "synth"
        elif tag == "BackendOpen":
            found.port = int(words[3])
        elif tag == "BerespHeader" and text.startswith(_NOTE):
            ordinary_grace = FetchNote.of(text).ordinary_grace
        elif tag == "TTL":
            found.ttl, found.grace, stored = float(words[1]), float(words[2]), words[-1] == "cacheable"
    if ordinary_grace is not None:
        found.grace = ordinary_grace
    if found.outcome == "hit" and is_expired:
        found.outcome = "stale"
    if found.outcome == "miss" and not stored:
        found.outcome = "pass"
    if found.outcome != "miss":
        found.ttl = found.grace = None
    return found
