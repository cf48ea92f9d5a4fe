"""A cache behind real Traefik. Each address on loopback is another visitor."""

import contextlib
import http.server
import ipaddress
import secrets
import socket
import threading
from types import SimpleNamespace

import pytest

from tests.support.certificates import Authority
from tests.support.load import Load
from tests.support.nodes import nodes
from tests.support.scene import Scene
from tests.support.traefik import await_route, traefik
from tests.support.waiting import wait_until
from tests.support.wire import SecureConnection, exchange, send

pytestmark = [pytest.mark.timeout(600), pytest.mark.xdist_group("ingress")]

HOST, INTRANET = "www.example.com", "intranet.example.com"
ALICE, BOB, BANNED = "127.0.0.11", "127.0.0.12", "127.0.0.13"


class SingleSignOn(http.server.BaseHTTPRequestHandler):
    """It knows people by their address, so that Traefik's header is all that tells the cache of them."""

    def do_GET(self):
        self.send_response(200)
        if user := {ALICE: "alice", BOB: "bob"}.get(self.headers["X-Forwarded-For"]):
            self.send_header("Remote-User", user)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(kube, module_namespace, tmp_path_factory):
    authority, node = Authority(tmp_path_factory.mktemp("authority")), nodes(kube)[0]
    kube.apply(authority.server_secret("site", HOST), module_namespace)
    scene = Scene(
        kube,
        module_namespace,
        replicas=2,
        ingress={"enabled": True, "hosts": [HOST], "tls": [{"hosts": [HOST], "secretName": "site"}]},
        # A node reaches its own pods from the first address of their range.
        trustedProxies=[f"{node.address}/32", f"{ipaddress.ip_network(node.pod_network)[1]}/32"],
        rules=[{"match": {"clientAddresses": [f"{BANNED}/32"]}, "deny": 403}],
    )
    rule = kube.get("Ingress", "web", module_namespace)["spec"]["rules"][0] | {"host": INTRANET}
    metadata = {"name": "intranet", "annotations": {"traefik.ingress.kubernetes.io/router.middlewares": "sso@file"}}
    ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata}
    kube.apply(ingress | {"spec": {"rules": [rule]}}, module_namespace)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), SingleSignOn) as sso:
        threading.Thread(target=sso.serve_forever, daemon=True).start()
        ask = {"address": f"http://127.0.0.1:{sso.server_port}", "authResponseHeaders": ["Remote-User"]}
        with traefik(kube, module_namespace, {"sso": {"forwardAuth": ask}}) as ports:
            for host in (HOST, INTRANET):
                await_route(ports, host)

            def request(path, headers=None, source=None, method="GET"):
                return send("127.0.0.1", ports.http, method, path, headers, source=source)

            yield SimpleNamespace(scene=scene, ports=ports, request=request, trust=authority.client_context())
        sso.shutdown()


def test_the_origin_learns_the_visitors_address_and_scheme_and_each_scheme_has_its_page(site):
    forged = {"X-Forwarded-For": "203.0.113.9", "X-Forwarded-Proto": "https", "X-Forwarded-Host": "evil.example"}
    seen = site.request("/echo/scheme", forged, ALICE).json()
    assert (seen["x-forwarded-for"].split(",")[0], seen["x-real-ip"]) == (ALICE, ALICE)
    assert (seen["host"], seen["x-forwarded-proto"]) == (HOST, "http") and "evil" not in str(seen)
    with contextlib.closing(SecureConnection("127.0.0.1", site.ports.https, site.trust)) as secure:
        assert exchange(secure, "GET", "/echo/scheme").json()["x-forwarded-proto"] == "https"
    assert site.request("/echo/scheme", source=BOB).json() == seen
    assert site.scene.origin.fetches()["/echo/scheme"] == 2


def test_rules_see_the_visitors_address(site):
    claims = [(BANNED, ALICE), (ALICE, BANNED)]
    assert [site.request("/", {"X-Forwarded-For": claim}, real).status for real, claim in claims] == [403, 200]


def test_nobody_gets_the_page_of_someone_who_signed_on(site):
    visitors = [ALICE, BOB, ALICE, None]
    users = [site.request("/echo/me", {"Host": INTRANET}, each).json().get("remote-user") for each in visitors]
    assert users == ["alice", "bob", "alice", None]


def test_a_visitor_cannot_purge(site):
    site.request("/kept")
    assert site.request("/kept", method="PURGE").status in (403, 405)
    assert site.request("/kept").status == 200 and site.scene.origin.fetches()["/kept"] == 1


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_websocket(site, scheme):
    connection = socket.create_connection(("127.0.0.1", getattr(site.ports, scheme)), 30)
    if scheme == "https":
        connection = site.trust.wrap_socket(connection, server_hostname=HOST)
    with connection, connection.makefile("rb") as lines:
        connection.sendall(
            f"GET / HTTP/1.1\r\nHost: {HOST}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n".encode()
        )
        assert lines.readline().startswith(b"HTTP/1.1 101")
        while lines.readline().strip():
            pass
        connection.sendall(b"anyone there?\n")
        assert lines.readline() == b"anyone there?\n"


def test_a_rollout_drops_nothing(site):
    scene, before = site.scene, set(site.scene.cache.addresses())
    with Load("127.0.0.1", site.ports.http) as load:
        scene.deploy(pod={"annotations": {"round": secrets.token_hex(4)}})
        wait_until(lambda: len(scene.all_pods()) == 2, "the extra pod to go")
        load.keep_going()
    assert load.failures == [] and not before & set(scene.cache.addresses())
