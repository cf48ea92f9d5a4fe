"""One fetch from an origin, as sampling.vcl.j2 records it."""

import re
from dataclasses import dataclass

from ...vcl.rules import DEFAULT_TTL, GIVEN_A_TTL, STATIC_TYPES
from ..reading import max_age

_LOOKS_LIKE_A_TOKEN = re.compile(r"(?=[^/]*[0-9])[^/]*[A-Za-z0-9]{20}[^/]*|(?:[0-9a-f]{4,12}-){4}[0-9a-f]{12}|;[^/]*")
HIDDEN = "..."


@dataclass(frozen=True, slots=True)
class Fetch:
    pod: str
    client: str
    forward: str  # as in Cache-Status; empty for a fetch in the background
    cookies: tuple[str, ...]  # the names of those that the rules left in the request
    rules: frozenset[str]  # the numbers of those that matched
    identity: str  # the header for which it was passed, if it was
    time: float
    seconds: float
    status: int
    ttl: float
    refused: bool  # by a rule or by the VCL; the built-in VCL has its say later
    lifetime: str  # where the TTL came from
    key: str
    method: str
    host: str
    url: str
    directives: str
    vary: tuple[str, ...]
    set_cookie: str  # the name of the first
    content_type: str
    length: int  # -1 if unknown
    user_agent: str = ""

    @property
    def path(self) -> str:
        return self.url.partition("?")[0]

    @property
    def parameters(self) -> list[tuple[str, str]]:
        pairs = (pair.partition("=") for pair in self.url.partition("?")[2].split("&") if pair)
        return [(name, value) if equals else (HIDDEN, name) for name, equals, value in pairs]

    @property
    def is_pass(self) -> bool:
        return self.forward.startswith(("bypass", "method"))

    @property
    def shown_path(self) -> str:
        return _LOOKS_LIKE_A_TOKEN.sub(HIDDEN, self.path)

    @property
    def shown_url(self) -> str:
        """A credential can stand in any parameter's value, or in the path."""
        query = "&".join(name if name == HIDDEN else f"{name}={HIDDEN}" for name, _ in self.parameters)
        return self.host + self.shown_path + (f"?{query}" if query else "")

    @property
    def kind_of_url(self) -> str:
        """The first segment of its path, up to a colon or a digit, and the names of its parameters."""
        start = re.match(r"/[^/:0-9]*[/:]?", self.shown_path)
        path = start[0] + "*" * (start[0] != self.shown_path) if start else "*"
        query = "&".join(sorted({name for name, _ in self.parameters}))
        return self.host + path + (f"?{query}" if query else "")


def _ttl_had_it_been_stored(directives: str, status: int, content_type: str) -> float:
    """Varnish works out no lifetime for a pass."""
    if status not in GIVEN_A_TTL:
        return 0
    if (seconds := max_age(directives)) is not None:
        return seconds
    return DEFAULT_TTL if re.match(STATIC_TYPES, content_type) else 0


def read_fetch(pod: str, record: str) -> Fetch | None:
    """None for a record that a client has spoilt with a header of Shellac's own."""
    try:
        _, client, forward, cookies, rules, identity, time, seconds, status, ttl, refused, lifetime, *rest = (
            record.split("|")
        )
        key, method, host, url, user_agent, directives, vary, set_cookie, content_type, length = rest
        return Fetch(
            pod=pod,
            client=client,
            forward=forward,
            cookies=tuple(sorted({name.strip() for name in cookies.split(";")[:-1]} - {""})),
            rules=frozenset(rules.split("/")),
            identity=identity.title(),
            time=float(time),
            seconds=float(seconds),
            status=int(status),
            ttl=float(ttl)
            if lifetime or not forward.startswith("bypass")
            else _ttl_had_it_been_stored(directives, int(status), content_type),
            refused=refused == "true",
            lifetime=lifetime,
            key=key,
            method=method,
            host=host,
            url=url,
            directives=directives.lower(),
            vary=tuple(sorted({name.strip().title() for name in vary.split(",")} - {"", "Accept-Encoding"})),
            set_cookie=set_cookie.strip(),
            content_type=content_type.partition(";")[0].strip(),
            length=int(length),
            user_agent=user_agent,
        )
    except ValueError:
        return None
