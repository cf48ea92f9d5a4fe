"""A client that never retries loses no purge while an agent crashes, hangs or restarts."""

import contextlib
import http.client
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from _shellac.contracts import ports
from shellac.agent.supervisor import ORDERLY_CLOSE, RESET_ON_CLOSE

from tests.support.pods import PodCache
from tests.support.sites import Page
from tests.support.waiting import wait_until
from tests.support.wire import exchange

VIA_TRAFFIC = {"viaTraffic": {"enabled": True, "allowedSources": ["10.0.0.0/8"]}}


@pytest.fixture(scope="module", params=[1, 3], ids=["one pod", "three pods"])
def cache(request, kube, module_namespace, site):
    spec = {"backends": [site.backend()], "cluster": {"enabled": True}, "invalidation": VIA_TRAFFIC}
    with PodCache(kube, module_namespace, spec, pods=request.param, name=f"of{request.param}") as running:
        yield running


def state_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "Z"


def strike(pod, number):
    """Returns once the agent reads no more."""
    os.kill(agent := pod.child_of("agent"), number)
    wait_until(lambda: state_of(agent) in "TZ", "the signal's effect", interval=0.005)


def connect(pod):
    connection = http.client.HTTPConnection(pod.address, 8090, 60)
    connection.connect()
    connection.auto_open = False
    return contextlib.closing(connection)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM], ids=lambda number: number.name)
def test_every_purge_that_the_agent_had_not_read_gets_200(cache, site, number):
    cache.settle()
    pod, paths = cache.pods[0], [f"/{cache.name}/{number.name}/{each}" for each in range(7)]
    site.pages["*"] = Page("old")
    assert [cache.bodies(path) for path in paths] == [{"old"}] * 7
    site.pages["*"] = Page("new")
    with connect(pod) as used, connect(pod) as unused, ThreadPoolExecutor(6) as pool:
        assert exchange(used, "PURGE", "/before").status == 200
        strike(pod, number)
        for path, manner in ((paths[0], ORDERLY_CLOSE), (paths[6], RESET_ON_CLOSE)):
            with socket.create_connection((pod.address, 8090)) as impatient:
                impatient.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, manner)
                impatient.sendall(f"PURGE {path} HTTP/1.1\r\n\r\n".encode())
        replies = [
            pool.submit(exchange, used, "PURGE", paths[1]),
            pool.submit(exchange, unused, "PURGE", paths[2]),
            pool.submit(pod.invalidate, "PURGE", paths[3], timeout=60),
            pool.submit(pod.get, paths[4], method="PURGE", timeout=60),
            pool.submit(pod.api, "POST", "/v1/invalidate", {"urls": [paths[5]]}),
        ]
        assert [reply.result().status for reply in replies] == [200] * 5
    cache.settle()
    assert [cache.bodies(path) for path in paths] == [{"new"}] * 7


def test_a_request_that_was_read_in_part_ends_in_a_reset_and_not_in_silence(cache):
    cache.settle()
    pod = cache.pods[0]
    with socket.create_connection((pod.address, 8090), 30) as connection:
        connection.sendall(b"POST /ban HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        strike(pod, signal.SIGKILL)
        with pytest.raises(ConnectionResetError):
            connection.recv(100)


def test_the_supervisor_keeps_no_connection_that_has_ended(cache):
    cache.settle()
    pod = cache.pods[0]
    descriptors = Path(f"/proc/{pod.processes['agent'].pid}/fd")
    before = len(list(descriptors.iterdir()))
    for headers in [{}, {"Connection": "close"}] * 50:
        assert pod.invalidate("PURGE", "/brief", headers).status == 200
    wait_until(lambda: len(list(descriptors.iterdir())) <= before, "the connections to be closed", 20)


def test_a_question_of_the_vcl_waits_for_the_next_agent(cache):
    cache.settle()
    pod = cache.pods[0]
    strike(pod, signal.SIGKILL)
    question = ["-H", "shellac-object: 9/1-1/#unknown-1/ resp", "-H", "shellac-keys: a"]
    assert "shellac-verdict" in pod.run("curl", "-sim", "30", *question, f"http://{ports.LOOPBACK}:{ports.CHECK}/")
    cache.settle()
