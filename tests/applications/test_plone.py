import base64
import itertools
from urllib.parse import quote

import pytest
import yaml

from tests.support.guides import Guide
from tests.support.lab import new_address
from tests.support.pods import partition
from tests.support.sites import PORT, Site
from tests.support.tiers import outer_and_region, owed
from tests.support.waiting import wait_until
from tests.support.wire import send

from .installed import PASSWORD
from .servers import plone
from .visits import EDITOR, ORIGIN, Editor, assert_hidden, assert_shown, assert_stored, cache_of, visit

JSON = {"Accept": "application/json"}
ADMIN = JSON | {
    "Authorization": "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode(),
    "Content-Type": "application/json",
}
numbers = itertools.count()


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    return Guide("docs/how-to/plone.md", tmp_path_factory.mktemp("plone"))


@pytest.fixture(scope="module")
def zope():
    return new_address("site")


@pytest.fixture(scope="module")
def cache(kube, module_namespace, guide, zope):
    with plone(guide.folder, zope) as await_start, cache_of(guide, kube, module_namespace, zope) as pods:
        await_start()
        guide.env |= {"PLONE": f"http://{zope}:{PORT}/Plone", "ADMIN": f"admin:{PASSWORD}"}
        guide.run("@registry")
        yield pods


class PloneEditor(Editor):
    def __init__(self, cache):
        super().__init__(cache)
        self._cache = cache
        assert "__ac_password" in (form := self.send("/login").text), form
        fields = {"__ac_name": EDITOR, "__ac_password": PASSWORD, "buttons.login": "Log in"}
        assert self.submit("/login", fields).status == 302 and "__ac" in self.cookies
        login = self.api("POST", "/++api++/@login", {"login": EDITOR, "password": PASSWORD})
        self.api_headers["Authorization"] = f"Bearer {login['token']}"
        self._marker = self.add("File", "marker", file=file("marker.txt", "none"))

    def add(self, kind, name, folder="", **fields):
        """Returns its path, which Plone spells in ASCII. Only file names and queries keep other letters."""
        added = self.api("POST", f"/++api++{folder}", {"@type": kind, "title": name, **fields})
        assert added["@id"] == f"{ORIGIN}{folder}/{added['id']}"
        return f"{folder}/{added['id']}"

    def publish(self, kind, name, folder="", **fields):
        path = self.add(kind, name, folder, **fields)
        self.change("POST", f"{path}/@workflow/publish")
        return path

    def change(self, method, path, body=None):
        self.api(method, f"/++api++{path}", body)
        self.wait_for_purges()

    def wait_for_purges(self):
        """Plone sends them in the background, in order. So they are through when a later one has arrived."""
        target, text = f"{self._marker}/@@download/file", f"marker {next(numbers)}."
        wait_until(lambda: all(each.hit for each in visit(self._cache, target)), "the marker to be stored", 20)
        self.api("PATCH", self._marker, {"file": file("marker.txt", text)})
        wait_until(lambda: all(each.text == text for each in visit(self._cache, target)), "Plone's purges", 20)


def file(name, text):
    data = base64.b64encode(text.encode()).decode()
    return {"filename": name, "data": data, "encoding": "base64", "content-type": "text/plain"}


@pytest.fixture(scope="module")
def editor(cache):
    return PloneEditor(cache)


@pytest.fixture(scope="module")
def page(editor):
    return editor.publish("Document", "page", description="a public page")


def test_publish_edit_and_retract(cache, editor):
    path = editor.add("Document", "日本語", description="初版")
    places = (path, f"{path}?from={quote('メール')}")
    for target in places:
        assert_hidden(cache, target, "初版")
    editor.change("POST", f"{path}/@workflow/publish")
    for target in places:
        assert_stored(cache, target, "初版")
    assert_stored(cache, f"/++api++{path}?expand=breadcrumbs", '"published"', JSON)
    editor.change("PATCH", path, {"description": "改訂版"})
    for target in places:
        assert_stored(cache, target, "改訂版")
    assert_stored(cache, f"/++api++{path}?expand=breadcrumbs", "改訂版".encode("unicode_escape").decode(), JSON)
    editor.change("POST", f"{path}/@workflow/retract")
    for target in places:
        assert_hidden(cache, target, "改訂版")
    assert [each.status for each in visit(cache, f"/++api++{path}?expand=breadcrumbs", JSON)] == [401] * 3


def test_no_visitor_gets_an_editors_page(cache, editor, page):
    for _ in ("before the page is stored", "and after"):
        assert all('id="edit-bar"' in editor.send(f"{page}?fresh").text for _ in cache.pods)
        assert_stored(cache, f"{page}?fresh", "a public page")
    private = editor.add("Document", "privé", description="a secret")
    for target in (private, f"/++api++{private}"):
        assert all("a secret" in editor.send(target).text for _ in cache.pods)
        assert_hidden(cache, target, "a secret")


def test_replace_a_file(cache, editor):
    path = editor.add("File", "größe.txt", file=file("資料.txt", "first version"))
    places = (path, f"{path}/@@download/file", f"{path}/@@download/file/{quote('資料.txt')}")
    for target in places:
        assert_stored(cache, target, "first version")
    editor.change("PATCH", path, {"file": file("新しい資料.txt", "second version")})
    for target in places:
        assert_stored(cache, target, "second version")


@pytest.mark.parametrize(
    ("prefix", "headers", "origin"),
    [
        ("", {}, ORIGIN),
        ("", {"X-Forwarded-Proto": "http"}, "http://www.example.com"),
        ("", {"Host": "other.example:8443"}, "https://other.example:8443"),
        ("", {"Host": "a/b?c"}, "https://localhost"),
        ("/++api++", {}, ORIGIN),
        ("/VirtualHostBase/https/rewritten.example:443/Plone/VirtualHostRoot", {}, "https://rewritten.example"),
    ],
)
def test_links_are_the_visitors(cache, page, prefix, headers, origin):
    assert_stored(cache, prefix + page, f'"{origin}{page}"', headers)


@pytest.mark.parametrize(
    "target",
    ["/VirtualHostBase/https/www.example.com/VirtualHostRoot/", "/%2e%2e/%2e%2e/VirtualHostRoot", "/?:method=../.."],
)
def test_zopes_root_is_not_reached(cache, zope, target):
    inside = "/VirtualHostBase/https/www.example.com/Plone/VirtualHostRoot"
    direct = send(zope, PORT, "GET", target if "VirtualHostBase" in target else inside + target)
    assert direct.status == 200 and "plone-overview" in direct.text
    assert {each.status for each in visit(cache, target)} == {404}


def test_json_and_html_do_not_take_each_others_place(cache, page):
    assert_shown(cache, f"{page}?mixed", "<html", {"Accept": "application/json, text/plain, */*"})
    assert_shown(cache, f"{page}?mixed", '"@id"', JSON)
    assert_shown(cache, f"{page}?mixed", "<html")
    for accept, kind in (("*/*", "application/json"), ("text/html", "text/html")):
        responses = visit(cache, "/missing", {"Accept": accept})
        assert {(each.status, each.headers.get_content_type()) for each in responses} == {(404, kind)}


def test_each_form_of_plones_purges_removes_the_page_by_itself(cache, page):
    uid = visit(cache, page, JSON)[0].json()["UID"]
    bases = (f"/VirtualHostBase/https/www.example.com{port}/Plone/VirtualHostRoot" for port in ("", ":443"))
    for target in (page, f"/Plone{page}", *(base + page for base in bases), f"/@@purgebyid/{uid}"):
        assert_stored(cache, page, "a public page")
        assert cache.invalidate("PURGE", target, {"Host": "web-invalidation:8090"}).status == 200
        assert not cache.pods[0].api("GET", f"/v1/explain?url={ORIGIN}{page}").json().get("object"), target
        assert not visit(cache, page)[0].hit, target


def test_plone_purges_with_virtual_hosting_on_and_for_an_editor_beside_the_cache(cache, editor, zope):
    path = editor.publish("Document", "ελληνικά", description="version 0")
    setting = "plone.cachepurging.interfaces.ICachePurgingSettings.virtualHosting"
    assert send(zope, PORT, "PATCH", "/Plone/@registry", ADMIN, {setting: True}).status == 204
    assert_stored(cache, path, "version 0")
    editor.change("PATCH", path, {"description": "version 1"})
    assert_stored(cache, path, "version 1")
    assert send(zope, PORT, "PATCH", f"/Plone{path}", ADMIN, {"description": "version 2"}).status == 204
    editor.wait_for_purges()
    assert_shown(cache, path, "version 2")


def test_the_advice_on_what_plone_does_not_purge(cache, editor, guide):
    folder = editor.publish("Folder", "Old title")
    inner = editor.publish("Document", "inner", folder, description="old summary")
    assert_shown(cache, folder, "old summary")
    editor.change("PATCH", inner, {"description": "new summary"})
    assert_shown(cache, folder, "new summary")

    assert_stored(cache, inner, "Old title")
    editor.change("PATCH", folder, {"title": "New title"})
    assert_shown(cache, inner, "Old title")
    guide.run("X-Ban-Expression")
    assert_shown(cache, inner, "New title")


def test_the_guides_check_shows_a_hit_and_explain_finds_it(cache, page, guide):
    guide.env["SITE"] = f"http://{cache.pods[0].address}:8080{page}"
    assert "Shellac; hit" in guide.run("$SITE")
    assert_stored(cache, page, "a public page")
    assert cache.pods[0].api("GET", f"/v1/explain?url={ORIGIN}{page}").json()["object"]["ttl"] > 3600


def test_only_zope_gets_rewritten_requests_beside_volto(kube, module_namespace, cache, page, guide):
    with Site(kube, module_namespace, "volto"):
        cache.update(yaml.safe_load(guide.yaml_block("volto"))["spec"] | {"cluster": {"enabled": True}})
        cache.settle()
        wait_until(lambda: cache.bodies("/from-volto") == {"/from-volto"}, "Volto's own path", 20)
        assert_stored(cache, f"/++api++{page}?volto", f'"{ORIGIN}{page}"', JSON)


def test_an_edit_shows_in_a_cache_in_front_and_in_a_second_region(cache, editor, guide):
    """The last of this file, since it takes a pod away."""
    with outer_and_region(cache, yaml.safe_load(guide.yaml_block("kind: VinylCache"))["spec"]) as (outer, region):
        path = editor.publish("Document", "far", description="version 0")

        def await_stored(text):
            def is_stored():
                return all(each.hit and text in each.text for each in (*visit(outer, path), *visit(region, path)))

            wait_until(is_stored, f"{text} in front and in the region")

        await_stored("version 0")
        editor.change("PATCH", path, {"description": "version 1"})
        await_stored("version 1")
        taker = cache.pods[1]
        with partition(outer.pods[0].run, [pod.address for pod in cache.pods], [8090]):
            editor.change("PATCH", path, {"description": "version 2"})
            cache.remove_pod(taker, drain=False)
            wait_until(lambda: owed(cache.pods[0], "outer")["lag"] > 60, "a minute's lag", interval=1)
            assert "version 1" in visit(outer, path)[0].text
        await_stored("version 2")
        assert sum(owed(pod, "outer")["widened"] for pod in cache.pods) == 0
