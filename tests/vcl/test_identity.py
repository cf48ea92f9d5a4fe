"""A request that says who the visitor is never fills the cache. The origin marks every page as public."""

import re

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page
from tests.support.waiting import wait_until

SPIFFE = 'By=spiffe://td/ns/a/sa/web;Hash=1f;Subject="";URI=spiffe://td/ns/edge/sa/alice'
OF_PRODUCTS = """
X-API-Key Api-Key apikey X-Auth-Token Private-Token X-Forwarded-User X-Forwarded-Email X-Forwarded-Groups
X-Forwarded-Preferred-Username X-Auth-Request-User Cf-Access-Jwt-Assertion Cf-Access-Client-Id X-Amzn-Oidc-Data
X-Amzn-Mtls-Clientcert-Subject X-Amzn-Ava-User-Context X-Goog-IAP-JWT-Assertion X-Goog-Authenticated-User-Id
X-MS-CLIENT-PRINCIPAL-NAME X-ARR-ClientCert Ocp-Apim-Subscription-Key Remote-User Remote-Name REMOTE_USER
X-authentik-uid X-Pomerium-Claim-Sub X-Vouch-User Tailscale-User-Login Teleport-Jwt-Assertion OIDC_CLAIM_sub
X-WebAuth-Name X-Consumer-ID X-Credential-Identifier X-Endpoint-API-UserInfo Client-Cert ssl-client-subject-dn
X-SSL-Client-Serial X-Forwarded-Tls-Client-Cert-Info SM_UNIVERSALID iv-creds eppn Shib-Session-ID sec-username
sw-context-token DPoP Signature Proxy-Authorization X-Hasura-Role
"""
MADE_UP = "X-Acme-Login x_acme_session XAcmeUserId X-Acme-Secret X-Tenant X-Customer-No X-Client-Id X-Acme-SSO X-Org-Id"
OF_EVERY_REQUEST = {
    "a browser": """
        User-Agent Accept-Language Referer Sec-Fetch-User Sec-Fetch-Site Sec-CH-UA Sec-CH-UA-Platform Sec-GPC
        Sec-Purpose DNT Priority Upgrade-Insecure-Requests X-Requested-With X-Client-Data From Save-Data
        X-Original-User-Agent
    """,
    "a CDN": """
        True-Client-IP Fastly-Client-IP Fastly-Client Fastly-SSL Fastly-FF X-Amz-Cf-Id CF-Connecting-IP CF-Ray
        CF-IPCountry CDN-Loop CloudFront-Viewer-Address CloudFront-Viewer-JA3-Fingerprint X-Azure-Ref X-Azure-FDID
        X-Azure-ClientIP Akamai-Origin-Hop X-Real-IP X-Client-IP X-AppEngine-User-IP X-Remote-Addr X-SSL-Cipher
        X-SSL-Session-ID X-Forwarded-Authority X-Original-Forwarded-For X-Cache-Key
    """,
    "tracing": """
        X-Request-ID X-Correlation-ID traceparent tracestate baggage b3 X-B3-TraceId X-B3-Sampled X-Amzn-Trace-Id
        X-Cloud-Trace-Context uber-trace-id sentry-trace x-datadog-parent-id newrelic Request-Context
        x-ms-client-request-id
    """,
    "a mesh": """
        l5d-client-id l5d-dst-canonical x-envoy-attempt-count x-envoy-external-address x-envoy-peer-metadata-id
    """,
}
RULES = [
    {"match": {"pathPrefix": "/exempt"}, "ignoreIdentityHeaders": ["x-cdn-secret", "X-Forwarded-Client-Cert"]},
    {"match": {"pathPrefix": "/keyed"}, "varyByHeaders": ["X-Tenant"]},
    {"match": {"pathPrefix": "/signed"}, "requestHeaders": {"set": {"X-Origin-Token": "alice"}}},
    *({"match": {"host": f"{name}.test"}, "preset": name} for name in ("plone", "magento", "drupal", "wordpress")),
]


def careless(seen):
    return Page(re.search("alice|bob|$", str(seen.headers))[0] or "nobody", {"Cache-Control": "public, max-age=3600"})


@pytest.fixture(scope="module")
def cache(site):
    site.pages["*"] = careless
    with LocalCache({"cluster": {"enabled": True}, "esi": {"enabled": True}, "rules": RULES}, site, pods=2) as running:
        yield running


@pytest.mark.parametrize("name", [*OF_PRODUCTS.split(), *MADE_UP.split()])
def test_each_gets_their_own_page(cache, name):
    path = fresh()
    assert [cache.bodies(path, {name: user}) for user in ("alice", "bob")] == [{"alice"}, {"bob"}]
    assert cache.bodies(path) == {"nobody"}


@pytest.mark.parametrize("preset", ["plone", "magento", "drupal", "wordpress"])
def test_behind_single_sign_on_the_request_is_as_it_came(cache, site, preset):
    target = fresh() + "?utm_source=a"
    for user in ("alice", "bob"):
        headers = {
            "Host": f"{preset}.test",
            "Cookie": "_oauth2_proxy=1",
            "X-Forwarded-User": user,
            "X-Auth-Email": "a:b",
        }
        for pod in cache.pods:
            response = pod.get(target, headers)
            assert (response.text, response.headers["Cache-Status"]) == (user, "Shellac; fwd=bypass; detail=identity")
            assert headers.items() <= dict(site.fetches(target)[-1].headers).items()
    assert not [name for seen in site.fetches(target) for name in seen.headers if name.startswith("shellac")]


@pytest.mark.parametrize(
    "value",
    [
        'Hash=1f;Subject="CN=alice,O=Acme";URI=',
        'Hash=1f;Cert="alice"',
        'Subject="CN=alice";URI=spiffe://td/a',
        f'Hash=2e;Subject="CN=alice",{SPIFFE}',
        f"{SPIFFE},Hash=2e;DNS=alice.example.com",
    ],
)
def test_a_visitors_certificate(cache, value):
    path = fresh()
    assert [cache.bodies(path, each) for each in ({"X-Forwarded-Client-Cert": value}, None)] == [{"alice"}, {"nobody"}]


@pytest.mark.parametrize(
    "headers",
    [
        {"l5d-client-id": "alice.edge.serviceaccount.identity.linkerd.cluster.local"},
        {"X-Forwarded-Client-Cert": SPIFFE},
        {"X-Forwarded-Client-Cert": f"{SPIFFE},{SPIFFE}"},
        {"X-Forwarded-Client-Cert": SPIFFE.replace('""', '"O=SPIRE,C=US"')},
    ],
    ids=str,
)
def test_a_workloads_identity_is_removed_from_a_shared_fetch(cache, site, headers):
    assert cache.bodies(path := fresh(), headers) == {"nobody"}
    assert len(site.fetches(path)) == 1
    assert cache.get(path, headers, method="POST").text == "alice"


@pytest.mark.parametrize(
    "headers",
    [
        *(pytest.param(dict.fromkeys(names.split(), "1"), id=sender) for sender, names in OF_EVERY_REQUEST.items()),
        {"X-Forwarded-User": "", "X-Client-Cert-Present": "false", "SSL-Client-Verify": "NONE", "X-User": "(null)"},
        {"X-Note": "user: token"},
    ],
)
def test_what_every_request_has_fills_the_cache(cache, site, headers):
    cache.bodies(path := fresh(), headers)
    assert len(site.fetches(path)) == 1


def test_a_page_that_was_stored_for_everyone_is_a_hit(cache):
    cache.bodies(path := fresh())
    assert cache.bodies(path, {"X-API-Key": "alice"}) == {"nobody"}


def test_nor_does_it_refresh_a_stale_page(cache, site):
    path, age = fresh(), {"Cache-Control": "max-age=1001, stale-while-revalidate=3600", "Age": "1000"}
    site.pages[path] = Page("nobody", age)
    cache.bodies(path)
    site.pages[path] = careless
    for pod in cache.pods:
        wait_until(lambda pod=pod: pod.get(path, {"X-API-Key": "alice"}).text == "alice", "the page to expire", 20)
    assert cache.bodies(path) == {"nobody"}


def test_nor_store_a_fragment(cache, site):
    page, fragment = fresh(), fresh()
    site.pages[page] = Page(f'<p><esi:include src="{fragment}"/>', {"Surrogate-Control": 'content="ESI/1.0"'})
    assert [cache.bodies(page, each) for each in ({"X-API-Key": "alice"}, None)] == [{"<p>alice"}, {"<p>nobody"}]


@pytest.mark.parametrize(
    ("prefix", "headers"),
    [
        ("/exempt", {"X-CDN-Secret": "alice"}),
        ("/exempt", {"X-Forwarded-Client-Cert": 'Subject="CN=alice"'}),
        ("/keyed", {"X-Tenant": "alice"}),
        ("/signed", {}),
    ],
)
def test_a_rule_exempts_a_header_and_the_origin_gets_it(cache, site, prefix, headers):
    assert cache.bodies(path := fresh(prefix), headers) == {"alice"}
    assert len(site.fetches(path)) == 1
    for target, given in (
        (fresh(prefix), headers | {"X-API-Key": "bob"}),
        (fresh(), headers or {"X-Origin-Token": "a"}),
    ):
        assert "detail=identity" in cache.get(target, given).headers["Cache-Status"]


def test_a_client_cannot_hide_its_identity_or_smuggle_a_header(cache, site):
    path = fresh()
    cache.bodies(path, {"shellac-identity": "X-Forwarded-Host: evil", "X-API-Key": "alice"})
    assert cache.bodies(path) == {"nobody"}
    assert "evil" not in str([str(seen.headers) for seen in site.fetches(path)])
