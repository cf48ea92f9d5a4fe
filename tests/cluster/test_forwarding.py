"""Two tiers on the cluster, through the commands and the playbook."""

import subprocess
import tarfile

from tests.support.cluster import http
from tests.support.playbooks import run_playbook
from tests.support.waiting import wait_until

URL = "http://www.example.com/news"
RIGHT, WRONG = "the-outer-token", "an-outdated-token"


def test_a_purge_waits_for_the_outer_cache_and_the_tools_say_why(kube, module_namespace, origin, deploy, tmp_path):
    def set_token(name, token):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"token": token}}
        kube.apply(secret, module_namespace)

    def shellac(*arguments):
        command = ["shellac", *arguments, "-n", module_namespace, "-c", "web"]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        return done.returncode, done.stdout

    def page():
        return http("GET", f"{outer.traffic_url()}/news", headers={"Host": "www.example.com"}).text

    set_token("demanded", RIGHT)
    set_token("sent", WRONG)
    target = {"name": "edge", "shellac": {"url": "http://outer-invalidation:8090"}, "tokenSecretRef": {"name": "sent"}}
    deploy({"replicas": 2, "backends": [origin.backend], "invalidation": {"forward": [target]}})
    inner = {"name": "inner", "serviceRef": {"name": "web-traffic"}}
    outer = deploy({"backends": [inner], "invalidation": {"tokenSecretRef": {"name": "demanded"}}}, name="outer")
    origin.set_page("/news", "old")
    assert page() == "old"
    origin.set_page("/news", "new")

    status, said = shellac("purge", URL, "--wait", "--timeout", "1s")
    assert status == 1 and "It has not reached edge yet" in said and page() == "old"
    wait_until(lambda: "the last error: 401" in shellac("status")[1])
    assert "It has not yet reached edge." in shellac("explain", URL)[1]
    assert shellac("bundle", str(tmp_path / "bundle.tar.gz"))[0] == 0
    with tarfile.open(tmp_path / "bundle.tar.gz") as bundle:
        content = b"".join(bundle.extractfile(each).read() for each in bundle if each.isfile()).decode()
    assert "cannot forward to edge" in content and WRONG not in content

    set_token("sent", RIGHT)
    variables = f"shellac_namespace={module_namespace} shellac_name=web shellac_urls=/other"
    assert "It has reached edge." in run_playbook("shellac.varnish.invalidate", "-e", variables).output
    wait_until(lambda: "Forwarding to edge: up to date" in shellac("status")[1])
    assert page() == "new"
