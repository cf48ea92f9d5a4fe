"""TLS in real pods: a cache that serves HTTPS is the origin of another."""

import contextlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from tests.support.certificates import Authority
from tests.support.cluster import http
from tests.support.visitor import PAUSE, visitor
from tests.support.waiting import wait_until
from tests.support.wire import SecureConnection, exchange


def test_tls_is_added_to_running_caches_and_survives_a_restart_and_a_renewal(kube, origin, deploy, tmp_path):
    authority, namespace = Authority(tmp_path), origin.namespace
    kube.apply(authority.secret("authority"), namespace)
    kube.apply(authority.server_secret("own", "www.example.com"), namespace)
    drain = {"drain": {"delay": "3s"}}
    secure = {"replicas": 2, "backends": [origin.backend], "tls": {"secretName": "own"}} | drain
    backend = {
        "name": "app",
        "serviceRef": {"name": "secure-traffic"},
        "port": "https",
        "hostHeader": "www.example.com",
    }
    backend["tls"] = {"caSecretRef": {"name": "authority"}}
    with ThreadPoolExecutor() as pool:
        inner, outer = pool.map(
            lambda each: deploy(each[1], name=each[0]),
            {"secure": secure, "web": {"backends": [origin.backend]} | drain}.items(),
        )
    address = urlsplit(inner.service_url("secure-traffic", 8443)).hostname

    def shellac(*words):
        return subprocess.run(["shellac", *words, "-n", namespace], stdout=subprocess.PIPE, text=True, check=False)

    with visitor(outer.traffic_url()):
        deploy({"backends": [backend]} | drain)
    seen = http("GET", f"{outer.traffic_url()}/echo").json()
    assert (seen["host"], seen["x-forwarded-proto"]) == ("www.example.com", "https")

    statuses = []
    with (
        ThreadPoolExecutor() as pool,
        contextlib.closing(SecureConnection(address, 8443, authority.client_context())) as connection,
    ):
        restart = pool.submit(shellac, "restart", "-c", "secure")
        wait_until(
            lambda: statuses.append(exchange(connection, "GET", "/page").status) or restart.done(),
            "the restart",
            240,
            PAUSE,
        )
    assert (restart.result().returncode, set(statuses)) == (0, {200})

    kube.apply(authority.server_secret("own", "other.example.com"), namespace)
    deploy({"backends": [backend | {"tls": backend["tls"] | {"serverName": "wrong.example.com"}}]} | drain, check=False)

    def is_named():
        problems = json.loads(shellac("status", "-c", "web", "-o", "json").stdout)["caches"][0]["problems"]
        return "the certificate for wrong.example.com fails verification" in str(problems)

    wait_until(is_named, interval=1)
    deploy({"backends": [backend | {"tls": backend["tls"] | {"serverName": "other.example.com"}}]} | drain)
    assert http("GET", f"{outer.traffic_url()}/echo/renewed").status_code == 200

    refused = deploy(secure | {"tls": {"secretName": "missing"}}, name="secure", check=False).run
    assert refused.returncode and "the Secret missing does not exist" in refused.output
    assert http("GET", f"{outer.traffic_url()}/echo/still").status_code == 200
