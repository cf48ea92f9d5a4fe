"""The decisions behind "the site stays up" that need no server."""

import pytest
from _shellac.spec.memory import capacity
from _shellac.spec.resource import check
from _shellac.vcl import RenderedVCL, explain_compile_error
from _shellac.vcl.limits import Limits
from _shellac.vcl.pools import Pool, Server
from _shellac.vcl.weaving import woven

from tests.support.cluster import cache_manifest


@pytest.mark.parametrize(
    ("code", "inside", "expected"),
    [
        (
            "if (a) { return (deliver); }",
            "vcl_backend_response",
            "if (a) { call shellac_end_response; return (deliver); }",
        ),
        (
            "return(\npass(1m));",
            "vcl_backend_response",
            "set beresp.uncacheable = true; call shellac_end_response; return(\npass(1m));",
        ),
        ("return (abandon);", "vcl_backend_error", "call shellac_fall_back; return (abandon);"),
        (
            "sub vcl_backend_fetch { return (fetch); }",
            "",
            "sub vcl_backend_fetch { call shellac_begin_fetch; return (fetch); }",
        ),
        ("return (deliver);", "vcl_deliver", None),
        ("return (retry);", "vcl_backend_response", None),
        ('set a = "return (deliver)"; # return (deliver)', "vcl_backend_response", None),
        ('set a = {"sub vcl_backend_error { req.restarts"}; return (deliver);', "vcl_hit", None),
        ("sub vcl_backend_error {} sub own { return (deliver); }", "", None),
    ],
)
def test_only_the_returns_that_end_a_fetch_get_a_call(code, inside, expected):
    assert woven(code, inside, has_stale=True) == (expected or code)


def capacity_for(**fields):
    backends = [{"name": "app", "serviceRef": {"name": "app"}}]
    return capacity(check(cache_manifest("web", "shop", {"backends": backends, **fields})).spec)


@pytest.mark.parametrize(
    ("fields", "threads"),
    [
        ({}, 2000),
        ({"resources": {"limits": {"memory": "256Mi"}}}, 2 * 122),
        ({"varnishParameters": {"thread_pools": 4, "thread_pool_max": 100}}, 400),
        ({"varnishArgs": ["-p", "thread_pool_min=5", "-p", "thread_pool_max=10"]}, 40),
    ],
)
@pytest.mark.parametrize("servers", [0, 1, 3, 200], ids="{} servers".format)
def test_the_fetches_that_are_allowed_fit_the_thread_pool(fields, threads, servers):
    """Each fetch holds two threads. With no servers, the VCL is the user's own."""
    pool = Pool("app", "app", tuple(Server(f"s{n}", f"s{n}", "10.0.0.1", n) for n in range(servers)), {})
    limits = Limits.of(capacity_for(**fields).threads, [pool] if servers else [])
    fetches = limits.in_all or servers * sum(limits.of_each_server["app"])
    assert threads / 4 < 2 * fetches < 2 * (fetches + limits.hops) < 0.9 * threads


@pytest.mark.parametrize(
    "output",
    [
        "Message from C-compiler:\ngcc: fatal error: Killed signal terminated program cc1\nRunning C-compiler failed",
        "Running VCC-compiler failed, signal 9\nVCL compilation failed",
    ],
)
def test_a_compiler_that_was_killed_is_no_mistake_in_the_vcl(output):
    error = explain_compile_error(RenderedVCL("", ()), output)
    assert (error.field, "memory" in error.cause) == ("spec.resources.limits.memory", True)
