"""Endpoints, bad VCL and restarts: the agent keeps up with no playbook and no operator."""

import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.pods import PodCache
from tests.support.sites import Page, Site, endpoint_slice
from tests.support.waiting import wait_until

PASS = {"Cookie": "a=b"}
TURNS = {"type": "round_robin"}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, {"backends": [site.backend()]}) as running:
        yield running


@pytest.fixture
def app(kube, cache, request):
    with Site(kube, cache.namespace, re.sub(r"[\W_]+", "-", request.node.name)[5:45].strip("-"), endpoints=2) as app:
        app.spec = {"backends": [app.backend(director=TURNS)], "retry": {"backoffBase": "200ms", "backoffMax": "500ms"}}
        cache.update(app.spec)
        yield app
    cache.publish("candidate.json", None)


def in_use(pod, path="/"):
    return {pod.get(path, PASS).headers.get("X-Endpoint", "error")[-1] for _ in range(6)}


def with_snippet(spec, **snippets):
    return spec | {"vcl": {"snippets": snippets}}


def test_terminating_endpoints_are_drained_unless_they_are_all_there_is(cache, app):
    pod, (first, second) = cache.pods[0], app.servers
    app.pages["/slow"] = lambda seen: Page("done", hold=hold)
    hold = threading.Event()
    with ThreadPoolExecutor() as pool:
        under_way = [pool.submit(pod.get, "/slow", PASS) for _ in range(2)]
        wait_until(lambda: len(app.fetches("/slow")) == 2)
        app.mark(first, ready=False, serving=True, terminating=True)
        wait_until(lambda: in_use(pod) == {"1"})
        hold.set()
        assert [response.result().text for response in under_way] == ["done", "done"]
    app.mark(second, ready=False)
    wait_until(lambda: in_use(pod) == {"0"})
    app.add()
    wait_until(lambda: (found := in_use(pod)) == {"2"} or ("r" in found and pytest.fail("a request was dropped")))


def test_an_endpoint_is_switched_while_vcl_is_being_compiled(cache, app):
    pod, (first, _) = cache.pods[0], app.servers
    manager = pod.processes["varnish"].pid
    os.kill(manager, signal.SIGSTOP)  # as deaf as during a compile
    try:
        cache.update(with_snippet(app.spec, vclDeliver='set resp.http.New = "yes";'), wait=False)
        app.unlist(first)
        wait_until(lambda: in_use(pod) == {"1"})
    finally:
        os.kill(manager, signal.SIGCONT)
    wait_until(
        lambda: (in_use(pod) == {"1"} or pytest.fail("a removed endpoint is back")) and "New" in pod.get("/").headers
    )


def test_the_services_own_address_serves_until_a_new_endpoint_is_compiled_in(kube, cache, app):
    pod = cache.pods[0]
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "vip"}, "spec": {"ports": [{"port": 8000}]}}
    address = kube.apply(service, cache.namespace)["spec"]["clusterIP"]
    old, new = (server.address for server in app.servers.values())
    proxy = f"table ip proxy {{ chain out {{ type nat hook output priority 0; ip daddr {address} dnat to {new}; }}; }}"
    pod.run("nft", proxy)  # what kube-proxy does
    kube.apply(endpoint_slice("vip", [{"addresses": [old]}], [{"port": 8000}]), cache.namespace)
    cache.update({"backends": [{"name": "app", "serviceRef": {"name": "vip"}}]})
    assert in_use(pod) == {"0"}
    os.kill(pod.processes["varnish"].pid, signal.SIGSTOP)
    try:
        kube.apply(endpoint_slice("vip", [{"addresses": [new]}], [{"port": 8000}]), cache.namespace)
        wait_until(lambda: (found := in_use(pod)) == {"1"} or ("r" in found and pytest.fail("a request was dropped")))
    finally:
        os.kill(pod.processes["varnish"].pid, signal.SIGCONT)


def test_a_dead_server_costs_a_retry(cache, app):
    next(iter(app.servers.values())).stop()
    assert in_use(cache.pods[0]) == {"1"}
    cache.update({"backends": [app.backend()]})
    assert {cache.get(f"/retried/{number}").status for number in range(20)} == {200}


def test_stale_pages_are_served_while_the_origin_is_down(cache, app):
    app.pages["/stale"] = Page("kept", {"Cache-Control": "max-age=1, stale-while-revalidate=600"})
    cache.get("/stale")
    app.pages["/stale"] = Page("broken", status=503)
    wait_until(
        lambda: (cache.get("/stale").text == "kept" or pytest.fail("an error")) and len(app.fetches("/stale")) > 3
    )
    for server in app.servers.values():
        server.stop()
    assert {cache.get("/stale").text for _ in range(20)} == {"kept"}


def test_debounce_holds_a_change_back(cache, app):
    pod = cache.pods[0]
    cache.update(app.spec | {"debounce": {"duration": "3s"}})
    app.mark(next(iter(app.servers)), ready=False)
    pod.wait_for(lambda status: status["backends"][0]["ready"] == 1, "the news")
    assert in_use(pod) == {"0", "1"}
    wait_until(lambda: in_use(pod) == {"1"})


def test_trouble_with_one_backend_touches_no_other(kube, cache, app):
    def service(name, **spec):
        kube.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}, cache.namespace)

    server = next(iter(app.servers.values()))
    service("udp", ports=[{"port": 53, "protocol": "UDP"}])
    service("nowhere", type="ExternalName", externalName="nowhere.invalid")
    service("portless", clusterIP="None")
    service("unnamed", ports=[{"port": 80}])
    unknown = [{"addresses": [server.address]}] * 2  # listed twice, with no conditions and no pod
    kube.apply(endpoint_slice("portless", unknown, None), cache.namespace)
    kube.apply(endpoint_slice("unnamed", unknown, [{"port": 8000}]), cache.namespace)
    ports = {"udp": {}, "nowhere": {"port": 80}, "absent": {}, "portless": {"port": 8000}, "unnamed": {}}
    backends = [{"name": name, "serviceRef": {"name": name}, **port} for name, port in ports.items()]
    rules = [{"match": {"pathPrefix": f"/{name}"}, "backend": name} for name in ports]
    cache.update({"backends": app.spec["backends"] + backends, "rules": rules})
    statuses = {name: cache.get(f"/{name}").status for name in ("", *ports)}
    assert statuses == {"": 200, "udp": 503, "nowhere": 503, "absent": 503, "portless": 200, "unnamed": 200}
    problems = {backend["name"]: backend["problem"] for backend in cache.pods[0].status()["backends"]}
    assert {name: problem for name, problem in problems.items() if problem} == {
        "udp": "the Service has no TCP port",
        "nowhere": "nowhere.invalid does not resolve",
        "absent": "the Service does not exist",
    }


@pytest.mark.parametrize(
    ("vcl", "field", "line", "cause"),
    [
        (
            {"snippets": {"vclRecv": "\nset req.nonsense = 1;"}},
            "snippets.vclRecv",
            2,
            "Symbol not found: 'req.nonsense'",
        ),
        ({"snippets": {"vclDeliver": "# a\n# b\nset req.url = ;"}}, "snippets.vclDeliver", 3, "Unknown token ';'"),
        ({"snippets": {"vclHit": "set beresp.ttl = 1s;"}}, "snippets.vclHit", 1, "Cannot be set"),
        ({"snippets": {"header": "C{ int x; }C"}}, "snippets.header", 1, "Inline-C not allowed"),
        ({"snippets": {"header": 'include "/etc/passwd";'}}, "snippets.header", 1, "unsafe"),
        ({"fullOverride": 'vcl 4.1;\ninclude "shellac.vcl";\nbackend a none;\nsub x {'}, "fullOverride", 4, ""),
        ({"snippets": {"vclMiss": "if (true) {"}}, "snippets.vclMiss", 1, ""),
    ],
)
def test_vcl_that_does_not_compile_changes_nothing(cache, site, vcl, field, line, cause):
    pod = cache.pods[0]
    before = pod.status()["vcl"]["hash"]
    reply = pod.api("PUT", "/v1/config", cache.config({"backends": [site.backend()], "vcl": vcl}))
    assert (reply.status, reply.json()["field"], reply.json()["line"]) == (422, f"spec.vcl.{field}", line)
    assert cause in reply.json()["cause"]
    assert pod.status()["vcl"]["hash"] == before


def test_after_two_bad_edits_old_and_new_pods_keep_the_good_vcl_and_follow_endpoints(cache, app):
    for number in range(2):
        bad = cache.config(with_snippet(app.spec, vclRecv=f"bad{number};"))
        cache.publish("candidate.json", bad)
        cache.pods[0].wait_for(
            lambda status, bad=bad: (status["vcl"]["error"] or {}).get("hash") == bad["hash"], "the error"
        )
    for name in list(app.listed):
        app.unlist(name)
    app.add()
    (new,) = cache.add_pods("web-1")
    for pod in cache.pods:
        wait_until(lambda pod=pod: in_use(pod) == {"2"})
        assert pod.status()["vcl"]["error"]["field"] == "spec.vcl.snippets.vclRecv"
    cache.remove_pod(new, drain=False)


def test_a_config_that_is_edited_out_of_shape_is_refused_also_by_the_next_agent(cache, app):
    pod = cache.pods[0]
    good = pod.status()["vcl"]["hash"]
    cache.publish("active.json", {"format": 1, "hash": "abc", "spec": {}})
    wait_until(lambda: "a published config is ignored: config.spec.backends: is missing" in pod.log())
    assert (pod.status()["vcl"]["hash"], in_use(pod)) == (good, {"0", "1"})
    pod.kill("agent")
    pod.start("agent")
    pod.wait_for(lambda status: status["ready"] and status["vcl"]["hash"] == good, "the last good config")


def test_a_load_that_fails_for_a_passing_reason_is_tried_again(cache, app):
    pod = cache.pods[0]
    needs_file = with_snippet(app.spec, vclInit='if (!std.file_exists("/var/lib/varnish/there")) { return (fail); }')
    config = cache.update(needs_file, wait=False)
    pod.wait_for(lambda status: status["vcl"]["error"], "the failure")
    assert in_use(pod) == {"0", "1"}
    (pod.folder / "varnish" / "there").touch()
    pod.wait_for(lambda status: status["vcl"]["hash"] == config["hash"] and not status["vcl"]["error"], "the retry")


def test_a_push_that_is_never_published_runs_out(cache, app):
    pushed = cache.config(with_snippet(app.spec, vclDeliver='set resp.http.Pushed = "yes";'))
    assert cache.pods[0].api("PUT", "/v1/config?hold=2", pushed).json()["hash"] == pushed["hash"]
    assert "Pushed" in cache.get("/").headers
    wait_until(lambda: "Pushed" not in cache.get("/").headers)


def test_two_hundred_changes_leave_few_vcls_and_series(cache, app):
    pod, entry = cache.pods[0], {"conditions": {"ready": False}}
    series = len(pod.api("GET", "/metrics").text.splitlines())
    for number in range(200):
        app.listed["churn"] = entry | {"addresses": [f"10.98.250.{number + 1}"]}
        app.publish()
    wait_until(lambda: "10.98.250.200" in pod.api("GET", "/v1/vcl").text)
    wait_until(lambda: len(re.findall(r"^(?:active|available)", pod.admin("vcl.list"), re.MULTILINE)) == 1)
    assert len(pod.api("GET", "/metrics").text.splitlines()) < series + 60
    assert in_use(pod) == {"0", "1"}


@pytest.mark.parametrize("victim", ["child", "varnish", "agent"])
def test_a_restart_brings_back_the_right_vcl_before_any_traffic(cache, app, victim):
    pod = cache.pods[0]
    app.mark(next(iter(app.servers)), ready=False)
    wait_until(lambda: in_use(pod) == {"1"})
    wait_until(lambda: pod.get("/survivor").hit)
    before = pod.status()["vcl"]["name"]
    if victim == "child":
        os.kill(int(re.search(r"Worker: *(\d+)", pod.admin("pid"))[1]), signal.SIGKILL)
    else:
        pod.kill(victim)
        pod.start(victim)
    assert wait_until(lambda: in_use(pod), interval=0.005, ignore=(OSError,)) == {"1"}
    pod.wait_for(lambda status: status["vcl"]["name"] not in ("", before) and status["caching"], "a new VCL")
    assert pod.get("/survivor").hit is (victim == "agent")
    wait_until(lambda: pod.get("/survivor").hit)


def test_a_pod_is_not_ready_without_its_vcl_and_warms_from_a_list(kube, namespace):
    with Site(kube, namespace) as site:
        site.pages["/warm"] = Page("warm", hold=(hold := threading.Event()))
        spec = {"backends": [site.backend()], "warmup": {"urls": ["http://www.example.com/warm"]}}
        with PodCache(kube, namespace, spec, pods=0) as cache, ThreadPoolExecutor() as pool:
            cache.publish("active.json", None)
            added = pool.submit(cache.add_pods, "web-0")
            assert wait_until(lambda: cache.pods[0].api("GET", "/ready"), ignore=(OSError, IndexError)).status == 503
            with pytest.raises(ConnectionRefusedError):
                cache.get("/")
            cache.update(spec)
            wait_until(lambda: site.fetches("/warm"))
            assert cache.pods[0].api("GET", "/ready").status == 503
            hold.set()
            added.result()
            assert cache.get("/warm").hit
