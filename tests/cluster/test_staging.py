"""Example 7, with a thousand redirects from a spreadsheet."""

import json
import subprocess

import yaml
from providers.host import CHECKOUT

from tests.support.cluster import Origin, http
from tests.support.waiting import wait_until

EXAMPLE = CHECKOUT / "examples/07-staging"


def test_a_staging_site_with_no_snippet(kube, module_namespace, deploy, tmp_path):
    site, bucket = (Origin(kube, module_namespace, name) for name in ("site", "bucket"))
    login = {"username": "reviewer", "password": "not-for-the-public"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "staging-login"}, "stringData": login}
    kube.apply(secret, module_namespace)
    rows = "".join(f"/archive/{number}-an-old-title.html,/pages/{number},\n" for number in range(996))
    (table := tmp_path / "redirects.csv").write_text((EXAMPLE / "redirects.csv").read_text() + rows)
    spec = yaml.safe_load((EXAMPLE / "cache.yaml").read_text())["spec"]
    deploy(spec)
    spec["rules"] += yaml.safe_load(subprocess.check_output(["shellac", "convert", table]))["rules"]
    cache = deploy(spec, "--diff")

    for address in cache.addresses():

        def get(path, auth=tuple(login.values()), address=address):  # noqa: B008
            return http("GET", f"http://{address}:8080{path}", headers={"Host": "www.example.com"}, auth=auth)

        assert [get("/page").status_code, get("/page", None).status_code, get("/media/a").status_code] == [
            200,
            401,
            200,
        ]
        assert get("/archive/995-an-old-title.html").headers["Location"] == "/pages/995"
        assert get("/b.php?id=7").headers["Location"] == "/seven"
    assert (site.fetches()["/page"], bucket.fetches()["/prod/media/a"]) == (1, 1)

    def logs():
        pods = (f"web-{number}" for number in range(3))
        return "".join(kube.kubectl("logs", "-n", cache.namespace, pod, "-c", "access-log").stdout for pod in pods)

    wait_until(lambda: len(logs().splitlines()) == 15, "a line for each request")
    assert {json.loads(line)["reason"] for line in logs().splitlines()} == {"", "uri-miss", "denied", "redirect"}
    shown = logs() + cache.run.output + json.dumps(kube.list("ConfigMap", cache.namespace))
    assert not [text for text in (*login.values(), "cmV2aWV3ZXI6") if text in shown]
