"""varnishd stays within its memory limit by its own LRU, whatever is asked for."""

import contextlib
import http.client
import os
import re
import subprocess
import tempfile
from dataclasses import replace

import pytest
from _shellac.contracts import ports
from _shellac.contracts.capacity import COMPILER_VARIABLE
from _shellac.objects import PodSettings
from _shellac.objects.pod import pod_template
from _shellac.spec.resource import check
from _shellac.vcl import RenderedVCL, explain_compile_error
from providers.local_varnish import chosen_version, programs_folder

from tests.support.cluster import cache_manifest
from tests.support.local_cache import LocalCache, local_origin
from tests.support.sites import Page
from tests.support.waiting import wait_until
from tests.support.wire import exchange

MIB = 2**20
STORAGE = 2 * MIB
SPEC = {"resources": {"limits": {"memory": "256Mi"}}, "storage": [{"name": "main", "type": "malloc", "size": STORAGE}]}
UNKNOWN_LENGTH = {"Content-Length": None, "Connection": "close"}


def tagged(count, **headers):
    return lambda seen: Page("x" * 12_000, {"xkey": " ".join(f"{seen.path}:{n}" for n in range(count)), **headers})


# How many pages, their URL's length, and the page. Left to itself, the index of each flood would outgrow the storage.
FLOODS = {
    "tiny": (1200, 0, Page("x")),
    "tiny, of unknown length": (1200, 0, Page("x", UNKNOWN_LENGTH)),
    "long URLs": (150, 20_000, Page("x")),
    "100 tags": (200, 0, tagged(100, **UNKNOWN_LENGTH)),
    "800 tags": (120, 0, tagged(800)),
    "5,000 tags": (30, 0, tagged(5000)),
    "private, with 800 tags": (50, 0, tagged(800, **{"Cache-Control": "private"})),
}


def counters(pod):
    output = subprocess.check_output(["varnishstat", "-1", "-n", pod.folder / "work"], text=True)
    return {name: int(value) for name, value in re.findall(r"^(\S+)\s+(\d+)", output, re.MULTILINE)}


@pytest.mark.parametrize(("count", "url_length", "page"), FLOODS.values(), ids=FLOODS)
def test_the_index_stays_in_proportion_to_the_storage(count, url_length, page):
    with local_origin() as site, LocalCache(SPEC, site) as cache:
        site.pages["*"] = page
        (pod,) = cache.pods
        with contextlib.closing(http.client.HTTPConnection(pod.address, ports.TRAFFIC, timeout=30)) as connection:
            for number in range(count):
                response = exchange(connection, "GET", f"/{number}" + "x" * url_length)
                assert response.status == 200 and "shellac-weight" not in response.headers
        seen = counters(pod)
        index = seen["XKEY.g_bytes"] + 500 * seen["MAIN.n_objecthead"]
        assert index < 0.6 * STORAGE + 20 * seen["SMA.shellac_tagged.g_bytes"]
        assert seen["MAIN.n_lru_nuked"] > 0 or "private" in response.headers["Cache-Control"]


def test_pages_with_many_tags_are_stored_in_a_full_cache_too(site):
    spec = SPEC | {"storage": [{"name": "main", "type": "malloc", "size": "32Mi"}]}
    site.pages["*"] = Page("x" * 200_000)
    with LocalCache(spec, site) as cache:
        for number in range(200):
            cache.get(f"/{number}")
        site.pages["*"] = lambda seen: replace(tagged(400, **UNKNOWN_LENGTH)(seen), body="x" * 100_000)
        assert [cache.get(f"/tagged/{number % 30}").hit for number in range(60)] == [False] * 30 + [True] * 30


def test_a_page_is_padded_only_by_what_it_lacks(site):
    site.pages["*"] = tagged(50)
    with LocalCache(SPEC, site) as cache:
        assert [cache.get("/page").hit for _ in range(2)] == [False, True]
        assert 50 * 320 < counters(cache.pods[0])["SMA.main.g_bytes"] < 50 * 320 + 6000


def test_a_file_is_full_before_its_index_has_taken_the_memory(site):
    """The storage in memory leaves about 10 MiB for that index."""
    site.pages["*"] = Page("x")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # A pod's /tmp is reserved.
        spec = SPEC | {
            "storage": [
                {"name": "main", "type": "malloc", "size": "64Mi"},
                {"name": "disk", "type": "file", "path": f"{folder}/objects", "size": 256 * MIB},
            ],
            "pod": {"volumes": [{"name": "a", "emptyDir": {}}], "volumeMounts": [{"name": "a", "mountPath": folder}]},
            "vcl": {"snippets": {"vclBackendResponse": "set beresp.storage = storage.disk;"}},
            "varnishParameters": {"vsl_space": "32M"},
        }
        with LocalCache(spec, site) as cache:
            assert [cache.get(f"/{number % 50}").hit for number in range(100)] == [False] * 50 + [True] * 50
            objects_that_fit = 256 * MIB / (counters(cache.pods[0])["SMF.disk.g_bytes"] / 50)
    assert 4 * MIB < objects_that_fit * 1500 < 12 * MIB


def test_the_hash_lets_go_of_what_is_evicted():
    """The default one would keep an entry for each of these for a minute or more."""
    with local_origin() as site, LocalCache(SPEC, site) as cache:
        site.pages["*"] = Page("x" * 100_000)
        for number in range(200):
            cache.get(f"/{number}")
        wait_until(lambda: counters(cache.pods[0])["MAIN.n_objecthead"] < 100, "the entries to go", 30)


REDIRECTS = [{"match": {"pathPrefix": f"/{n}/"}, "redirect": {"path": f"/to/{n}"}} for n in range(1000)]
SNIPPET = "".join(f'if (req.url ~ "^/{n}") {{ set req.url += "a"; }}\n' for n in range(900))


@pytest.mark.parametrize(
    "large", [{"rules": REDIRECTS}, {"vcl": {"snippets": {"vclRecv": SNIPPET}}}], ids=["rules", "a snippet"]
)
def test_a_config_too_large_for_the_compiler_is_refused_with_a_limit_that_will_do(large, site, monkeypatch):
    monkeypatch.setenv("PATH", str(programs_folder(chosen_version())), prepend=os.pathsep)  # with gcc

    def started(limit, fields):
        spec = {"backends": [site.backend()], "resources": {"limits": {"memory": limit}}}
        pod = pod_template(check(cache_manifest("web", "shop", spec)), PodSettings("agent"))["spec"]
        (variable,) = (each for each in pod["containers"][0]["env"] if each["name"] == COMPILER_VARIABLE)
        monkeypatch.setenv(COMPILER_VARIABLE, variable["value"])
        return LocalCache(spec | fields, site)

    with started("192Mi", {"preset": "magento", "cluster": {"enabled": True}}) as cache:
        cache.get("/kept")
        with pytest.raises(AssertionError) as refusal:
            cache.update(large)
        refused = RenderedVCL((cache.pods[0].folder / "cache.vcl").read_text(), ())
        error = explain_compile_error(refused, str(refusal.value))
        assert error.field == "spec.resources.limits.memory" and cache.get("/kept").hit
    with started(error.cause.split()[-1], large) as cache:
        assert cache.get("/kept").status == 200
