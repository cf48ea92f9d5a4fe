import contextlib
import select
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.pods import PodCache
from tests.support.sites import Page
from tests.support.waiting import wait_until

SPEC = {
    "cluster": {"enabled": True},
    "esi": {"enabled": True},
    "rules": [{"ignoreQueryParameters": ["utm_*"]}],
    "vcl": {
        "snippets": {
            "vclRecv": 'set req.url = regsub(req.url, "^/alias/", "/real/");',
            "vclHash": "hash_data(req.http.Device);",
        }
    },
}
ESI = {"Surrogate-Control": 'content="ESI/1.0"'}
KINDS = {
    "purge": lambda path: ("PURGE", path),
    "xkey": lambda path: ("PURGE", "/", {"X-Xkey-Purge": f"tag{path}"}),
    "xkey as JSON": lambda path: ("POST", "/purge/xkey", {}, {"keys": ["unused", f"tag{path}"]}),
    "ban": lambda path: ("BAN", "/", {"X-Ban-Expression": f"obj.http.x-url == {path}"}),
    "ban as JSON": lambda path: (
        "POST",
        "/ban",
        {},
        {"expression": f'req.url ~ "^{path}$" && req.http.host ~ example'},
    ),
}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, SPEC | {"backends": [site.backend()]}, pods=3) as running:
        yield running


@pytest.fixture
def path(request):
    return "/" + "".join(letter if letter.isalnum() else "-" for letter in request.node.name)


def everywhere(cache, path, headers=None):
    wait_until(lambda: all([pod.get(path, headers).hit for pod in cache.pods]), f"every pod to hold {path}", 20)  # noqa: C419


def raw(cache, request):
    with socket.create_connection((cache.pods[0].address, 8090), 10) as connection:
        connection.sendall(request)
        return connection.makefile("rb").readline()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_reaches_every_pod_and_spares_other_pages(cache, site, path, kind):
    site.pages[path] = Page("old", {"xkey": f"other, tag{path}"})
    for page in (path, path + "-not"):
        everywhere(cache, page)
    site.pages[path] = Page("new")
    reply = cache.invalidate(*KINDS[kind](path))
    results = [{"pod": pod.name, "status": 200} for pod in cache.pods]
    counted = {} if "ban" in kind else {"removed": 3, "objectsPurged": 3}
    assert (reply.status, reply.json()) == (
        200,
        {"status": "ok", "total": 3, "succeeded": 3, "results": results} | counted,
    )
    assert cache.bodies(path) == {"new"}
    assert all(pod.get(path + "-not").hit for pod in cache.pods)
    assert len(site.fetches(path)) == 2


def test_a_quoted_ban_argument_may_hold_spaces(cache, site, path):
    site.pages[path] = Page("old", {"Section": "world news (a.m.)"})
    everywhere(cache, path)
    site.pages[path] = Page("new")
    for section, body in (("world news", "old"), ("world news (a.m.)", "new")):
        assert cache.invalidate("BAN", "/", {"X-Ban-Expression": f'obj.http.Section == "{section}"'}).status == 200
        assert cache.bodies(path) == {body}


def test_a_purge_takes_every_variant_of_its_host_alone(cache, site, path):
    variants = [{}, {"Accept-Language": "de"}, {"Device": "phone"}, {"Host": "WWW.example.com:8080"}]
    site.pages[path] = Page("old", {"Vary": "Accept-Language"})
    for headers in [*variants, {"Host": "other.example.com"}]:
        everywhere(cache, path, headers)
    site.pages[path] = Page("new")
    cache.invalidate("PURGE", path)
    assert [cache.bodies(path, headers) for headers in variants] == [{"new"}] * 4
    assert cache.bodies(path, {"Host": "other.example.com"}) == {"old"}
    cache.invalidate("PURGE", path, {"Host": "web-invalidation:8090"})
    assert cache.bodies(path, {"Host": "other.example.com"}) == {"new"}


@pytest.mark.parametrize("purged", ["/alias/a", "/real/a", "/alias/a?utm_source=other"])
def test_a_purge_finds_a_page_whose_url_was_rewritten(cache, site, purged):
    site.pages["/real/a"] = Page(purged)
    everywhere(cache, "/alias/a?utm_source=mail")
    site.pages["/real/a"] = Page("after " + purged)
    cache.invalidate("PURGE", purged)
    assert cache.bodies("/alias/a") == {"after " + purged}


@pytest.mark.parametrize("target", ["/a%2Fb//c/../d?x=1,2", "/q\"uote'", "/%0d%0aban%20obj.status", "/{{7*7}}\\"])
def test_the_target_is_matched_byte_for_byte(cache, site, target):
    everywhere(cache, target)
    site.pages[target] = Page("new")
    assert cache.invalidate("PURGE", target).status == 200
    assert cache.bodies(target) == {"new"}


def test_odd_characters_in_keys_stay_text(cache, site, path):
    site.pages[path] = Page("old", {"xkey": 'a"b c\\d'})
    everywhere(cache, path)
    site.pages[path] = Page("new")
    harmless = ["x\r\nshellac-ban: obj.status != 0", '" || obj.status != 0', "*", "#", "é"]
    assert cache.invalidate("POST", "/purge/xkey", body={"keys": harmless}).status == 200
    assert cache.bodies(path) == {"old"}
    cache.invalidate("POST", "/purge/xkey", body={"keys": ['a"b']})
    assert cache.bodies(path) == {"new"}


def test_a_soft_purge_serves_the_old_page_while_the_new_one_is_fetched(cache, site, path):
    site.pages[path] = Page("old", {"xkey": "soft", "Cache-Control": "max-age=600, stale-while-revalidate=600"})
    everywhere(cache, path)
    site.pages[path] = Page("new", hold=(hold := threading.Event()))
    assert cache.invalidate("PURGE", "/", {"X-Xkey-Softpurge": "soft"}).status == 200
    assert cache.bodies(path) == {"old"}
    hold.set()
    wait_until(lambda: cache.bodies(path) == {"new"})
    assert len(site.fetches(path)) == 2


@pytest.mark.parametrize("kind", ["purge", "xkey", "ban"])
@pytest.mark.parametrize("phase", ["before its headers", "during an ESI body", "as a fragment", "in the background"])
def test_a_fetch_that_races_an_invalidation_is_not_kept(cache, site, path, kind, phase):
    for number, pod in enumerate(cache.pods):  # the owner and both others
        page = asked = f"{path}/{number}"
        tagged, hold = {"xkey": f"tag{page}"}, threading.Event()
        racing = Page("<p>old", tagged | ESI, hold_body=hold) if "ESI" in phase else Page("<p>old", tagged, hold=hold)
        if phase == "as a fragment":
            site.pages[asked := page + "/outer"] = Page(f'<esi:include src="{page}"/>', ESI)
        if phase == "in the background":
            graced = {"Cache-Control": "max-age=600, stale-while-revalidate=600", "xkey": f"tag{page}"}
            site.pages[page] = Page("<p>older", graced)
            everywhere(cache, page)
            cache.invalidate("PURGE", "/", {"X-Xkey-Softpurge": f"tag{page}"})
        before, site.pages[page] = len(site.fetches(page)), racing
        with ThreadPoolExecutor() as pool:
            early = pool.submit(pod.get, asked)
            wait_until(lambda: len(site.fetches(page)) > before, interval=0.005)  # noqa: B023
            site.pages[page] = Page("<p>new", tagged)
            assert cache.invalidate(*KINDS[kind](page)).status == 200
            late = [pool.submit(each.get, asked) for each in cache.pods]
            hold.set()
            assert early.result().text in ({"<p>older"} if phase == "in the background" else {"<p>old", "<p>new"})
            assert {response.result().text for response in late} <= {"<p>new"}
        assert cache.bodies(asked) == {"<p>new"}


def test_unrelated_purges_do_not_lower_the_hit_ratio(cache, site):
    stop = threading.Event()

    def purge_on():
        for number in range(20_000):
            if stop.is_set():
                return number
            cache.pods[number % 3].invalidate(*KINDS["purge" if number % 2 else "xkey"](f"/unrelated/{number}"))

    paths = [f"/undisturbed/{number}" for number in range(40)]
    site.pages |= {path: Page(path, {"xkey": f"kept tag{path}"}) for path in paths}
    with ThreadPoolExecutor() as pool:
        purges = pool.submit(purge_on)
        for path in paths * 4:
            cache.bodies(path)
        stop.set()
        assert purges.result() > 20
    cache.invalidate("BAN", "/", {"X-Ban-Expression": "obj.http.x-url == /unrelated"})
    assert [(cache.bodies(path), len(site.fetches(path))) for path in paths] == [({path}, 1) for path in paths]


def test_a_thousand_bans_drain_with_no_traffic(cache):
    everywhere(cache, "/bystander")
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(
            lambda n: cache.invalidate("POST", "/ban", body={"expression": f"req.url == /{n}"}), range(1000)
        )
        assert {reply.status for reply in replies} == {200}
    for pod in cache.pods:
        wait_until(lambda pod=pod: pod.counters()["MAIN.bans"] <= 2, "the ban list to drain", interval=0.5)
        assert pod.counters()["MAIN.bans_req"] == 0
        assert pod.get("/bystander").hit


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("obj.nonsense == 1", "Unknown or unsupported field"),
        ("obj.http.x-url ~ (", "Regex compile error"),
        ("obj.http.x-url", "Expected comparison operator"),
        ("obj.status == 200 || obj.status == 404", "Expected && between conditions"),
        ("req.http.cookie ~ a", "match a header of obj.http"),
        ("obj.status == 200\nvcl.discard boot", "line break"),
        ("obj.http.x-url ~ ^(a+)+$", "for ever"),
    ],
)
def test_a_malformed_ban_gets_the_reason(cache, expression, reason):
    everywhere(cache, "/bystander")
    reply = cache.invalidate("POST", "/ban", body={"expression": expression})
    assert reply.status == 400 and reason in reply.json()["error"]
    assert all(pod.get("/bystander").hit for pod in cache.pods)


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"PURGE / HTTP/1.1\r\nBig: " + b"x" * 70_000, b"431"),
        (b"POST /ban HTTP/1.1\r\nContent-Length: 2000000\r\n\r\n", b"413"),
        (b"PURGE /" + b"x" * 300_000 + b" HTTP/1.1\r\n\r\n", b"414"),
        (b"PURGE " + b"/a" * 50_000 + b"/.." * 50_000 + b" HTTP/1.1\r\n\r\n", b"200"),
        (b"POST /purge/xkey HTTP/1.1\r\nContent-Length: 2\r\n\r\n[]", b"400"),
        (b"\x16\x03\x01\x02\x00\r\n\r\n", b"400"),
        (b"GET / HTTP/1.1\r\n\r\n", b"400"),
        (b"PURGE / HTTP/1.1\r\nX-Magento-Tags-Pattern: .*\r\n\r\n", b"400"),
        (b'POST /purge/xkey HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\ne\r\n{"keys":["a"]}\r\n0\r\n\r\n', b"200"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_odd_requests_are_answered_at_once(cache, request_bytes, status):
    assert raw(cache, request_bytes).split()[1] == status


def test_many_keys_in_one_request(cache, site, path):
    site.pages[path] = Page("old", {"xkey": "node:49999"})
    everywhere(cache, path)
    site.pages[path] = Page("new")
    assert cache.invalidate("POST", "/purge/xkey", body={"keys": [f"node:{n}" for n in range(50_000)]}).status == 200
    assert cache.bodies(path) == {"new"}


def test_slow_clients_hold_up_nobody(cache):
    with contextlib.ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(socket.create_connection((cache.pods[0].address, 8090), 10)).sendall(b"PURGE /slo")
        assert cache.invalidate("PURGE", "/prompt").status == 200


def test_past_a_thousand_connections_the_longest_idle_one_is_closed(cache):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_connection((cache.pods[0].address, 8090), 10)) for _ in range(1000)]
        held[-1].sendall(b"PURGE /last HTTP/1.1\r\n\r\n")
        assert held[-1].recv(100).startswith(b"HTTP/1.1 200")
        assert cache.invalidate("PURGE", "/one-more").status == 200
        assert select.select(held[:1], [], [], 30)[0]
        held[500].sendall(b"PURGE /kept HTTP/1.1\r\n\r\n")
        assert held[500].recv(100).startswith(b"HTTP/1.1 200")


def test_the_traffic_port_refuses_invalidations_and_shows_no_tags(cache, site, path):
    site.pages[path] = Page("old", {"xkey": "secret-tag"})
    everywhere(cache, path)
    assert [cache.get(path, method=method).status for method in ("PURGE", "BAN", "PURGEKEYS")] == [403] * 3
    for pod in cache.pods:
        response = pod.get(path)
        assert response.hit and "secret-tag" not in str(response.headers)
    assert len(site.fetches(path)) == 1


def test_a_pod_with_eight_megabytes_waiting_refuses_more_and_recovers(cache, site, path):
    pod, a_megabyte = cache.pods[0], {"keys": [f"{key:k>7000}" for key in range(140)]}
    site.pages[path] = Page("old")
    everywhere(cache, path)
    site.pages[path] = Page("new")
    pod.signal("varnish", signal.SIGSTOP)
    try:
        with ThreadPoolExecutor(14) as pool:
            replies = list(pool.map(lambda _: pod.invalidate("POST", "/purge/xkey", body=a_megabyte), range(14)))
    finally:
        pod.signal("varnish", signal.SIGCONT)
    refused = [reply.status for reply in replies if reply.json().get("error") == "too many invalidations are waiting"]
    assert set(refused) == {503} and len(replies) - len(refused) >= 8
    cache.settle()
    assert pod.invalidate("PURGE", path).status == 200
    assert cache.bodies(path) == {"new"}
