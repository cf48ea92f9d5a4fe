"""The VCL stays one that a person can read, and its private headers stay private."""

import re
from collections import Counter

import pytest
from _shellac.contracts.topology import sample_topology
from _shellac.spec.config import build_config
from _shellac.spec.resource import check
from _shellac.vcl import render_vcl
from _shellac.vcl.quoting import without_comments

from tests.support.local_cache import LocalCache, fresh
from tests.support.manifests import manifest
from tests.support.sites import Page

README = {"cluster": {"enabled": True}, "preset": "plone"}
EVERYTHING = README | {
    "errorPage": "<p>",
    "trustedProxies": ["10.0.0.0/8"],
    "invalidation": {"onWrite": True, "whenCutOff": "staleIfError"},
    "rules": [{"rateLimit": {"requests": 1, "per": "1s"}, "compress": True, "responseHeaders": {"remove": ["A"]}}],
    "vcl": {"snippets": {"vclRecv": 'set req.url = "/";', "vclDeliver": "unset resp.http.B;"}},
}


def code_of(spec):
    config = build_config(check(manifest(**spec)))
    return without_comments(render_vcl(config, sample_topology("web", config["spec"]["backends"])).text)


@pytest.mark.parametrize("spec", [{}, README, EVERYTHING], ids=["nothing", "the README's", "everything"])
def test_each_of_varnishs_subroutines_stands_once_and_nothing_sleeps(spec):
    code = code_of(spec)
    assert set(Counter(re.findall(r"\bsub (vcl_\w+)", code)).values()) == {1}
    assert ".sleep(" not in code
    assert code.count("vsthrottle.") <= 6 + sum("rateLimit" in rule for rule in spec.get("rules", []))


def test_a_subroutine_of_varnishs_in_the_header_runs_after_shellacs_part(site):
    header = """
        sub vcl_recv { set req.http.Trail = "one"; }
        sub vcl_recv { set req.http.Trail = req.http.Trail + ", two"; return (hash); }
    """
    with LocalCache({"vcl": {"snippets": {"header": header}}}, site) as cache:
        assert [cache.get("/header").hit for _ in range(2)] == [False, True]
        assert cache.get("/header", method="PURGE").status == 403
    assert [seen.headers["Trail"] for seen in site.fetches("/header")] == ["one, two"]


def test_a_request_that_turns_into_a_pass_brings_the_origin_no_private_header(site):
    snippets = {"vclMiss": 'if (req.url ~ "^/late") { return (pass); }'}
    site.pages["*"] = Page("", {"Cache-Control": "private"})
    with LocalCache(README | {"vcl": {"snippets": snippets}}, site, pods=2) as cache:
        for path in (fresh("/late"), fresh()):
            for pod in cache.pods * 3:
                pod.get(f"{path}?utm_source=a", {"Cookie": "a=1; I18N_LANGUAGE=de"})
    assert len(site.requests) >= 12
    assert not [name for seen in site.requests for name in seen.headers if name.lower().startswith("shellac")]
