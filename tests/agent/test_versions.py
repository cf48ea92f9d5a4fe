"""What differs between the versions of Varnish, and must not show. SHELLAC_TEST_VARNISH chooses the one under test."""

import os
import shutil
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from _shellac.cluster.pods import Pod
from _shellac.contracts.version import VERSION
from _shellac.objects.command import access_log_command
from providers.local_varnish import chosen_version

from tests.support.pods import PodCache
from tests.support.released import released_python_path
from tests.support.sites import Page
from tests.support.waiting import wait_until

# The locks that Varnish's manual recommends. One is an alias, which newer versions refuse to lock.
BASE = {"varnishArgs": ["-r", "cc_command,vcc_allow_inline_c,default_keep", "-r", "vcc_feature"]}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, BASE | {"backends": [site.backend()]}, pods=2) as running:
        yield running


def test_the_pods_run_the_chosen_version_with_the_specs_locks(cache):
    assert f"-{chosen_version()}." in cache.pods[0].admin("banner")
    assert "protected" in cache.pods[0].admin("param.show", "default_keep")


@pytest.mark.parametrize("own_vcl", [True, False], ids=["own VCL", "generated"])
def test_methods_and_targets_are_treated_alike(cache, site, own_vcl):
    address = next(iter(site.servers.values())).address
    override = f'vcl 4.1; include "shellac.vcl"; backend site {{ .host = "{address}"; .port = "8000"; }}'
    cache.update(BASE | {"backends": [site.backend()], "vcl": {"fullOverride": override} if own_vcl else {}})

    for method in ("PROPFIND", "MKCOL", "REPORT", "QUERY", "POST"):
        site.pages[path := f"/dav/{own_vcl}/{method}"] = Page("listing", status=207)
        answers = [cache.get(path, method=method, body="<all/>") for _ in range(2)]
        assert [(answer.status, answer.text) for answer in answers] == [(207, "listing")] * 2
        assert [(seen.method, seen.body) for seen in site.fetches(path)] == [(method, b"<all/>")] * 2
    assert cache.get("/", method="PRI").status == 405

    assert cache.get("*", method="OPTIONS").status == 200
    assert [cache.get(target).status for target in ("admin", "*", "ftp://www.example.com/")] == [400] * 3
    assert cache.get("https://www.example.com/absolute").text == "/absolute"
    # VSV00018. A version with the fix makes the path "/", and the VCL refuses what one without it leaves.
    cache.get("http://www.example.com")
    assert {seen.path for seen in site.requests if not seen.path.startswith("/")} == {"*"}


def test_a_snippet_that_asks_for_a_lookup_gets_no_odd_url_either(cache, site):
    cache.update(BASE | {"backends": [site.backend()], "vcl": {"snippets": {"vclRecv": "return (hash);"}}})
    assert [cache.get(target).status for target in ("/fine", "odd")] == [200, 400]


def test_a_hop_leaves_no_transaction_header_behind(cache, site):
    for number in range(8):
        for pod in cache.pods:
            headers = pod.get(f"/hop/{number}").headers
            assert len(headers.get_all("X-Varnish", []) + headers.get_all("X-Vinyl", [])) == 1


def test_no_request_that_waited_for_a_purged_fetch_gets_its_page(cache, site):
    """From Varnish 8 on, each waiting request is handed the object, even after the first of them has dropped it."""
    cache.update(BASE | {"backends": [site.backend()], "cluster": {"enabled": False}})
    pod, waiting = cache.pods[0], 100
    site.pages["/awaited"] = Page("old", hold=(hold := threading.Event()))
    with ThreadPoolExecutor(1 + waiting) as pool:
        pool.submit(pod.get, "/awaited")
        wait_until(lambda: site.fetches("/awaited"))
        site.pages["/awaited"] = Page("new")
        assert pod.invalidate("PURGE", "/awaited").status == 200
        late = [pool.submit(pod.get, "/awaited") for _ in range(waiting)]
        wait_until(lambda: pod.requests_under_way() > waiting, "the requests to wait", 20)
        hold.set()
    assert Counter(each.result().text for each in late) == {"new": waiting}


@pytest.mark.parametrize("name", ["Varnish", "Vinyl"])
def test_the_access_log_takes_either_name_in_its_format(cache, name):
    pod = cache.pods[0]
    pod.start(name, access_log_command(f'%U "$HOME" %{{{name}:hitmiss}}x'))
    wait_until(lambda: pod.get("/logged") and '/logged "$HOME" hit' in pod.log(name), "a line in the log", 30)
    pod.kill(name)


def test_varnishd_stops_without_waiting_for_idle_threads(cache):
    """They would keep it for a minute, past the pod's grace period."""
    pod = cache.pods[1]
    pod.get("/before-the-stop")
    pod.processes["varnish"].terminate()
    assert pod.processes["varnish"].wait(30) == 0


@pytest.mark.parametrize(
    ("container", "said"), [("varnish", "needs Varnish 7.6 or later"), ("agent", "needs the agent of Shellac 99.0.0")]
)
def test_a_container_of_the_wrong_version_does_not_start_and_the_deploy_sees_why(cache, container, said):
    """An old Varnish is told by the parameters that it lists."""
    pod, name = cache.pods[1], f"wrong-{container}"
    command = [word.replace(VERSION, "99.0.0") for word in cache.containers[container]["command"]]
    old = pod.folder / "old/varnishd"
    old.parent.mkdir(exist_ok=True)
    old.write_text(f"#!/bin/sh\n{shutil.which('varnishd')} -x parameter | grep -v backend_wait\n")
    old.chmod(0o755)
    pod.start(name, ["env", f"PATH={old.parent}:{os.environ['PATH']}", *command])
    ended = {"exitCode": pod.processes[name].wait(30), "message": pod.log(name)}
    pod.kill(name)
    assert said in ended["message"]
    status = {"containerStatuses": [{"name": container, "state": {"terminated": ended}}]}
    assert Pod({"spec": {"containers": []}, "status": status}).refuses_to_start


def test_a_pod_of_the_last_release_shares_purges_and_leaves_a_newer_config_alone(cache, site):
    new, old = cache.pods
    old.kill("agent")
    old.kill("varnish")
    old.start("varnish")
    program = [sys.executable, "-c", "import sys, shellac.cli; sys.exit(shellac.cli.main())"]
    old.start("agent", ["env", f"PYTHONPATH={released_python_path()}", *program, "agent", "--cache", cache.name])
    before = cache.update(BASE | {"backends": [site.backend()]})
    cache.settle()

    newer = cache.config(BASE | {"backends": [site.backend()], "varnishParameters": {"default_ttl": 77}})
    assert newer["format"] == 3
    for key in ("candidate.json", "active.json"):
        cache.publish(key, newer)
        new.wait_for(lambda status: status["vcl"]["hash"] == newer["hash"], "the newer config")
        for pod in cache.pods:
            site.pages[path := f"/mixed/{key}/{pod.name}"] = Page("old")
            wait_until(lambda path=path: all([each.get(path).hit for each in cache.pods]))  # noqa: C419
            site.pages[path] = Page("new")
            assert pod.invalidate("PURGE", path).status == 200
            assert cache.bodies(path) == {"new"}
        assert "a published config is ignored" in old.log("agent")
        assert (old.api("GET", "/v1/status").json()["vcl"]["hash"], old.passes_probe()) == (before["hash"], True)
