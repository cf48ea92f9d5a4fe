"""The agent's part in passwords, tokens, access logs, warming, and taking a backend out of use."""

import base64
import json
import signal
import socket

import pytest
from _shellac.cluster.operations.invalidation import invalidate
from _shellac.cluster.operations.warming import warm
from _shellac.diagnostics.explanation import conclude

from tests.support.pods import PodCache, Reached
from tests.support.sites import Page, Site
from tests.support.waiting import wait_until


def basic(login):
    return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}


def set_secret(kube, namespace, name, **data):
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}, namespace)


@pytest.fixture(scope="module")
def green(kube, module_namespace):
    with Site(kube, module_namespace, "green") as running:
        yield running


@pytest.fixture(scope="module")
def spec(site, green):
    return {
        "cluster": {"enabled": True},
        "backends": [site.backend(), green.backend("green")],
        "logging": {"accessLog": {"enabled": True, "format": "json"}},
        "trustedProxies": ["10.99.0.1"],
        "invalidation": {"tokenSecretRef": {"name": "purger"}},
        "rules": [
            {"match": {"pathPrefix": "/staff/"}, "basicAuth": {"secretRef": {"name": "login"}}},
            {"match": {"pathPrefix": "/i18n/"}, "languages": ["en", "de"]},
        ],
    }


@pytest.fixture(scope="module")
def cache(kube, module_namespace, spec):
    set_secret(kube, module_namespace, "login", username="staff\n", password="first pässword\n")
    set_secret(kube, module_namespace, "purger", token="first")
    with PodCache(kube, module_namespace, spec, pods=2) as running:
        yield running


def test_a_password_follows_its_secret_and_shows_nowhere(kube, cache, site):
    old, new = basic("staff:first pässword"), basic("staff:second")
    assert warm(Reached(cache), ["https://www.example.com/staff/a"]).facts["statuses"] == {"200": 1}
    assert cache.bodies("/staff/a", old | {"X-Forwarded-Proto": "https"}) == {"/staff/a"}
    assert len(site.fetches("/staff/a")) == 1
    set_secret(kube, cache.namespace, "login", username="staff", password="second")
    for pod in cache.pods:
        wait_until(lambda pod=pod: pod.get("/staff/a", new).status == 200, "the new password")
        assert pod.get("/staff/a", old).status == 401
    pod = cache.pods[0]
    explained = pod.api("GET", "/v1/explain?url=http://www.example.com/staff/a&origin=true")
    assert explained.json()["origin"]["status"] == 200
    shown = [pod.api("GET", path).text for path in ("/v1/vcl", "/v1/status", "/v1/publication")]
    assert new["Authorization"].split()[1] not in "".join([*shown, explained.text, pod.log(), pod.log("varnish")])

    set_secret(kube, cache.namespace, "login", username="staff", password="")
    pod.wait_for(lambda status: "needs a username" in str(status["vcl"]["error"]), "the refusal")
    assert [pod.get("/staff/a", each).status for each in (basic("staff:"), new)] == [401, 200]
    set_secret(kube, cache.namespace, "login", username="staff", password="second")


def test_a_new_invalidation_token_works_before_the_kubelet_has_mounted_it(kube, cache):
    def status(token):
        return cache.invalidate("PURGE", "/a", {"Authorization": f"Bearer {token}"}).status

    assert status("first") == 200
    set_secret(kube, cache.namespace, "purger", token="second")
    wait_until(lambda: status("second") == 200, "the new token")
    assert status("first") == 401


def test_the_log_has_one_json_object_for_each_request_and_nothing_else(cache):
    pod = cache.pods[0]
    pod.start("access-log")
    wait_until(lambda: pod.get("/first") and "/first" in pod.log("access-log"), "the log to begin")
    pod.admin("stop")  # varnishncsa remarks on this.
    wait_until(
        lambda: pod.status()["crashes"]["count"] and pod.get("/again") and "/again" in pod.log("access-log"),
        ignore=(OSError,),
    )
    cache.settle()
    forwarded = {"X-Forwarded-For": "6.6.6.6, 203.0.113.9"}
    pod.get("/log/a?b", forwarded | {"User-Agent": 'Mö "\\'.encode()})
    pod.get("/log/a?b", forwarded | {"User-Agent": b"M\xf6\xed\xa0\x80\xc3\xb6\xff"})
    pod.get("/log/c", forwarded | {"Cookie": "a=b"})
    pod.get("/log/d", forwarded, method="PURGE")
    with socket.create_connection((pod.address, 8080)) as connection:
        connection.sendall(b"GET /log/e HTTP/1.1\r\nno header\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    pod.get("/staff/log/", forwarded | basic("staff:wrong"))
    wait_until(lambda: "/staff/log/" in pod.log("access-log"), "the last line")
    pod.processes["access-log"].send_signal(signal.SIGTERM)
    assert pod.processes["access-log"].wait(60) == 0
    lines = [json.loads(line) for line in pod.log("access-log").splitlines()]
    ours = sorted(
        (line for line in lines if "/log/" in line["path"] and line["status"] != 400), key=lambda line: line["time"]
    )
    assert {line["client"] for line in ours} == {"203.0.113.9"}
    assert [(line["path"] + line["query"], line["status"], line["outcome"], line["reason"]) for line in ours] == [
        ("/log/a?b", 200, "miss", "uri-miss"),
        ("/log/a?b", 200, "hit", ""),
        ("/log/c", 200, "pass", "cookie"),
        ("/log/d", 403, "synth", "synth"),
        ("/staff/log/", 401, "denied", "denied"),
    ]
    assert [line["userAgent"] for line in ours[:2]] == ['Mö "\\', "M\ufffd\ufffd\ufffd\ufffdö\ufffd"]


def test_browsers_hit_what_was_warmed(cache, site):
    for path in ("/i18n/a", "/raw/a"):
        site.pages[path] = Page("a", {"Vary": "Accept-Language"})
    browser = {"X-Forwarded-Proto": "http", "Accept-Language": "de-AT,de;q=0.9"}
    assert "vary" not in warm(Reached(cache), ["http://www.example.com/i18n/a"]).message
    assert "1 of them vary by Accept-Language" in warm(Reached(cache), ["http://www.example.com/raw/a"]).message
    warm(Reached(cache), ["http://www.example.com/raw/a"], headers={"Accept-Language": browser["Accept-Language"]})
    before = len(site.requests)
    assert cache.bodies("/i18n/a", browser) == cache.bodies("/raw/a", browser) == {"a"}
    assert len(site.requests) == before


def test_explain_names_the_timeout_of_an_origin_that_is_slow(cache, site, spec):
    with site.hanging("/slow"):
        answer = cache.pods[0].api("GET", "/v1/explain?url=http://www.example.com/slow&origin=true").json()
    summary = conclude([answer], cache.config(spec)["spec"], {}, 0)["summary"]
    assert "the backend app did not answer within" in summary and "firstByteTimeout" in summary


def test_the_pages_of_a_backend_go_by_request_and_when_it_goes_out_of_use(cache, site, green, spec):
    def weights(blue, new):
        cache.update(spec | {"backends": [site.backend(weight=blue), green.backend("green", weight=new)]})

    def makers():
        return [pod.get(f"/split/{number}").headers["X-Endpoint"] for number in range(40) for pod in cache.pods]

    weights(50, 50)
    first = makers()
    assert set(first) == {"site-0", "green-0"}
    fetched = len(site.requests + green.requests)
    assert not invalidate(Reached(cache), backends=["green"]).failed
    second = makers()
    assert len(site.requests + green.requests) - fetched == first.count("green-0") // 2
    assert cache.pods[0].api("POST", "/v1/invalidate", {"backends": ["blue"]}).status == 400
    fetched = len(green.requests)
    weights(0, 100)
    assert set(makers()) == {"green-0"}
    assert len(green.requests) - fetched == second.count("site-0") // 2
