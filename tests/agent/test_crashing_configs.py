"""A pod whose varnishd crashes with a new config returns to the one before by itself."""

import os
import signal

import pytest

from tests.support.pods import PodCache
from tests.support.waiting import wait_until


def spec_for(site, crashes_at=None):
    snippets = {"header": "import vtc;", "vclRecv": f'if (req.url == "{crashes_at}") {{ vtc.panic("on purpose"); }}'}
    return {"backends": [site.backend()], "vcl": {"snippets": snippets} if crashes_at else {}}


@pytest.fixture
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, spec_for(site)) as running:
        yield running


def test_a_published_config_is_given_up_and_a_push_tries_it_again(cache, site):
    pod, good = cache.pods[0], cache.config(spec_for(site))
    bad = cache.update(spec_for(site, "/crash"))
    for crashes in (1, 2):
        with pytest.raises(OSError):
            pod.get("/crash")
        pod.wait_for(lambda status: status["vcl"]["hash"] == good["hash"] and status["vcl"]["error"], "the return")
        status = pod.status()
        assert (
            status["vcl"]["error"]["hash"] == bad["hash"] and "made varnishd crash" in status["vcl"]["error"]["cause"]
        )
        assert status["crashes"]["count"] == crashes and "panicked" in status["crashes"]["recentCause"]
        assert pod.get("/crash").status == 200
        assert pod.api("PUT", "/v1/config", bad).status == 200


def test_a_push_that_crashes_at_once_is_refused(cache, site):
    pod, good = cache.pods[0], cache.config(spec_for(site))
    answer = pod.api("PUT", "/v1/config", cache.config(spec_for(site, "/")))
    assert answer.status == 422 and "made varnishd crash" in answer.json()["cause"]
    pod.wait_for(lambda status: status["vcl"]["hash"] == good["hash"] and status["ready"], "the return")
    assert pod.get("/").status == 200


def test_a_thousand_rules_are_no_such_config(cache, site):
    rules = [{"match": {"pathPrefix": f"/old/{n}/"}, "redirect": {"path": f"/new/{n}"}} for n in range(1000)]
    answer = cache.pods[0].api("PUT", "/v1/config", cache.config(spec_for(site) | {"rules": rules}))
    assert answer.status == 200, answer.text
    assert cache.get("/old/999/").headers["Location"] == "/new/999"


def deploy_a_crashing_config(cache, site):
    """As a playbook leaves it that has ended before the first crash."""
    good = cache.config(spec_for(site))
    cache.update(spec_for(site, "/crash"))
    cache.publish("history.json", [good])
    return good


def crash(pod, good):
    with pytest.raises(OSError):
        pod.get("/crash")
    pod.wait_for(lambda status: status["vcl"]["hash"] == good["hash"] and status["vcl"]["error"], "the return")


def restart_agent(pod):
    restarts = pod.status()["agentRestarts"]
    os.kill(pod.child_of("agent"), signal.SIGKILL)
    pod.wait_for(lambda status: status["agentRestarts"] > restarts and status["ready"], "the next agent")


def test_the_next_agent_knows_the_config_before_and_the_one_to_blame(cache, site):
    pod, good = cache.pods[0], deploy_a_crashing_config(cache, site)
    restart_agent(pod)
    crash(pod, good)
    restart_agent(pod)
    assert pod.status()["vcl"]["hash"] == good["hash"]
    assert pod.get("/crash").status == 200


def crash_and_wait_for_the_record(cache, site):
    cache.kube.patch("ConfigMap", "web-fence", cache.namespace, {"metadata": {"annotations": None}})
    good, bad = deploy_a_crashing_config(cache, site), cache.config(spec_for(site, "/crash"))
    crash(cache.pods[0], good)
    wait_until(lambda: bad["hash"] in str(cache.kube.get("ConfigMap", "web-fence", cache.namespace)), "the record")
    return good, bad


def replace_pod(cache, name):
    cache.remove_pod(cache.pods[0], drain=False)
    return cache.add_pods(name)[0]


def test_a_new_pod_starts_with_the_config_before_until_the_other_is_pushed_again(cache, site):
    good, bad = crash_and_wait_for_the_record(cache, site)
    pod = replace_pod(cache, "web-1")
    vcl = pod.status()["vcl"]
    assert vcl["hash"] == good["hash"] and "made varnishd crash" in vcl["error"]["cause"]
    restart_agent(pod)
    assert pod.get("/crash").status == 200
    assert pod.api("PUT", "/v1/config", bad).status == 200
    assert replace_pod(cache, "web-2").status()["vcl"]["hash"] == bad["hash"]


def test_a_new_pod_takes_the_crashing_config_if_the_one_before_does_not_load(cache, site):
    crash_and_wait_for_the_record(cache, site)
    cache.publish("history.json", [cache.config(spec_for(site) | {"vcl": {"snippets": {"vclRecv": "call absent;"}}})])
    assert replace_pod(cache, "web-1").get("/").status == 200
