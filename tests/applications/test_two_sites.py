"""The manual's manifest for WordPress and Plone over TLS, and advice on the two without their presets."""

import itertools

import pytest
import yaml

from tests.support.certificates import Authority
from tests.support.guides import Guide
from tests.support.insight import advice_on
from tests.support.lab import new_address
from tests.support.pods import PodCache
from tests.support.sites import Page, Site
from tests.support.wire import send_securely

from .servers import plone, wordpress
from .visits import list_service

BLOG, INTRANET = "www.example.com", "intranet.example.com"
SPEC = yaml.safe_load(Guide("docs/how-to/recipes.md").yaml_block("kind: VinylCache"))["spec"]


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def cache(kube, module_namespace, authority, tmp_path_factory):
    addresses = {name: new_address("site") for name in ("wordpress", "plone")}
    for name, address in addresses.items():
        list_service(kube, module_namespace, name, address)
    external = {"type": "ExternalName", "externalName": "assets.example.net"}
    for body in (
        authority.secret("assets-authority"),
        authority.server_secret("site-certificate", BLOG, INTRANET, "example.com"),
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "assets"}, "spec": external},
    ):
        kube.apply(body, module_namespace)
    with (
        plone(tmp_path_factory.mktemp("plone"), addresses["plone"]) as await_plone,
        wordpress(tmp_path_factory.mktemp("wordpress"), addresses["wordpress"]),
        Site(kube, module_namespace, "outside", tls=authority.server_context("assets.example.net"), port=443) as assets,
    ):
        assets.pages["*"] = lambda seen: Page(f"from {seen.headers['Host']}")
        hosts = {"hosts": f"127.0.0.1 localhost\n{assets.servers['outside-0'].address} assets.example.net\n"}
        with PodCache(kube, module_namespace, SPEC, SPEC["replicas"], mounted=hosts) as pods:
            await_plone()
            yield pods


def test_one_manifest_with_no_vcl_does_it_all(cache, authority):
    def visit(host, target, headers=None):
        responses = [
            send_securely(pod.address, authority.client_context(), target, headers, host) for pod in cache.pods
        ]
        assert {each.headers["Strict-Transport-Security"] for each in responses} == {"max-age=31536000"}
        return responses

    for host, target, text in (
        (BLOG, "/hello-world/?utm_source=a", "Hello world"),
        (INTRANET, "/++resource++plone-logo.svg", "<svg"),
        (INTRANET, "/assets/a.css", "from assets.example.net"),
    ):
        responses = visit(host, target, {"Cookie": "_ga=1"})
        assert [text in each.text for each in responses] == [True] * 3, responses[0].text[:500]
        assert [each.headers["Cache-Status"] for each in responses[1:]] == ["Shellac; hit"] * 2
    assert all(f'href="https://{INTRANET}/' in each.text for each in visit(INTRANET, "/", {"Accept": "text/html"}))
    assert {each.headers["Location"] for each in visit("example.com", "/a?b")} == {f"https://{BLOG}/a?b"}
    statuses = [
        each.status for number in range(40) for each in visit(BLOG, f"/assets/{number}", {"Authorization": "a"})
    ]
    assert 85 < statuses.count(200) < 100 and statuses[-20:] == [429] * 20
    assert {each.status for each in visit(BLOG, "/hello-world/")} == {200}


def test_advice_on_the_applications_without_their_presets(cache):
    spec = {key: SPEC[key] for key in ("backends", "cluster", "tls")}
    spec["rules"] = [{"match": {"host": INTRANET}, "backend": "plone"}]
    cache.update(spec)
    pods = itertools.cycle(cache.pods)

    def traffic():
        for number in range(6):
            browser = {"Cookie": f"_ga=s3cret{number}", "X-Forwarded-Proto": "https", "Accept": "text/html"}
            next(pods).get(f"/sample-page/?fbclid=s3cret{number}", browser)
            next(pods).get("/", browser | {"Cookie": "wordpress_logged_in_a=s3cret"})
            next(pods).get("/Plone", browser | {"Host": INTRANET, "Cookie": "__ac=s3cret"})
            next(pods).get("/Plone", browser | {"Host": INTRANET})

    report = advice_on(cache, spec, traffic)
    found = {(each["cause"], each["subject"]) for each in report["findings"]}
    assert found >= {
        ("cookie", "_ga"),
        ("parameter", "fbclid"),
        ("session", "__ac"),
        ("session", "wordpress_logged_in_a"),
    }
    assert "s3cret" not in str(report) and "__ac" not in str(report["spec"])
    # WordPress gives no lifetime, and a rule for that is offered only with its caution.
    offered = [rule for each in report["findings"] for rule in (each["spec"] or {}).get("rules", ())]
    lifetimes = [rule for rule in offered if "defaultTtl" in rule]
    assert "defaultTtl" not in str(report["spec"])
    cache.update(spec | {"rules": spec["rules"] + report["spec"]["rules"] + lifetimes})
    headers = {"Cookie": "_ga=1", "X-Forwarded-Proto": "https"}
    statuses = [pod.get(f"/sample-page/?fbclid={pod.name}", headers).headers["Cache-Status"] for pod in cache.pods]
    assert statuses[1:] == ["Shellac; hit"] * 2
