"""Next.js, Django and MediaWiki in one cache of three pods, each by its guide."""

import contextlib
import itertools
import json
import re
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.support.guides import Guide
from tests.support.lab import new_address
from tests.support.pods import PodCache
from tests.support.releases import add_pod
from tests.support.sites import NO_HOLD_DOWN, Site
from tests.support.waiting import wait_until

from . import servers
from .installed import PASSWORD, nextjs_site, with_node
from .visits import BROWSER, Editor, assert_hidden, assert_shown, assert_stored, list_service, visit

HOSTS = {"nextjs": "app.example.com", "django": "blog.example.com", "mediawiki": "wiki.example.com"}
APP, BLOG, WIKI = ({"Host": host} for host in HOSTS.values())


def one_spec():
    """Each guide's backend, preset and rules, for its host."""
    spec = {"cluster": {"enabled": True}, "backends": [], "rules": [], **NO_HOLD_DOWN}
    for name, host in HOSTS.items():
        given = yaml.safe_load(Guide(f"docs/how-to/{name}.md").yaml_block("VinylCache"))["spec"]
        spec["backends"] += given["backends"]
        rules = [{"preset": given["preset"], "backend": name}, *given.get("rules", ())]
        spec["rules"] += [rule | {"match": {"host": host, **rule.get("match", {})}} for rule in rules]
    return spec


@pytest.fixture(scope="module")
def addresses(kube, module_namespace):
    found = {name: new_address("site") for name in ("django", "mediawiki")}
    for name, address in found.items():
        list_service(kube, module_namespace, name, address)
    return found


@pytest.fixture(scope="module")
def cache(kube, module_namespace, addresses):
    with PodCache(kube, module_namespace, one_spec(), 3) as running:
        yield running


def guide_of(name, cache):
    return Guide(f"docs/how-to/{name}.md", stand_ins={"web-invalidation": cache.pods[1].address})


class Deployment(contextlib.ExitStack):
    def __init__(self, cache, folder):
        super().__init__()
        self.cache, self.folder, self.numbers = cache, folder, itertools.count()
        self.site = Site(cache.kube, cache.namespace, "nextjs", endpoints=0)

    def add(self, release):
        name, address = f"next-{len(self.site.listed)}", new_address("site")
        settings = {"SHELLAC_URL": f"http://{self.cache.pods[1].address}:8090"}
        self.enter_context(servers.nextjs(self.folder, address, release, settings))
        add_pod(self.site, name, address, release)
        for pod in self.cache.pods:
            wait_until(lambda pod=pod: address in pod.api("GET", "/v1/vcl").text, "the new endpoint", 60)


@pytest.fixture(scope="module")
def nextjs(cache, tmp_path_factory):
    with Deployment(cache, tmp_path_factory.mktemp("nextjs")) as running:
        (running.folder / "content").write_text("First headline")
        running.add("one")
        running.add("one")
        yield running


def browse(cache, release, headline):
    command = ["node", "browse.js", shutil.which("chromium"), cache.pods[0].address, release, headline]
    assert subprocess.check_output(command, cwd=nextjs_site(), env=with_node(), text=True) == ""


def routers_url(cache):
    """Next.js redirects to the URL whose hash fits the headers."""
    return cache.get("/news?_rsc", BROWSER | APP | {"RSC": "1"}).headers["Location"] or "/news?_rsc"


@pytest.mark.parametrize("way", ["path", "tag", "purge"])
def test_nextjs_revalidates_a_page_and_what_the_router_fetches(cache, nextjs, way):
    def show(text):
        assert_stored(cache, "/news", text, APP | {"Cookie": "_ga=1"})
        assert_stored(cache, routers_url(cache), text, APP | {"RSC": "1"})

    show((nextjs.folder / "content").read_text())
    assert_stored(cache, "/", "Home", APP)
    (nextjs.folder / "content").write_text(f"By {way}")
    if way == "purge":
        assert cache.invalidate("PURGE", "/news", APP).status == 200
    else:
        body = {"path": "/news"} if way == "path" else {"tag": "the news"}
        assert cache.get("/revalidate", APP, method="POST", body=body).status == 200
        # A route handler's revalidations go on after its response.
        wait_until(lambda: f"By {way}" in cache.get("/news", BROWSER | APP).text, "the revalidation")
    show(f"By {way}")
    assert all(each.hit for each in visit(cache, "/", APP))


def test_nextjs_shows_nobody_anothers_page(cache, nextjs):
    for _ in range(2):
        assert_shown(cache, "/me", "Hello alice", APP | {"Cookie": "_ga=1; login=alice"})
        assert_shown(cache, "/me", "Hello nobody", APP)


def test_nextjs_in_a_browser_before_and_after_a_release_under_load(cache, nextjs):
    browse(cache, "one", "Sent from release one")
    assert_shown(cache, "/news", "Sent from release one", APP)
    done, seen = threading.Event(), set()

    def load(pod):
        while not done.wait(0.05):
            for path in ("/", f"/me?{next(nextjs.numbers)}"):
                page = pod.get(path, BROWSER | APP)
                assets = set(re.findall(r'src="(/_next/static/[^"]+)"', page.text))
                assert page.status == 200 and assets
                assert [(url, status) for url in assets if (status := pod.get(url, BROWSER | APP).status) != 200] == []
                seen.update(assets)

    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(load, pod) for pod in cache.pods]
        try:
            wait_until(lambda: seen, "the load")
            before = set(seen)
            nextjs.add("two")
            nextjs.site.mark("next-0", ready=False, terminating=True, serving=True)
            wait_until(lambda: seen > before or any(each.done() for each in loads), "a page of the new release")
            assert_stored(cache, "/", "release one", APP)
            nextjs.site.mark("next-1", ready=False, terminating=True, serving=True)
            ended = time.monotonic()
            wait_until(lambda: all("release two" in each.text for each in visit(cache, "/", APP)), "the new pages")
            print(f"the new pages showed {time.monotonic() - ended:.1f} s after the rollout's end")
        finally:
            done.set()
    for each in loads:
        each.result()
    assert {pod.get(url, BROWSER | APP).status for url in before for pod in cache.pods} == {200}
    browse(cache, "two", "Sent from release two")


@pytest.fixture(scope="module")
def django(cache, addresses, tmp_path_factory):
    folder, guide = tmp_path_factory.mktemp("django"), guide_of("django", cache)
    (folder / "guide_settings.py").write_text(guide.block("python", "SHELLAC_URL"))
    (folder / "guide_views.py").write_text(guide.block("python", "def article"))
    with servers.django(folder, addresses["django"], {"PASSWORD": PASSWORD}):
        yield


def test_django(cache, django):
    editor, page = Editor(cache, BLOG | {"Origin": "https://blog.example.com"}), "/articles/1"
    token = editor.send("/form").text
    with_token = {"Cookie": f"csrftoken={editor.cookies['csrftoken']}"}
    assert (
        cache.get("/form?other-tab", BROWSER | BLOG | with_token).headers["Set-Cookie"].startswith(with_token["Cookie"])
    )
    assert len({each.text for each in visit(cache, "/form", BLOG)} | {token}) == 4
    assert_stored(
        cache, page, "First edition in de for AnonymousUser", BLOG | with_token | {"Accept-Language": "de-AT"}
    )
    assert all(
        each.hit and " de " in each.text for each in visit(cache, page, BLOG | {"Accept-Language": "fr,de;q=0.8"})
    )
    assert_stored(cache, page, " in en ", BLOG | {"Accept-Language": "de", "Cookie": "django_language=en"})

    assert editor.submit("/form", {"csrfmiddlewaretoken": token, "password": PASSWORD}).status == 200
    assert editor.submit("/form", {"csrfmiddlewaretoken": editor.send("/form").text, "text": "Second"}).status == 200
    for _ in ("before the page is stored", "and after"):
        assert {editor.send(page).text for _ in cache.pods} == {"Second in en for the-editor"}
        assert_stored(cache, page, "Second in en for AnonymousUser", BLOG)
    assert_shown(cache, page, "Second in de", BLOG | {"Accept-Language": "de"})


def test_mediawiki(cache, addresses, tmp_path):
    editor = Editor(cache, WIKI)

    def api(**fields):
        return json.loads(editor.submit("/api.php", {"format": "json", **fields}).text)

    def token(kind):
        return api(action="query", meta="tokens", type=kind)["query"]["tokens"][f"{kind}token"]

    pages = {"Main Page": "Main_Page", "C++ (a*)": "C%2B%2B_(a*)", "A*": "A*", "File:Über.png": "File:%C3%9Cber.png"}
    with servers.mediawiki(tmp_path, addresses["mediawiki"], guide_of("mediawiki", cache).block("php", "wgUseCdn")):
        login = api(action="login", lgname="The-editor", lgpassword=PASSWORD, lgtoken=token("login"))
        assert login["login"]["result"] == "Success"
        for title, path in pages.items():
            for text in ("First version", "Second version"):
                assert api(action="edit", title=title, text=text, token=token("csrf"))["edit"]["result"] == "Success"
                assert '"wgUserName":"The-editor"' in editor.send(f"/index.php/{path}").text
                assert_stored(cache, f"/index.php/{path}", text, WIKI | {"Cookie": "_ga=1; my_wikiUserName=The-editor"})
                assert_hidden(cache, f"/index.php/{path}", '"wgUserName":"The-editor"', WIKI)
        assert cache.pods[0].api("POST", "/v1/invalidate", {"all": True, "soft": True}).status == 200
    assert_shown(cache, "/index.php/Main_Page", "Second version", WIKI)
