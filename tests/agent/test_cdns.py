"""Invalidations reach mocks of Cloudflare and Fastly, and a webhook."""

import json
import threading
import time

import pytest
from _shellac.cluster.operations.invalidation import invalidate

from tests.support.cdns import HOSTS, SERVICE, TOKEN, ZONE, Cdns
from tests.support.certificates import Authority
from tests.support.lab import new_address
from tests.support.pods import PodCache, Reached
from tests.support.sites import Origin, Page
from tests.support.tiers import owed
from tests.support.waiting import wait_until

SECRET = {"tokenSecretRef": {"name": "cdn", "key": "token"}}
HOST = "www.example.com"


@pytest.fixture(scope="module")
def vendors(kube, tmp_path_factory):
    authority, address = Authority(tmp_path_factory.mktemp("cdns")), new_address("site")
    with Origin("vendors", authority.server_context(*HOSTS), 443) as running:
        running.serve(address)
        running.mounted = {"hosts": f"{address} {' '.join(HOSTS)}\n", "run/ca.crt": authority.file.read_text()}
        yield running


@pytest.fixture(scope="module")
def spec(site):
    hook = {"url": f"http://{site.servers['site-0'].address}:{site.port}/hook", "tagHeader": "Edge-Tags"}
    forward = [
        {"name": "cloudflare", "cloudflare": {"zoneId": ZONE}, **SECRET},
        {"name": "fastly", "fastly": {"serviceId": SERVICE}, **SECRET},
        {"name": "hook", "webhook": hook, **SECRET},
    ]
    return {
        "backends": [site.backend()],
        "invalidation": {"hosts": [HOST], "forward": forward},
        "pod": {"env": [{"name": "SSL_CERT_FILE", "value": "/run/ca.crt"}]},
    }


@pytest.fixture(scope="module")
def cache(kube, module_namespace, spec, vendors):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "cdn"}, "stringData": {"token": f"{TOKEN}\n"}}
    kube.apply(secret, module_namespace)
    with PodCache(kube, module_namespace, spec, pods=2, mounted=vendors.mounted) as running:
        yield running


@pytest.fixture
def cdns(vendors):
    vendors.pages["*"] = mock = Cdns()
    yield mock
    assert mock.faults == []


def purge(cache, **what):
    outcome = invalidate(Reached(cache), wait=15, **what)
    assert not outcome.failed, outcome.message
    return outcome


def tags_of(cache, path):
    headers = cache.get(path).headers
    assert headers["Cache-Tag"].split(",") == headers["Surrogate-Key"].split(" ") == headers["Edge-Tags"].split(" ")
    assert len(headers["Cache-Tag"]) < 16_000
    return set(headers["Cache-Tag"].split(","))


@pytest.mark.parametrize(
    ("path", "tags", "what"),
    [
        ("/caf%C3%A9,1?q=1", "a", {"urls": [f"https://{HOST}/caf%C3%A9,1?q=1"]}),
        ("/tagged", "first größe".encode().decode("latin-1"), {"tags": ["größe"]}),
        ("/long", "x" * 1010, {"tags": ["x" * 1010]}),
        ("/crowded", " ".join(f"node:{number}" for number in range(3000)), {"tags": ["node:2999"]}),
        ("/made", "a", {"backends": ["app"]}),
        ("/banned", "a", {"bans": ["obj.status == 200"]}),
        ("/any", "a", {"everything": True}),
    ],
    ids=lambda each: each[:8] if isinstance(each, str) else "",
)
def test_what_a_cdn_is_sent_names_a_tag_that_it_got_with_the_page(cache, site, cdns, path, tags, what):
    site.pages[path] = Page("page", {"xkey": tags})
    given = tags_of(cache, path)
    purge(cache, **what)
    hook = json.loads(site.fetches("/hook")[-1].body)
    assert given & cdns.items("cloudflare", "tags") and given & cdns.items("fastly", "keys") and given & {*hook["tags"]}
    assert not cdns.items("cloudflare", "purge_everything") and not cdns.items("fastly", "all")


def test_urls_and_prefixes_go_as_they_are_where_a_target_knows_them(cache, site, cdns):
    other = tags_of(cache, "/other")
    purge(cache, urls=[f"https://{HOST}/news?page=2"])
    assert cdns.items("cloudflare", "files") == {f"{scheme}://{HOST}/news?page=2" for scheme in ("http", "https")}
    assert cdns.items("fastly", "url") == {f"{HOST}/news?page=2"} and not other & cdns.items("fastly", "keys")
    assert "fastly loses all of this cache's pages" in purge(cache, prefixes=[f"https://{HOST}/shop/"]).message
    assert cdns.items("cloudflare", "prefixes") == {f"{HOST}/shop/"} and not other & cdns.items("cloudflare", "tags")
    seen = site.fetches("/hook")[-1]
    assert seen.headers["Authorization"] == f"Bearer {TOKEN}"
    assert json.loads(seen.body) == {
        **{"cache": f"{cache.namespace}/web", "all": False, "hosts": [HOST]},
        **{"urls": [], "paths": [], "prefixes": [f"{HOST}/shop/"], "tags": []},
    }


def test_many_keys_are_merged_within_the_limits(cache, vendors, cdns):
    keys, before = {f"key-{number}" for number in range(900)}, len(vendors.requests)
    purge(cache, tags=list(keys))
    assert keys <= cdns.items("cloudflare", "tags") & cdns.items("fastly", "keys")
    assert len(vendors.requests) - before <= 11 + 5


def test_errors_are_outlasted_retry_after_is_obeyed_and_the_token_shows_nowhere(cache, vendors, cdns):
    times, mended, pod = [], [], cache.pods[0]
    in_two_parts = Page('{"success": false}', hold_body=threading.Event())
    troubles = [Page("slow down", {"Retry-After": "2"}, 429), in_two_parts]

    def answer(seen):
        if mended or "cloudflare" not in seen.headers["Host"]:
            return cdns(seen)
        times.append(time.monotonic())
        if troubles == [in_two_parts]:
            threading.Timer(0.2, in_two_parts.hold_body.set).start()
        return troubles.pop(0) if troubles else Page(f"no such token: {TOKEN}", status=403)

    vendors.pages["*"] = answer
    assert cache.invalidate("PURGE", "/", {"X-Xkey-Purge": "stubborn"}).status == 200
    wait_until(lambda: owed(pod, "cloudflare")["lastError"] == "403 no such token: ***")
    assert times[1] - times[0] >= 2 and "stubborn" in cdns.items("fastly", "keys")
    assert pod.metric("vinyl_forward_failures_total", target="cloudflare") >= 3
    assert TOKEN not in pod.log() + json.dumps(pod.status()) + pod.api("GET", "/v1/publication").text
    mended.append(True)
    wait_until(lambda: "stubborn" in cdns.items("cloudflare", "tags"))


def test_a_zone_is_emptied_only_on_the_users_word(cache, spec, cdns):
    first, second, _ = spec["invalidation"]["forward"]
    allowed = [each | {each["name"]: each[each["name"]] | {"purgeEverything": True}} for each in (first, second)]
    cache.update(spec | {"invalidation": {"forward": allowed}})
    purge(cache, everything=True)
    assert cdns.items("cloudflare", "purge_everything") and cdns.items("fastly", "all")
    cache.update(spec | {"invalidation": {}})
    assert not {"cache-tag", "surrogate-key", "xkey"} & {name.lower() for name in cache.get("/tagged").headers}
