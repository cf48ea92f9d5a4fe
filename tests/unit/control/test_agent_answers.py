"""An agent's image is its team's, so whatever it answers, the answer ends."""

import contextlib
import socketserver
import threading
from types import SimpleNamespace

import pytest
from _shellac.cluster import agents
from _shellac.cluster.pods import Pod

from tests.support import fronts

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n"


@pytest.mark.parametrize(
    ("start", "piece", "pause", "seconds", "cause"),
    [
        (HEAD, b"[" * 65536, 0, 60, "larger than the limit|does not answer"),
        (HEAD, b" ", 0.01, 0.2, "TimeoutError"),
        (b"HTTP/1.1 200 OK\r\nA: ", b"a", 0.01, 0.2, "TimeoutError"),
    ],
    ids=["endless", "a slow body", "slow headers"],
)
def test_an_answer_has_limits(monkeypatch, start, piece, pause, seconds, cause):
    done, sent = threading.Event(), []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                self.request.sendall(start)
                while len(sent) < 1000 and not done.wait(pause):
                    self.request.sendall(piece)
                    sent.append(1)

    with fronts.serving(Handler) as port, pytest.raises(agents.AgentError, match=cause):
        monkeypatch.setattr(agents.ports, "API", port)
        pod = Pod({"metadata": {"name": "web-0"}, "status": {"podIP": "127.0.0.1"}})
        agents.Agents(SimpleNamespace(in_cluster=True), "shop", None).request(pod, "GET", "/v1/status", timeout=seconds)
    done.set()
    assert len(sent) < 1000
