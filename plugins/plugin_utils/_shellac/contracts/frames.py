"""What agents say to each other, one JSON object on each line, and the one reader of that.

Agents of different releases run side by side in a rollout. So a field is only ever added, and a reader ignores the
fields and the types of frame that it does not know.
"""

import json
from typing import Any, Literal, NotRequired, TypedDict, cast

# A pod's position. For each agent that sends batches: the last number applied, that batch's time, and the last number
# that is known to be on every pod.
Vector = dict[str, list[float]]
SEQ, TIME, COMMITTED = range(3)

GROUP_SEPARATOR = "  "


class Extras(TypedDict, total=False):
    """The parts that give an invalidation a batch of its own."""

    bans: list[str]
    relayed: str  # a whole request, for the user's VCL
    purged: list[tuple[str, str]]  # hosts and URLs for the user's vcl_purge
    # These are for forwarding.
    via: list[str]  # the caches that it has come through
    prefixes: list[str]  # with their hosts, if the bans stand for them
    inFront: str  # keys that each pod has purged by itself


class Batch(Extras):
    type: Literal["batch"]
    format: Literal[2]  # of the keys
    origin: str
    seq: int
    time: int
    committed: int
    requests: list[int]  # how many it holds, and how many of them are bans, for the rate limits
    keys: str  # set apart by spaces, in groups that are counted apart
    soft: str


class Ack(TypedDict):
    type: Literal["ack"]
    seq: int
    ok: bool
    refusal: NotRequired[str]
    removed: NotRequired[list[int] | None]  # objects for each group of keys; empty if all are 0


class Commit(TypedDict):
    type: Literal["commit"]
    origin: str
    seq: int


# A caller that names no namespace has to be in the list of pods.
Hello = TypedDict(
    "Hello", {"type": Literal["hello"], "from": str, "to": str, "namespace": NotRequired[str], "key": str}
)
# The pods that have asked the sender for a lease lately.
Vouch = TypedDict("Vouch", {"type": Literal["vouch"], "for": list[str]})


class Welcome(TypedDict):
    type: Literal["welcome"]
    vector: Vector | None  # None before the pod's first lease
    leaving: bool


class Farewell(TypedDict):
    type: Literal["leaving", "bye"]


class Ping(TypedDict):
    type: Literal["ping"]
    call: NotRequired[int]
    vector: Vector | None
    leaving: bool


class WarmingCall(TypedDict):
    """`recent` asks for a pod's recent lookups, and `handoff` offers the sender's."""

    type: Literal["recent", "handoff"]
    call: NotRequired[int]
    lookups: NotRequired[list[str]]
    timeout: NotRequired[float]


class Result(TypedDict, total=False):
    vector: Vector
    lookups: list[str]


class CallAnswer(Result):
    type: Literal["answer"]
    call: int


class TargetState(TypedDict):
    done: dict[str, int]  # for each agent, the batch up to which the target has them all
    notBefore: float  # from its Retry-After
    entries: list[Any]  # what it is still owed, if the receiver may not know


class Forwarding(TypedDict):
    type: Literal["forwarding"]
    origin: str
    targets: dict[str, TargetState]


Frame = Batch | Forwarding | Ack | Commit | Hello | Vouch | Welcome | Farewell | Ping | WarmingCall | CallAnswer

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().raw_decode


def encode(frame: Frame) -> bytes:
    return _encode(frame).encode() + b"\n"


def read_frame(line: bytes) -> Frame:
    """Raises ValueError. Only pods that have the cache's token get past the greeting, so fields are not checked."""
    return cast(Frame, _decode(line.decode())[0])
