import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from providers.host import CHECKOUT

from tests.support.guides import Guide
from tests.support.lab import new_address

from .installed import PASSWORD
from .servers import wordpress
from .visits import EDITOR, ORIGIN, Editor, assert_hidden, assert_shown, assert_stored, cache_of, visit

POSTS = "/wp-json/wp/v2/posts"


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    return Guide("docs/how-to/wordpress.md", tmp_path_factory.mktemp("wordpress"))


def add_plugin(guide, name):
    (folder := guide.folder / "share/wordpress/wp-content/mu-plugins").mkdir(exist_ok=True)
    return Path(shutil.copy(CHECKOUT / f"examples/wordpress/shellac-{name.lower()}.php", folder))


@pytest.fixture(scope="module")
def cache(kube, module_namespace, guide):
    address = new_address("site")
    with wordpress(guide.folder, address), cache_of(guide, kube, module_namespace, address) as pods:
        config = guide.folder / "share/wordpress/wp-config.php"
        settings = guide.block("php", "define('SHELLAC_URL'")
        config.write_text(config.read_text().replace("// The guide's settings go here.", settings))
        add_plugin(guide, "URLs")
        yield pods
        assert "Shellac did not purge" not in (guide.folder / "php.log").read_text()


@pytest.fixture(scope="module")
def editor(cache):
    editor = Editor(cache)
    assert editor.send("/wp-login.php").status == 200
    assert editor.submit("/wp-login.php", {"log": EDITOR, "pwd": PASSWORD, "testcookie": 1}).status == 302
    editor.api_headers["X-WP-Nonce"] = editor.send("/wp-admin/admin-ajax.php?action=rest-nonce").text
    return editor


def publish(editor, title, content):
    post = editor.api("POST", POSTS, {"title": title, "content": content, "status": "publish"})
    assert post["link"].startswith(f"{ORIGIN}/")
    return f"{POSTS}/{post['id']}", post["link"].removeprefix(ORIGIN)


def test_publish_edit_and_retract(cache, editor):
    assert_stored(cache, "/", "Hello world")
    assert_hidden(cache, quote("/日本語/"), "初版")
    post, link = publish(editor, "日本語", "初版")
    assert link == quote("/日本語/").lower()
    places = (link, quote("/日本語/"), "/")
    for target in places:
        assert_stored(cache, target, "初版")
    editor.api("POST", post, {"content": "改訂版"})
    for target in places:
        assert_stored(cache, target, "改訂版")
    editor.api("POST", post, {"status": "draft"})
    for target in places:
        assert_hidden(cache, target, "改訂版")


def test_no_visitor_gets_an_editors_page(cache, editor):
    post, link = publish(editor, "Grüße", "öffentlich")
    for _ in ("before the page is stored", "and after"):
        assert all('id="wpadminbar"' in editor.send(link).text for _ in cache.pods)
        assert_stored(cache, link, "öffentlich")
    assert all(each.hit for each in visit(cache, link, {"Cookie": "wordpress_test_cookie=WP%20Cookie%20check"}))
    editor.api("POST", post, {"status": "private", "content": "geheim"})
    assert all("geheim" in editor.send(link).text for _ in cache.pods)
    assert [each.status for each in visit(cache, link)] == [404] * 3


def test_replace_a_file(cache, editor):
    def upload(text):
        part = 'Content-Disposition: form-data; name="file"; filename="資料.txt"\r\nContent-Type: text/plain'
        headers = editor.api_headers | {"Content-Type": "multipart/form-data; boundary=cut"}
        body = f"--cut\r\n{part}\r\n\r\n{text}\r\n--cut--\r\n".encode()
        response = editor.send("/wp-json/wp/v2/media", "POST", headers, body)
        assert response.status == 201, response.text
        return response.json()

    first = upload("first version")
    target = quote(first["source_url"].removeprefix(ORIGIN))
    assert target.endswith(quote("資料.txt"))
    assert_stored(cache, target, "first version")
    editor.api("DELETE", f"/wp-json/wp/v2/media/{first['id']}?force=true")
    assert_hidden(cache, target, "first version")
    assert upload("second version")["source_url"] == first["source_url"]
    assert_stored(cache, target, "second version")


def test_tags_purge_what_a_purge_by_url_misses(cache, editor, guide):
    post, link = publish(editor, "Новости", "version one")
    year = editor.api("GET", post)["date"][:4]
    places = (f"/{year}/", "/?s=version", "/feed/", f"{link}embed/", f"{link}?from=mail")
    for target in places:
        assert_stored(cache, target, "version one")
    editor.api("POST", post, {"content": "version two"})
    for target in places:
        assert_shown(cache, target, "version one")

    add_plugin(guide, "tags")
    guide.run("X-Ban-Expression")
    for target in places:
        assert_stored(cache, target, "version two")
    assert_stored(cache, "/hello-world/", "Example")
    editor.api("POST", post, {"status": "draft"})
    for target in places:
        assert_hidden(cache, target, "version two")
    assert all(each.hit for each in visit(cache, "/hello-world/"))
    editor.api("POST", "/wp-json/wp/v2/settings", {"title": "Renamed site"})
    assert_shown(cache, "/hello-world/", "Renamed site")

    # The tags alone retract a post, which is what users of Proxy Cache Purge rely on.
    add_plugin(guide, "URLs").unlink()
    try:
        post, link = publish(editor, "Черновик", "soon a draft")
        assert_stored(cache, link, "soon a draft")
        editor.api("POST", post, {"status": "draft"})
        assert_hidden(cache, link, "soon a draft")
    finally:
        add_plugin(guide, "URLs")


def test_the_guides_check_shows_a_hit(cache, guide):
    guide.env["SITE"] = f"http://{cache.pods[0].address}:8080/hello-world/"
    assert "Shellac; hit" in guide.run("$SITE")
