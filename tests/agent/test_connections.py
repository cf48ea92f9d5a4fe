"""What origins, load balancers and slow visitors need of a pod's connections, with no setting."""

import contextlib
import http.client
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from _shellac.objects import varnishd_args
from _shellac.spec.resource import check
from providers import images

from tests.support.certificates import Authority
from tests.support.manifests import manifest
from tests.support.pods import PodCache
from tests.support.sites import Page
from tests.support.waiting import wait_until
from tests.support.wire import SecureConnection, exchange

GOOGLES_IDLE_SECONDS = 600
HEALTH = "/shellac-ready"


@pytest.fixture(scope="module")
def authority(kube, module_namespace, tmp_path_factory):
    authority = Authority(tmp_path_factory.mktemp("certificates"))
    kube.apply(authority.server_secret("own", "www.example.com"), module_namespace)
    return authority


@pytest.fixture(scope="module")
def spec(site, authority):
    listeners = {"tls": {"secretName": "own"}, "proxyProtocol": {"enabled": True}}
    return {"backends": [site.backend()], **listeners, "drain": {"delay": "0s"}}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, spec):
    with PodCache(kube, module_namespace, spec) as running:
        yield running


@contextlib.contextmanager
def connected(pod, authority, port):
    if port == 8443:
        connection = SecureConnection(pod.address, port, authority.client_context())
    else:
        connection = http.client.HTTPConnection(pod.address, port, 30)
    with contextlib.closing(connection):
        if port == 8081:
            connection.send(b"PROXY TCP4 192.0.2.1 192.0.2.2 40000 80\r\n")
        yield connection


def health(pod, authority, method="GET", headers=None):
    statuses = set()
    for port in (8080, 8081, 8443):
        with connected(pod, authority, port) as connection:
            statuses.add(exchange(connection, method, HEALTH, headers).status)
    return statuses


def seconds(pod, parameter):
    return float(re.search(r"Value is: ([\d.]+)", pod.admin("param.show", parameter))[1])


def test_no_post_meets_a_connection_that_the_origin_is_closing(cache, site):
    """gunicorn closes one after two idle seconds. Here, a request that comes on such a connection always loses."""

    def answer(handler):
        if time.monotonic() - getattr(handler, "idle_since", float("inf")) < 2:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            handler.close_connection, handler.idle_since = False, time.monotonic()

    site.pages["/form"] = Page(takes_over=answer)
    assert cache.get("/form", method="POST", body=b"first").status == 200
    time.sleep(2)  # the pause is the subject
    assert cache.get("/form", method="POST", body=b"second").status == 200


def test_idle_connections_outlast_those_of_googles_load_balancer(cache):
    (pod,) = cache.pods
    assert seconds(pod, "timeout_idle") > GOOGLES_IDLE_SECONDS
    for_clients = (pod.folder / "run/shellac-tls/haproxy.cfg").read_text().partition("listen from_clients")[2]
    timeouts = re.findall(r"timeout (?:client|http-keep-alive) (\d+)s", for_clients)
    assert [int(each) > GOOGLES_IDLE_SECONDS for each in timeouts] == [True, True]


def test_a_download_may_take_hours(cache):
    assert seconds(cache.pods[0], "send_timeout") * 30e3 > 2e9, "2 GB at 30 KB a second"


def test_a_download_survives_pauses_and_one_that_has_stopped_ends_with_the_send_timeout(cache, site):
    (pod,), body = cache.pods, b"x" * (12 << 20)
    site.pages["/large"] = Page(body)

    @contextlib.contextmanager
    def stalled(name):
        with contextlib.closing(http.client.HTTPConnection(pod.address, 8080, 30)) as connection:
            connection.request("GET", "/large", headers={"Host": "www.example.com", "User-Agent": name})
            yield connection.getresponse()

    def thread_is_free():
        return "has-stopped" in pod.run("varnishncsa", "-n", "/var/lib/varnish/shellac", "-d")

    before = {name: seconds(pod, name) for name in ("idle_send_timeout", "send_timeout")}
    try:
        pod.admin("param.set", "idle_send_timeout", "0.1")
        with stalled("pauses") as response:
            time.sleep(1.5)  # likewise
            assert response.read() == body
        pod.admin("param.set", "send_timeout", "1")
        with stalled("has-stopped"):
            wait_until(thread_is_free, "the end of the delivery")
    finally:
        for name, value in before.items():
            pod.admin("param.set", name, str(value))


@pytest.mark.parametrize("own", [None, "", 'include "shellac.vcl";'], ids=["generated", "own", "own with the include"])
def test_each_traffic_port_answers_health_checks_itself(cache, site, spec, authority, own):
    if own is None:
        cache.update(spec | {"rules": [{"match": {"pathPrefix": "/"}, "deny": 403}]})
    else:
        backend = f'backend default {{ .host = "{site.servers["site-0"].address}"; .port = "8000"; }}'
        cache.update(spec | {"vcl": {"fullOverride": f"vcl 4.0; {own} {backend} sub vcl_recv {{ return (pass); }}"}})
    (pod,) = cache.pods
    assert health(pod, authority) == health(pod, authority, "HEAD", {"Host": pod.address, "shellac-hop": "a"}) == {200}
    assert pod.get(HEALTH).headers["Cache-Control"] == "no-store"
    assert site.fetches(HEALTH) == []
    cache.update(spec)


def test_a_pod_that_stops_fails_health_checks_and_leaves_no_connection_to_answer_503(cache, authority):
    """As the kubelet does it: each container gets its image's stop signal, in its first process, after preStop."""
    (pod,) = cache.pods
    stop_signal = signal.Signals[images.haproxy().settings["StopSignal"]]
    with ThreadPoolExecutor() as pool, connected(pod, authority, 8443) as idle:
        assert exchange(idle, "GET", "/page").status == 200
        pre_stop = pool.submit(pod.run, *cache.containers["varnish"]["lifecycle"]["preStop"]["exec"]["command"])
        try:
            wait_until(lambda: health(pod, authority) == {503}, "failing health checks", 10)
            assert pod.passes_probe() and pod.get("/page").status == 200
        finally:
            pod.signal("agent", signal.SIGTERM)
            pre_stop.result()
        with connected(pod, authority, 8443) as late:
            assert exchange(late, "GET", "/page").status == 200
            pod.kill("varnish")
            with pytest.raises(OSError):
                exchange(idle, "GET", "/page")
            pod.processes["tls"].send_signal(stop_signal)
            with contextlib.suppress(subprocess.TimeoutExpired):
                pod.processes["tls"].wait(10)
            with pytest.raises(OSError):
                exchange(late, "GET", "/page")
            assert pod.processes["tls"].poll() is not None


def test_a_drain_waits_for_the_end_of_a_download_that_has_left_varnish(kube, module_namespace, site):
    site.pages["/tail"] = Page(body := b"x" * (512 << 10))
    spec = {"backends": [site.backend()], "drain": {"delay": "0s", "timeout": "60s"}}
    with PodCache(kube, module_namespace, spec, name="draining") as cache, ThreadPoolExecutor() as pool:
        with contextlib.closing(http.client.HTTPConnection(cache.pods[0].address, 8080, 30)) as connection:
            connection.request("GET", "/tail", headers={"Host": "www.example.com", "Connection": "close"})
            response = connection.getresponse()
            removal = pool.submit(cache.remove_pod, cache.pods[0])
            assert not wait([removal], timeout=4).done, "longer than a drain waits for an idle connection"
            assert response.read() == body
        removal.result()


@pytest.mark.parametrize(("timeouts", "shortest"), [(["30s", "20s"], 20), (["30s", None], 1)])
def test_one_backends_idle_timeout_does_not_lengthen_anothers(timeouts, shortest):
    backends = [
        {"name": f"b{number}", "serviceRef": {"name": "app"}, "connectionParameters": {"idleTimeout": each}}
        for number, each in enumerate(timeouts)
    ]
    assert f"backend_idle_timeout={shortest}.000" in varnishd_args(check(manifest(backends=backends)).spec)
