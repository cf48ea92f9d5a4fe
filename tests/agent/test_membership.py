"""A pod that cannot tell which pods make up its cache has no lease, gives no 200, and says why."""

import contextlib
import hmac
import os
import signal
import socket

from _shellac.contracts import ports
from _shellac.contracts.agent_status import agent_problems
from _shellac.contracts.frames import encode

from tests.support.lab import GATEWAY
from tests.support.pods import PodCache
from tests.support.sites import Page, endpoint_slice
from tests.support.waiting import wait_until


def spec_for(site):
    return {"backends": [site.backend()], "cluster": {"enabled": True}, "drain": {"delay": "0s"}}


def changed(cache, site, path):
    site.pages[path] = Page("old")
    for _ in range(2):
        assert cache.bodies(path) == {"old"}
    site.pages[path] = Page("new")
    return path


def wait_for_doubt(pod, cause):
    pod.wait_for(lambda status: not status["caching"] and cause in str(agent_problems(status)), cause)


def lock_out(cache, pod):
    """The ServiceAccount is made anew, and then the token changes, which this pod cannot read any more."""
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": cache.account}}
    cache.kube.delete("ServiceAccount", cache.account, cache.namespace)
    cache.kube.apply(account, cache.namespace)

    def is_refused():
        """A watch that is open would last for another minute."""
        os.kill(pod.child_of("agent"), signal.SIGKILL)
        return wait_until(lambda: "cannot watch" in pod.log(), timeout=4)

    wait_until(is_refused)
    pod.wait_for(lambda status: status["vcl"]["hash"] and status["caching"], "a lease in spite of that")
    pod.token = cache.token
    cache.set_token("another token")


def test_with_no_service_no_pod_has_a_lease_until_it_is_back(kube, module_namespace, site):
    with PodCache(kube, module_namespace, spec_for(site), pods=3, name="unlisted") as cache:
        cache.is_listed = False
        cache.remove_pod(cache.pods[2], drain=False)
        cache.add_pods("unlisted-2", settle=False)
        for number, pod in enumerate(cache.pods):
            reply = pod.invalidate("PURGE", path := changed(cache, site, f"/unlisted/{number}"))
            assert reply.status != 200 or cache.bodies(path) == {"new"}
            wait_for_doubt(pod, "not an endpoint of the cache's headless Service")
            assert reply.status == 207 and "not an endpoint" in reply.json()["warning"]
        cache.is_listed = True
        cache.publish_pods()
        cache.settle()
        assert cache.invalidate("PURGE", path := changed(cache, site, "/listed")).status == 200
        assert cache.bodies(path) == {"new"}


def test_a_pod_that_is_locked_out_is_no_majority_once_the_others_have_left(kube, module_namespace, site):
    with PodCache(kube, module_namespace, spec_for(site), pods=3, name="left") as cache:
        old, *others = cache.pods
        lock_out(cache, old)
        path = changed(cache, site, "/left")
        for pod in others:
            cache.remove_pod(pod)
        new, _ = cache.add_pods("left-1", "left-2", settle=False)
        assert new.invalidate("PURGE", path).status == 200
        assert cache.bodies(path) == {"new"}
        assert old.invalidate("PURGE", path).status == 207
        wait_for_doubt(old, "the API server does not confirm")
        assert new.status()["caching"]


def test_a_lone_pod_that_is_locked_out_learns_of_a_new_one_from_its_call(kube, module_namespace, site):
    with PodCache(kube, module_namespace, spec_for(site), name="lone") as cache:
        (old,) = cache.pods
        lock_out(cache, old)
        path = changed(cache, site, "/lone")
        (new,) = cache.add_pods("lone-1", settle=False)
        assert new.invalidate("PURGE", path).status == 200
        assert cache.bodies(path) == {"new"}
        wait_for_doubt(old, "the API server does not confirm")

        cache.remove_pod(new, drain=False)
        old.kill("agent")
        old.start("agent")
        wait_for_doubt(old, "the API server does not confirm")
        old.kill("agent")
        token = kube.service_account_token(cache.account, module_namespace)
        (old.folder / "run/secrets/kubernetes.io/serviceaccount/token").write_text(token)
        old.start("agent")
        cache.settle()
        assert cache.bodies(path) == {"new"}


def test_a_copy_in_another_namespace_stays_apart(kube, module_namespace, namespace, site):
    address = site.servers["site-0"].address
    vcl = {"fullOverride": f'vcl 4.1; include "shellac.vcl"; backend site {{ .host = "{address}"; .port = "8000"; }}'}
    with (
        PodCache(kube, module_namespace, spec_for(site), pods=2) as original,
        PodCache(kube, namespace, {"vcl": vcl}, pods=0) as copy,
    ):
        copy.set_token(original.token)
        (restored,) = copy.add_pods("web-0")
        path = changed(original, site, "/original")

        def restore(**reference):
            endpoints = [
                {"addresses": [pod.address], "targetRef": {"kind": "Pod", "name": pod.name, **reference}}
                for pod in original.pods
            ]
            piece = endpoint_slice("web", endpoints, [{"name": "http", "port": 8080}])
            kube.apply(piece | {"metadata": piece["metadata"] | {"name": "restored"}}, namespace)

        restore()
        restored.wait_for(lambda status: len(status["peers"]) == 3, "the old list")
        restored.api("POST", "/v1/invalidate", {"all": True})
        assert original.bodies(path) == {"old"}
        assert original.invalidate("PURGE", "/other").json()["total"] == 2

        restore(namespace=module_namespace)
        copy.settle()
        wait_until(lambda: restored.api("POST", "/v1/invalidate", {"all": True}).json()["total"] == 1)
        assert original.bodies(path) == {"old"}


def test_a_caller_that_names_no_namespace_is_welcome_only_if_it_is_listed(kube, module_namespace, site):
    with PodCache(kube, module_namespace, spec_for(site), pods=2, name="hello") as cache:
        pod, other = cache.pods
        key = hmac.new(cache.token.encode(), b"mesh", "sha256").hexdigest()[:32]

        def is_welcome(caller, **fields):
            hello = {"type": "hello", "from": caller, "to": f"{pod.name}@{pod.address}", "key": key, **fields}
            with socket.create_connection((pod.address, ports.MESH), 30) as connection:
                connection.sendall(encode(hello))
                with contextlib.suppress(ConnectionResetError):
                    return bool(connection.recv(1))
            return False

        listed, unlisted = f"{other.name}@{other.address}", f"{other.name}@{GATEWAY}"
        assert (is_welcome(listed), is_welcome(unlisted)) == (True, False)
        assert is_welcome(unlisted, namespace=module_namespace) and not is_welcome(listed, namespace="restored")
