"""What the agent and the VCL have to agree on. ../vcl/README.md has the protocol."""

from __future__ import annotations

import re
from dataclasses import dataclass

KEY_GROUPS = 16  # the headers with keys in one instruction, each of which is counted apart

# By this time after its headers arrived, a fetch has reached its first client, which checks it.
FIRST_DELIVERY_SECONDS = 120
# By this time after an object could first be hit, the xkey module has indexed it.
INDEXING_SECONDS = 5

# The agent's verdicts on an object, besides the stamp as of which it is good.
GOOD, DROPPED = "good", "dropped"
# The stored headers that go along with the question, so that the agent can rule out most bans.
BAN_SUBJECTS = ("x-url", "x-host", "shellac-url", "Content-Type")

# How long a fetch waits for its turn at a backend.
QUEUE_SECONDS = 10
# The kubelet asks varnishd for this on the peer port, so that a pod is Ready whether its agent runs or not.
READY_PATH = "/shellac-ready"
PROBE = "Shellac probe"  # the reason phrase of the answer
# The stored headers that `explain` reports.
LIFETIME_HEADERS = ("cache-control", "cdn-cache-control", "surrogate-control", "expires", "content-type", "vary")


@dataclass(frozen=True)
class FetchNote:
    """What an object's header shellac-fetch says of its lifetime. race.vcl.j2 describes the header."""

    source: str
    ordinary_grace: float | None  # The rest of its grace is for outages.

    @classmethod
    def of(cls, header: str) -> FetchNote:
        source, grace = [*header.split("/"), "", "", "", ""][3:5]
        return cls(source, float(grace[:-1]) if re.fullmatch(r"[0-9]+\.[0-9]+s", grace) else None)

    @property
    def is_revived(self) -> bool:
        """Whether it is an old page that a failed fetch has stored anew."""
        return self.source.startswith("stale@")
