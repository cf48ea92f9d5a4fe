"""Rules that loop, can never match or cannot work, and formats of the access log."""

import pytest
from _shellac.spec.resource import check

from tests.support.manifests import manifest


def to(path, new, **match):
    return {"match": {"path": path, **match}, "redirect": {"path": new}}


def by(regex, new):
    return {"match": {"pathRegex": regex}, "redirect": {"path": new}}


def under(prefix, action="redirect", **fields):
    return {"match": {"pathPrefix": prefix}, action: fields}


ID = {"name": "id", "value": "7"}
REFUSED = [
    ([by("^/same$", "/same")], "[0].redirect", "again and again"),
    ([to("/ü", "/%C3%BC?a")], "[0].redirect", "again and again"),
    (
        [to("/a", "/b"), to("/b", "/c", host="x.test"), to("/c", "/a")],
        "[1].redirect",
        "spec.rules[2] and spec.rules[0]",
    ),
    ([by("^/blog/(.*)", "/blog/new/$1")], "[0].redirect", "again and again"),
    ([under("/a", pathPrefix="/a/b")], "[0].redirect", "again and again"),
    ([under("/", scheme="https")], "[0].redirect", "again and again"),
    ([{"match": {"host": "*.x.test"}, "redirect": {"host": "www.x.test"}}], "[0].redirect", "again and again"),
    ([to("/a", "/a", query=ID)], "[0].redirect", "again and again"),
    ([to("/a", "/b"), to("/%61", "/c", query=ID)], "[1]", "since spec.rules[0] answers"),
    ([{"match": {"pathPrefix": "/a"}, "deny": 403}, by(r"^/ab/\d", "/c")], "[1]", "never reached"),
    ([by(r"^/b\.php\?id=7$", "/c")], "[0].match.pathRegex", "query: {name"),
    ([by(r"^/(a[?]b|c\?d)", "/c")], "[0].match.pathRegex", "query: {name"),
    ([by("^https://x.test/a", "/c")], "[0].match.pathRegex", "starts with /"),
    ([to("/a?b", "/c")], "[0].match.path", "query: {name"),
    ([to("/a#b", "/c")], "[0].match.path", "does not send"),
    ([to("/a", "/c", pathPrefix="/b")], "[0].match.path", "pathPrefix"),
    ([to("/a", "/c", query=[ID | {"regex": "7"}])], "[0].match.query", "not both"),
    ([to("/a/b", "/c") | {"unless": {"pathPrefix": "/a"}}], "[0].unless", "never apply"),
    ([to("/a", "/c/$1")], "[0].redirect.path", "no such group"),
    ([by(r"^/(?:a)[(]\((b)", "/c/$2")], "[0].redirect.path", "no such group"),
    ([by("^/(a)", r"/c/\1")], "[0].redirect.path", "$1 to $9"),
    ([under("/a/", "rewrite", pathPrefix="/b")], "[0].rewrite.pathPrefix", "must end with /"),
    ([under("/a/", "rewrite", path="/b/%2e./c")], "[0].rewrite.path", "no .."),
    ([under("/a/", "rewrite")], "[0].rewrite", "needs a path"),
]
ACCEPTED = [
    [to("/a", "/b"), to("/b", "/c")],
    [to("/a", "/b", host="x.test"), to("/b", "/a", host="y.test")],
    [to("/a", "/b", query=ID), to("/a", "/c")],
    [{"match": {"path": "/a", "query": ID}, "redirect": {"keepQuery": False}}],
    [to("/a", "/a?id=8", query=ID)],
    [to("/a", "/a", methods=["POST"])],
    [under("/a/", pathPrefix="/")],
    [{"redirect": {"host": "elsewhere.test"}}],
    [{"unless": {"host": "www.x.test"}, "redirect": {"host": "www.x.test"}}],
    [{"unless": {"scheme": "https"}, "redirect": {"scheme": "https"}}],
    [by("^/(?!new/)(.*)", "/new/$1")],
    [by("^(.*[^/])$", "/$1/")],
    [by(r"^/a(\?.*)?$", "/c"), by(r"^/b(\?|$)", "/c"), by(r"^/d\??[^?]$", "/c")],
    [by("^/(a+)+$", "/" + "a" * 100 + "!")],
]


@pytest.mark.parametrize(("rules", "field", "cause"), REFUSED)
def test_refused(rules, field, cause):
    (problem,) = check(manifest(rules=rules)).problems
    assert problem.field == f"spec.rules{field}" and cause in problem.cause


@pytest.mark.parametrize("rules", ACCEPTED)
def test_accepted(rules):
    assert check(manifest(rules=rules)).problems == []


def test_a_password_is_refused_where_it_would_guard_nothing():
    spec = {"rules": [{"basicAuth": {"secretRef": {"name": "a"}}}], "vcl": {"template": "vcl 4.1;"}}
    assert [problem.field for problem in check(manifest(**spec)).problems] == ["spec.rules[0].basicAuth"]


@pytest.mark.parametrize("sharded", [True, False])
def test_counting_hits_in_a_snippet_is_wrong_where_pods_share_pages(sharded):
    snippets = {"vclDeliver": 'if (obj.hits > 0) { set resp.http.X-Cache = "HIT"; }'}
    warnings = check(manifest(cluster={"enabled": sharded}, vcl={"snippets": snippets})).warnings
    assert any("Cache-Status" in warning.cause for warning in warnings) == sharded


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        *(("%h %Z", "%Z"), ("%>s", "%>"), ("100%", "%"), ("%{x}T", "%{x}T"), ("%{VSL:Req}x", "%{VSL:Req}x")),
        *(("%{Varnish:hit}x", "hit}x"), ("JSON", "write json"), ('{"url": %U}', "in quotes")),
        *(("json", None), ('{"s": %s, "u": "%{A}i", "t": %{VSL:Timestamp:Resp[2]}x}', None), ("%{%F %T}t", None)),
    ],
)
def test_formats_of_the_access_log(pattern, cause):
    problems = check(manifest(logging={"accessLog": {"format": pattern}})).problems
    assert [cause in problem.cause for problem in problems] == [True] if cause else not problems
