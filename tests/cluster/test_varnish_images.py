"""Images other than the default: Varnish 7.7 under its stock name, and the fork with no `varnish*` program."""

import json
import os
import subprocess
import tarfile

import pytest
from providers.images import VINYL_IMAGE

from tests.support.cluster import Cache, http
from tests.support.manifests import change_cache, counters_of
from tests.support.waiting import wait_until

only_built = pytest.mark.skipif(os.environ.get("SHELLAC_IMAGES") == "stock", reason="no registry has this image")


@pytest.mark.parametrize(
    ("name", "image", "version", "has_varnishd"),
    [
        ("seven", "varnish:7.7", "varnish-7.7.", True),
        pytest.param("fork", VINYL_IMAGE, "vinyl-cache-9.", False, marks=only_built),
    ],
)
def test_every_program_in_the_pod_is_found(kube, origin, tmp_path, name, image, version, has_varnishd):
    def shellac(*arguments):
        command = ["shellac", *arguments, "-n", cache.namespace, "--cache", name]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    def kubectl(verb, *arguments):
        return kube.kubectl(verb, "-n", cache.namespace, f"{name}-0", *arguments).stdout

    cache = Cache(kube, origin.namespace, name)
    access_log = {"enabled": True, "format": "%U %{Varnish:hitmiss}x"}
    spec = {"replicas": 1, "image": image, "backends": [origin.backend], "logging": {"accessLog": access_log}}
    change_cache(cache, spec, wait=90)
    assert bool(kubectl("exec", "--", "sh", "-c", "command -v varnishd varnishstat || true")) is has_varnishd

    url = f"{cache.traffic_url()}/page"
    wait_until(lambda: http("GET", url).ok and "/page hit" in kubectl("logs", "-c", "access-log"), "the access log", 30)
    wait_until(lambda: counters_of(cache)["MAIN.cache_hit"], "varnishstat's count of hits", 30)
    assert "/page" in kubectl("exec", "--", "cat", "/var/lib/varnish/recent")
    assert "/page" in shellac("varnishlog", "--recent")
    with tarfile.open(json.loads(shellac("bundle", str(tmp_path), "-o", "json"))["path"]) as archive:
        files = {each.name.partition("/")[2]: archive.extractfile(each).read().decode() for each in archive}
    assert "missing.txt" not in files, files["missing.txt"]
    assert "active" in files[f"{name}-0/vcl.list.txt"]
    assert version in kubectl("exec", "--", "sh", "-c", "/proc/1/exe -V 2>&1")
