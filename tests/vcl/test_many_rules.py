"""What validates is served. These compile with gcc, as a pod does: its code needs far more stack than tcc's."""

import os

import pytest
from _shellac.spec.resource import MAX_SPEC_BYTES, check, spec_schema
from providers.local_varnish import chosen_version, programs_folder

from tests.support.cluster import cache_manifest
from tests.support.local_cache import LocalCache, fresh

FIELDS = spec_schema("VinylCache").fields
MOST = FIELDS["rules"].max_items


@pytest.fixture(autouse=True)
def _with_gcc(monkeypatch):
    monkeypatch.setenv("PATH", str(programs_folder(chosen_version())), prepend=os.pathsep)


def test_the_most_redirects(site):
    matches = [{"pathPrefix": f"/old/{n}/"} if n % 2 else {"path": f"/old/{n}/a"} for n in range(MOST)]
    rules = [{"match": match, "redirect": {"path": f"/new/{n}"}} for n, match in enumerate(matches)]
    with LocalCache({"rules": rules}, site) as cache:
        for n in range(MOST):
            assert cache.get(f"/old/{n}/a?b").headers["Location"] == f"/new/{n}?b"
        assert cache.get("/%6fld//777/").headers["Location"] == "/new/777"
        assert [cache.get("/old/").hit for _ in range(2)] == [False, True]


def test_the_most_rules_of_every_kind(site):
    def matches(n):
        return [
            ({"pathPrefix": f"/p{n}/"}, f"/p{n}/", {}),
            ({"host": f"*.h{n}.test"}, "/", {"Host": f"A.h{n}.test:80"}),
            ({"pathRegex": rf"(?i)/r{n}/\d+$"}, f"/a/R{n}/7", {}),
            ({"pathRegex": rf"^/(b{n})/\1"}, f"/b{n}/b{n}", {}),
            ({"header": {"name": "X-N", "regex": f"^{n}$"}}, "/", {"X-N": str(n)}),
        ][n // 23 % 5]

    actions = [
        *({"pass": True}, {"ttl": "1h"}, {"varyByHeaders": ["X-A"]}, {"varyByCookies": ["a"]}, {"deny": 403}),
        *({"ignoreQueryParameters": ["a"]}, {"rateLimit": {"requests": 9, "per": "1s"}}),
    ]
    rules = [
        {"match": matches(n)[0], **actions[n % 7], "responseHeaders": {"set": {"X-Rule": str(n)}}} for n in range(MOST)
    ]
    with LocalCache({"preset": "drupal", "rules": rules}, site) as cache:
        for n in range(MOST):
            response = cache.get(*matches(n)[1:])
            assert (response.status, response.headers["X-Rule"]) == (actions[n % 7].get("deny", 200), str(n))
        assert cache.get(fresh()).headers["X-Rule"] is None


def test_the_most_backends_and_the_largest_pages_and_snippet(site):
    names = [f"app{n}" for n in range(FIELDS["backends"].max_items)]
    line = 'if (req.url == "/never") { set req.http.X-A = req.url + "a" + req.http.Host; }\n'
    spec = {
        "backends": [site.backend(name) for name in names],
        "rules": [{"match": {"host": f"{name}.test"}, "backend": name} for name in names],
        "cluster": {"enabled": True},
        "errorPage": "e" * 65536,
        "vcl": {"snippets": {"vclRecv": line * (65536 // len(line))}},
    }
    with LocalCache(spec, site, pods=2) as cache:
        assert cache.bodies(path := fresh(), {"Host": f"{names[-1]}.test"}) == {path}


@pytest.mark.parametrize(
    ("rules", "field"),
    [([{"pass": True}] * (MOST + 1), "spec.rules"), ([{"match": {"pathPrefix": "/" * 400}}] * MOST, "spec")],
    ids=["too many", f"over {MAX_SPEC_BYTES} bytes"],
)
def test_more_is_refused(site, rules, field):
    checked = check(cache_manifest("web", "shop", {"backends": [site.backend()], "rules": rules}))
    assert [problem.field for problem in checked.problems] == [field]
