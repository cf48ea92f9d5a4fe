import subprocess

import pytest

from tests.support.pods import PodCache
from tests.support.sites import Page, endpoint_slice
from tests.support.waiting import wait_until
from tests.support.wire import send

CMS, STRANGER = "10.98.201.1", "10.98.202.1"
BAN = ("BAN", "/", {"X-Ban-Expression": "obj.status == 599"})
XKEY = ("PURGE", "/", {"X-Xkey-Purge": "a"})


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    mounted = {"run/secrets/shellac-invalidation/token": "s3cret\n"}
    with PodCache(kube, module_namespace, {"backends": [site.backend()]}, pods=2, mounted=mounted) as running:
        yield running


@pytest.fixture
def configure(cache, site):
    return lambda vcl=None, **settings: cache.update(
        {"backends": [site.backend()], "invalidation": settings, "vcl": vcl or {}}
    )


def cached_then_changed(cache, site, path, **headers):
    site.pages[path] = Page("old", headers)
    wait_until(lambda: all([pod.get(path).hit for pod in cache.pods]))  # noqa: C419
    site.pages[path] = Page("new")


def test_each_kind_has_its_own_sources_and_headers_cannot_forge_one(cache, configure):
    configure(
        purge={"allowedSources": [f"{CMS}/32"]}, ban={"allowedSources": ["10.98.202.0/24"]}, xkey={"enabled": False}
    )
    forged = {"X-Forwarded-For": CMS, "X-Real-IP": CMS, "Forwarded": f"for={CMS}", "shellac-client": CMS}
    assert cache.invalidate("PURGE", "/a", source=CMS).status == 200
    assert cache.invalidate("PURGE", "/a", forged, source=STRANGER).status == 403
    assert [cache.invalidate(*BAN, source=source).status for source in (CMS, STRANGER)] == [403, 200]
    assert "xkey is not enabled" in cache.invalidate(*XKEY, source=CMS).json()["error"]
    assert "xkey is not enabled" in cache.pods[0].status()["refusals"]["lastCause"]


def test_by_default_only_private_addresses_may_invalidate(cache, configure):
    configure()
    pod = cache.pods[0]
    pod.run("ip", "address", "add", "203.0.113.7/32", "dev", "lo")
    purge = ("curl", "-s", "-o/dev/null", "-w%{http_code}", "-XPURGE", f"http://{pod.address}:8090/a", "--interface")
    assert [pod.run(*purge, source) for source in ("203.0.113.7", pod.address)] == ["403", "200"]


def test_pods_whose_addresses_are_not_private_may_invalidate(cache, site, configure):
    """The cluster lists a pod of the cache and a pod of the backend with such addresses. Neither is ready."""

    def listing(service, address, port):
        endpoint = {"addresses": [address], "nodeName": "node", "conditions": {"ready": False, "serving": False}}
        piece = endpoint_slice(service, [endpoint], [{"name": "http", "port": port}])
        piece["metadata"]["name"] += "-public"
        return cache.kube.apply(piece, cache.namespace)["metadata"]["name"]

    def purge(source):
        url = f"http://{pod.address}:8090/a"
        return pod.run("curl", "-s", "-o/dev/null", "-w%{http_code}", "-XPURGE", url, "--interface", source)

    configure()
    pod = cache.pods[0]
    expected = {"192.0.2.99": "200", "198.51.100.5": "200", "198.51.100.6": "403"}
    for source in expected:
        pod.run("ip", "address", "add", f"{source}/32", "dev", "lo")
    slices = [listing(cache.name, "192.0.2.1", 8080), listing(site.name, "198.51.100.5", 8000)]
    wait_until(lambda: {source: purge(source) for source in expected} == expected, "the cluster's pods alone", 20)
    configure(purge={"allowedSources": [f"{CMS}/32"]})
    assert purge("192.0.2.99") == "403"
    for name in slices:
        cache.kube.delete("EndpointSlice", name, cache.namespace)


def test_cloud_vinyls_headers_are_understood(cache, site, configure):
    configure(viaTraffic={"enabled": True, "allowedSources": [f"{CMS}/32"]}, hosts=["other.example.com"])
    ban = {"X-Vinyl-Ban": 'obj.http.x-url ~ "^/news/"'}
    purge = {"Host": "web-invalidation", "X-Vinyl-Purge-Host": "a.example.com, WWW.example.com"}
    requests = {
        "/news/1": lambda: cache.invalidate("BAN", "/", ban),
        "/news/2": lambda: cache.get("/", ban, method="BAN", source=CMS),
        "/by-host": lambda: cache.invalidate("PURGE", "/by-host", purge),
    }
    for path, request in requests.items():
        cached_then_changed(cache, site, path)
        assert request().status == 200
        assert cache.bodies(path) == {"new"}
    assert cache.get("/", ban, method="BAN", source=STRANGER).status == 403
    assert "Varnish refuses" in cache.invalidate("BAN", "/", {"X-Vinyl-Ban": "obj.nothing == 1"}).json()["error"]


def test_the_token_is_asked_for_when_the_spec_names_one(cache, configure):
    configure(tokenSecretRef={"name": "purge-token"})
    shown = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer s3cret"}]
    assert [cache.invalidate("PURGE", "/a", headers).status for headers in shown] == [401, 401, 200]


def test_the_rate_limits_hold_for_the_whole_cache(cache, configure):
    configure(rateLimitPerMinute=5, ban={"rateLimitPerMinute": 2})
    assert [pod.invalidate(*BAN).status for pod in cache.pods * 2] == [200, 200, 429, 429]
    assert [pod.invalidate("PURGE", "/a").status for pod in cache.pods * 2] == [200, 200, 200, 429]


def test_soft_settings_leave_the_old_page_for_its_grace(cache, site, configure):
    configure(purge={"soft": True}, xkey={"softPurge": True})
    for path, request in (("/soft-url", ("PURGE", "/soft-url")), ("/soft-key", XKEY)):
        cached_then_changed(cache, site, path, xkey="a", **{"Cache-Control": "max-age=99, stale-while-revalidate=99"})
        cache.invalidate(*request)
        assert cache.bodies(path) == {"old"}
        wait_until(lambda path=path: cache.bodies(path) == {"new"})


def test_an_allowed_invalidation_on_the_traffic_port_reaches_every_pod(cache, site, configure):
    configure(viaTraffic={"enabled": True, "allowedSources": [f"{CMS}/32"]})
    cached_then_changed(cache, site, "/via")
    assert (
        cache.get("/via", {"shellac-client": CMS, "X-Forwarded-For": CMS}, method="PURGE", source=STRANGER).status
        == 403
    )
    assert cache.bodies("/via") == {"old"}
    assert cache.get("/via", method="PURGE", source=CMS).json()["succeeded"] == 2
    assert cache.bodies("/via") == {"new"}


def test_the_purge_hook_runs_on_every_pod(cache, site, configure):
    configure({"snippets": {"vclPurge": 'ban("obj.http.x-url == " + req.url + "/feed");'}})
    cached_then_changed(cache, site, "/blog/feed")
    assert cache.invalidate("PURGE", "/blog").status == 200
    assert cache.bodies("/blog/feed") == {"new"}


def own_vcl(site, include=""):
    address = next(iter(site.servers.values())).address
    return f"""vcl 4.0;
        {include}  # or not
        backend default {{ .host = "{address}"; .port = "8000"; }}
        sub vcl_recv {{
            if (req.method == "BAN" && !req.http.X-Url) {{ return (synth(400)); }}
            if (req.method == "BAN") {{ ban("req.url ~ " + req.http.X-Url); return (synth(200)); }}
        }}"""


@pytest.mark.parametrize("include", ["", 'include "shellac.vcl";'])
def test_broadcast_repeats_any_request_to_the_users_vcl(cache, site, configure, include):
    configure({"fullOverride": own_vcl(site, include)}, broadcast={"enabled": True})
    cached_then_changed(cache, site, path := f"/broadcast/{len(include)}")
    assert cache.invalidate("BAN", "/", {"X-Url": "^/broadcast/"}).json()["succeeded"] == 2
    assert cache.bodies(path) == {"new"}
    refused = cache.invalidate("BAN", "/")
    assert (refused.status, refused.json()["results"][0]["error"]) == (503, "the VCL answered 400")


@pytest.mark.parametrize("method", ["URIBAN", "EVICT"])
def test_a_method_of_the_users_vcl_reaches_every_pod_or_none(cache, site, configure, method):
    handles = """include "shellac.vcl";
        sub vcl_recv {
            if (req.method == "URIBAN" || req.method == "EVICT") { ban("req.url == " + req.url); return (synth(200)); }
        }"""
    vcl = {"fullOverride": own_vcl(site, handles)}
    configure(vcl)
    cached_then_changed(cache, site, path := f"/{method}")
    assert cache.get(path, method=method, source=CMS).status == 403
    assert cache.bodies(path) == {"old"}
    configure(vcl, broadcast={"enabled": True}, viaTraffic={"enabled": True, "allowedSources": [f"{CMS}/32"]})
    assert cache.get(path, method=method, source=CMS).json()["succeeded"] == 2
    assert cache.bodies(path) == {"new"}


def test_a_broadcast_that_the_users_acl_denies_gets_a_true_reply(cache, site, configure):
    denies = f"""include "shellac.vcl";
        acl purgers {{ "{CMS}"; }}
        sub vcl_recv {{ if (req.method != "GET" && client.ip !~ purgers) {{ return (synth(405)); }} }}"""
    configure({"fullOverride": own_vcl(site, denies)}, broadcast={"enabled": True})
    cached_then_changed(cache, site, "/denied")
    unknown = cache.invalidate("BAN", "/", {"X-Url": "^/denied"}, source=CMS)
    assert unknown.status == 503 and "127.0.0.1" in unknown.json()["warning"]
    assert cache.bodies("/denied") == {"old"}
    known = cache.invalidate("PURGE", "/denied", source=CMS)
    assert (known.status, known.json()["succeeded"]) == (207, 2) and "127.0.0.1" in known.json()["warning"]
    assert cache.bodies("/denied") == {"new"}


def test_the_users_vcl_may_pass_a_broadcast_on_to_another_pod(cache, site, configure):
    owner = cache.pods[1]
    passes_on = f"""include "shellac.vcl";
        sub vcl_recv {{
            if (req.method == "BAN" && server.identity != "{owner.name}") {{
                set req.backend_hint = owner;
                return (pass);
            }}
        }}"""
    vcl = own_vcl(site, passes_on) + f'backend owner {{ .host = "{owner.address}"; .port = "8080"; }}'
    configure({"fullOverride": vcl}, broadcast={"enabled": True})
    assert cache.invalidate("BAN", "/", {"X-Url": "^/a"}).json()["succeeded"] == 2
    assert owner.get("/", {"X-Url": "^/a", "shellac-relayed": "guess"}, method="BAN").status == 403


@pytest.mark.parametrize(("include", "status"), [("", 207), ('include "shellac.vcl";', 200)])
def test_a_full_override_has_the_guarantee_only_with_the_include(cache, site, configure, include, status):
    configure({"fullOverride": own_vcl(site, include)})
    assert cache.pods[0].status()["vcl"]["invalidation"] is bool(include)
    assert ("xkey" in cache.pods[0].api("GET", "/v1/vcl").text) is bool(include)
    assert cache.pods[0].passes_probe()
    for path, request in ((f'/o"ver,ride/{status}', None), (f"/override/{status}", XKEY)):
        cached_then_changed(cache, site, path, xkey="b a")
        assert cache.invalidate(*request or ("PURGE", path)).status == status
        assert cache.bodies(path) == {"new"}
    assert not [seen for seen in site.requests if seen.method != "GET"]


def test_the_api_needs_the_token_and_the_admin_port_is_closed(cache):
    pod = cache.pods[0]
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer "}, {"Authorization": "Bearer é"}):
        for method, route in (("GET", "/v1/status"), ("PUT", "/v1/config"), ("POST", "/v1/invalidate")):
            assert send(pod.address, 9090, method, route, headers).status == 401
    for port in (6081, 6082, 6083, 6084):
        with pytest.raises(ConnectionRefusedError):
            send(pod.address, port, "GET", "/")


def test_code_running_parameters_are_locked(cache):
    attempts = {"cc_command": "true", "vmod_path": "/tmp", "vcl_path": "/tmp"}
    attempts |= {"vcc_allow_inline_c": "on", "vcc_unsafe_path": "on", "vcc_err_unref": "on"}  # aliases from 7.2 on
    attempts["vcc_feature"] = "+allow_inline_c"
    for name, value in attempts.items():
        with pytest.raises(subprocess.CalledProcessError) as refused:
            cache.pods[0].admin("param.set", name, value)
        assert "is protected" in refused.value.stdout + refused.value.stderr, name


@pytest.mark.parametrize("port", [8080, 8090])
def test_a_visitor_cannot_purge_through_a_proxy_in_the_allowed_range(cache, site, port):
    ingress, office, visitor = "10.98.203.1", "198.51.100.1", "203.0.113.9"
    allowed = {"allowedSources": ["10.0.0.0/8", f"{office}/32"]}
    settings = {"viaTraffic": {"enabled": True, **allowed}, "purge": allowed}
    spec = {"backends": [site.backend()], "invalidation": settings}

    def purge(source, *clients, **headers):
        headers |= {"X-Forwarded-For": ", ".join(clients)} if clients else {}
        return send(cache.pods[0].address, port, "PURGE", "/a", headers, source=source)

    cache.update(spec)
    assert [purge(ingress, client).status for client in (visitor, office)] == [403, 403]
    assert "spec.trustedProxies" in purge(ingress, office).json()["error"]
    assert purge(CMS).status == 200
    cache.update(spec | {"trustedProxies": [f"{ingress}/32"]})
    assert [purge(ingress, client).status for client in (visitor, office, CMS)] == [403, 200, 200]
    assert purge(ingress, office, visitor).status == purge(ingress, visitor, CMS).status == 403
    cache.update(spec | {"invalidation": settings | {"tokenSecretRef": {"name": "purge-token"}}})
    assert [purge(ingress, visitor, Authorization=f"Bearer {each}").status for each in ("a", "s3cret")] == [401, 200]


def test_the_pipelines_token_and_port_can_only_invalidate(cache, site, configure):
    configure()
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web-pipeline-access"}}
    cache.kube.apply(secret | {"stringData": {"token": "for-pipelines"}}, cache.namespace)
    cached_then_changed(cache, site, "/released")

    def status(port, method, route, token="for-pipelines"):
        headers = {"X-Shellac-Token": token, "Authorization": f"Bearer {token}"}
        return send(cache.pods[0].address, port, method, route, headers, {"urls": ["/released"]}).status

    assert {status(8092, "POST", "/v1/invalidate", token) for token in ("", "wrong", "é")} == {403}
    assert cache.bodies("/released") == {"old"}
    wait_until(lambda: status(8092, "POST", "/v1/invalidate") == 200, "the token")
    assert cache.bodies("/released") == {"new"}
    for method, route in (("PUT", "/v1/config"), ("GET", "/v1/vcl"), ("POST", "/v1/warm"), ("GET", "/v1/explain")):
        assert (status(8092, method, route), status(9090, method, route)) == (404, 401)
