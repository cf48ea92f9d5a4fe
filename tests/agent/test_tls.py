"""Real HAProxy beside varnishd: HTTPS from clients, and to origins."""

import contextlib
import itertools
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509

from tests.support.certificates import Authority, secret
from tests.support.lab import new_address
from tests.support.pods import PodCache
from tests.support.sites import Page, Site
from tests.support.waiting import wait_until
from tests.support.wire import SecureConnection, exchange, send_securely

numbers = itertools.count()
TRUST = {"caSecretRef": {"name": "authority"}}


@pytest.fixture(scope="module")
def authority(kube, module_namespace, tmp_path_factory):
    authority = Authority(tmp_path_factory.mktemp("certificates"))
    kube.apply(authority.secret("authority"), module_namespace)
    kube.apply(authority.server_secret("own", "www.example.com"), module_namespace)
    return authority


@pytest.fixture(scope="module")
def origin(kube, module_namespace, authority):
    context = authority.server_context("origin.example", f"secure.{module_namespace}.svc")
    with Site(kube, module_namespace, "secure", tls=context) as running:
        running.names = []
        context.sni_callback = lambda _, name, __: running.names.append(name)
        running.pages["*"] = lambda seen: Page(seen.headers["Host"])
        yield running


@pytest.fixture(scope="module")
def spec(kube, module_namespace, site, origin):
    external = {"type": "ExternalName", "externalName": "origin.example"}
    kube.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "external"}, "spec": external}, module_namespace
    )
    backends = [
        site.backend(),
        origin.backend("service", tls=TRUST, probe={"interval": "0.5s"}),
        origin.backend("renamed", tls=TRUST, hostHeader="origin.example:443"),
        {"name": "external", "serviceRef": {"name": "external"}, "port": origin.port, "tls": TRUST},
        origin.backend("misnamed", tls=TRUST | {"serverName": "other.example"}),
        origin.backend("untrusted", tls={"enabled": True}),
        site.backend("plain", tls=TRUST),
    ]
    rules = [{"match": {"pathPrefix": f"/{each['name']}/"}, "backend": each["name"]} for each in backends]
    return {
        "backends": backends,
        "rules": rules,
        "tls": {"secretName": "own"},
        "drain": {"delay": "0s", "timeout": "60s"},
    }


@pytest.fixture(scope="module")
def cache(kube, module_namespace, spec, origin):
    hosts = {"hosts": f"127.0.0.1 localhost\n{origin.servers['secure-0'].address} origin.example\n"}
    with PodCache(kube, module_namespace, spec, mounted=hosts) as running:
        yield running


@pytest.mark.parametrize(
    ("backend", "host", "name"),
    [
        ("service", "www.example.com", "secure."),
        ("renamed", "origin.example:443", "origin.example"),
        ("external", "www.example.com", "origin.example"),
    ],
)
def test_an_https_origin_gets_its_host_and_its_name(cache, origin, backend, host, name):
    for method in ("GET", "POST", "PROPFIND"):
        assert cache.get(f"/{backend}/{next(numbers)}", method=method).text == host
    assert any(each.startswith(name) for each in origin.names)


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ("misnamed", "the certificate for other.example fails verification: Hostname mismatch"),
        ("untrusted", "fails verification: unable to get local issuer certificate"),
        ("plain", "the TLS handshake for site."),
    ],
)
def test_an_origin_that_fails_verification_gets_no_request_and_is_named(cache, origin, site, backend, words):
    assert cache.get(path := f"/{backend}/a").status == 503
    assert origin.fetches(path) == site.fetches(path) == []

    def problems(status):
        return {each["name"]: each["problem"] for each in status["backends"] if not each["ready"]}

    cache.pods[0].wait_for(lambda status: words in problems(status).get(backend, ""), "the cause")
    assert problems(cache.pods[0].status()).keys() <= {"misnamed", "untrusted", "plain"}


def test_a_new_endpoint_needs_no_reload_of_haproxy(cache, origin):
    reloads, added = cache.pods[0].log().count("HAProxy has a new"), origin.add()
    wait_until(lambda: cache.get(f"/renamed/{next(numbers)}").headers["X-Endpoint"] == added, "the new endpoint")
    assert cache.pods[0].log().count("HAProxy has a new") == reloads


def test_clients_get_http_2_and_the_origin_their_scheme_and_address(cache, site, authority):
    client, address = new_address("site"), cache.pods[0].address
    options = [
        "--http2",
        "--cacert",
        authority.file,
        "--interface",
        client,
        "--resolve",
        f"www.example.com:8443:{address}",
    ]
    options += [
        "--noproxy",
        "*",
        "-H",
        "X-Forwarded-Proto: http",
        "-H",
        f"Cookie: a={'x' * 20000}",
        "-w",
        " %{http_version}",
    ]
    assert subprocess.check_output(["curl", "-sS", *options, "https://www.example.com:8443/two"], text=True) == "/two 2"
    (seen,) = site.fetches("/two")
    assert (seen.headers["X-Forwarded-Proto"], seen.headers["X-Forwarded-For"]) == ("https", client)
    with contextlib.closing(SecureConnection(address, 8443, authority.client_context())) as connection:
        assert exchange(connection, "PURGE", "/two").status == 403


def certificate_of(cache, authority):
    with contextlib.closing(SecureConnection(cache.pods[0].address, 8443, authority.client_context())) as connection:
        connection.connect()
        return connection.sock.getpeercert()["serialNumber"]


def test_a_pod_with_two_addresses_serves_on_both(cache, authority):
    second = f"fd99::{cache.pods[0].address.replace('.', ':')}"
    assert send_securely(second, authority.client_context(), "/page").status == 200


def test_the_end_of_the_certificate_is_a_metric(cache):
    served = ssl.get_server_certificate((cache.pods[0].address, 8443))
    end = x509.load_pem_x509_certificate(served.encode()).not_valid_after_utc
    assert cache.pods[0].metric("vinyl_certificate_expiry_timestamp_seconds") == end.timestamp()


def test_a_renewal_drops_no_request_and_a_bad_one_changes_nothing(cache, authority):
    pod, context, statuses, is_over = cache.pods[0], authority.client_context(), [], False

    def keep_alive():
        with contextlib.closing(SecureConnection(pod.address, 8443, context)) as connection:
            while not is_over:
                statuses.append(exchange(connection, "POST", "/form", body=b"x").status)

    def reconnect():
        while not is_over:
            statuses.append(send_securely(pod.address, context, "/page").status)

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(each) for each in (keep_alive, reconnect)]
        try:
            for _ in range(2):
                old = certificate_of(cache, authority)
                cache.kube.apply(authority.server_secret("own", "www.example.com"), cache.namespace)
                wait_until(lambda old=old: certificate_of(cache, authority) != old, "the new certificate")
            good = certificate_of(cache, authority)
            mixed = {"tls.crt": authority.issue("www.example.com")[0], "tls.key": authority.issue("other")[1]}
            cache.kube.apply(secret("own", mixed), cache.namespace)
            pod.wait_for(lambda status: status["vcl"]["error"], "the refusal")
        finally:
            is_over = True
    assert [each.result() for each in clients] == [None, None] and set(statuses) == {200}
    error = pod.status()["vcl"]["error"]
    assert (error["field"], error["cause"]) == (
        "spec.tls.secretName",
        "the Secret own cannot be used: tls.key is not the key of tls.crt",
    )
    assert certificate_of(cache, authority) == good
    cache.kube.apply(authority.server_secret("own", "www.example.com"), cache.namespace)
    pod.wait_for(lambda status: not status["vcl"]["error"], "the mended Secret")
    assert (
        "PRIVATE KEY"
        not in pod.log() + pod.api("GET", "/v1/vcl").text + (pod.folder / "run/vinyl/cluster.json").read_text()
    )


def test_haproxy_comes_back_by_itself_and_a_drain_moves_its_clients_on(cache, authority):
    pod, context = cache.pods[0], authority.client_context()
    with pod.frozen("agent"):
        pod.kill("tls")
        pod.start("tls")
        wait_until(lambda: send_securely(pod.address, context, "/page").status == 200, "HAProxy", ignore=(OSError,))
    with ThreadPoolExecutor() as pool, contextlib.closing(SecureConnection(pod.address, 8443, context)) as connection:
        assert not exchange(connection, "GET", "/page").headers["Connection"]
        removal = pool.submit(cache.remove_pod, pod)
        wait_until(lambda: exchange(connection, "GET", "/page").headers["Connection"] == "close", "the last response")
    removal.result()
