"""Mistakes in rules and in TLS, and what a feature costs a spec that does not use it."""

import pytest
import yaml
from _shellac.contracts.topology import sample_topology
from _shellac.objects import PodSettings, render_objects
from _shellac.spec.config import build_config
from _shellac.spec.config_format import stored
from _shellac.spec.resource import check
from _shellac.vcl import render_vcl

from tests.support.cluster import cache_manifest

APP = "{name: app, serviceRef: {name: site}"


def checked(text):
    return check(cache_manifest("web", "default", yaml.safe_load(f"backends: [{APP}}}]") | yaml.safe_load(text)))


@pytest.mark.parametrize(
    ("text", "field", "words"),
    [
        ("rules: [{deny: 200}]", "rules[0].deny", "at least 400"),
        ("rules: [{match: {statuses: [404]}, deny: 403}]", "rules[0].deny", "before match.statuses"),
        ("rules: [{match: {host: a}, deny: 403, redirect: {host: b}}]", "rules[0].redirect", "with deny"),
        ("rules: [{ttl: 1m, defaultTtl: 1m}]", "rules[0].defaultTtl", "with ttl"),
        ("rules: [{unless: {}, pass: true}]", "rules[0].unless", "needs a condition"),
        ("rules: [{redirect: {}}]", "rules[0].redirect", "needs a scheme"),
        ("rules: [{redirect: {scheme: https}}]", "rules[0].redirect", "its own target"),
        ("rules: [{redirect: {host: a, status: 304}}]", "rules[0].redirect.status", "one of 301"),
        ("rules: [{redirect: {host: 'https://a'}}]", "rules[0].redirect.host", "no scheme"),
        ("rules: [{redirect: {pathPrefix: /a}}]", "rules[0].redirect.pathPrefix", "needs match.pathPrefix"),
        ("rules: [{requestHeaders: {set: {Host: a}}}]", "rules[0].requestHeaders", "hostHeader"),
        ("rules: [{requestHeaders: {set: {shellac-do: a}}}]", "rules[0].requestHeaders", "sets itself"),
        ('rules: [{responseHeaders: {set: {A: "a\\nb"}}}]', "rules[0].responseHeaders.set.A", "line break"),
        ("rules: [{responseHeaders: {remove: ['a;b']}}]", "rules[0].responseHeaders.remove[0]", "a header's name"),
        ("rules: [{varyByHeaders: [cookie]}]", "rules[0].varyByHeaders", "varyByCookies"),
        ("rules: [{rateLimit: {requests: 1}}]", "rules[0].rateLimit.per", "required"),
        ("rules: [{rateLimit: {requests: 1, per: 0s}}]", "rules[0].rateLimit.per", "between"),
        ("rules: [{preset: drupal, plone: {site: a}}]", "rules[0].plone", "preset: plone"),
        ("trustedProxies: [ingress]", "trustedProxies[0]", "not an address"),
        ("tls: {secretName: a, port: 8080}", "tls.port", "in use"),
        ("tls: {secretName: a, nodePort: 30443}", "tls.nodePort", "service.type"),
        ("{tls: {secretName: a}, proxyProtocol: {enabled: true, port: 6088}}", "proxyProtocol.port", "in use"),
        ("{tls: {secretName: a}, pod: {sidecars: [{name: tls, image: a}]}}", "pod.sidecars[0].name", "named tls"),
        (f"{{backends: [{APP}, tls: {{}}}}], vcl: {{template: x}}}}", "backends[0].tls", "generated VCL"),
    ],
)
def test_a_mistake_is_refused(text, field, words):
    (problem,) = checked(text).problems
    assert problem.field == f"spec.{field}" and words in problem.cause


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (f"backends: [{APP}, port: 443}}]", "backends[0].port"),
        ("{ingress: {enabled: true}, rules: [{rateLimit: {requests: 1, per: 1s}}]}", "rules[0]"),
        ("rules: [{varyByCookies: [PHPSESSID]}]", "rules[0].varyByCookies"),
        ("tls: {image: a}", "tls"),
    ],
)
def test_a_likely_mistake_gets_a_warning(text, field):
    assert f"spec.{field}" in [warning.field for warning in checked(text).warnings]


@pytest.mark.parametrize(
    ("text", "trace"),
    [
        ("rules: [{rateLimit: {requests: 1, per: 1s}}]", "shellac-limits"),
        ("rules: [{compress: true}]", "do_gzip = "),
        ("rules: [{varyByHeaders: [A]}]", 'get("shellac.variant'),
        ("rules: [{match: {pathPrefix: /a}, pass: true}]", "plain_path"),
        ("rules: [{responseHeaders: {remove: [A]}}]", "shellac_change_response"),
        ("trustedProxies: [10.0.0.0/8]", "shellac_find_client"),
        (f"backends: [{APP}, hostHeader: a}}]", "shellac_set_host"),
        (f"backends: [{APP}, tls: {{}}}}]", "preamble"),
    ],
)
def test_a_feature_is_in_the_vcl_only_of_a_spec_that_uses_it(text, trace):
    def vcl(cache):
        return render_vcl(build_config(cache), sample_topology("web", cache.spec["backends"])).text

    assert trace in vcl(checked(text)) and trace not in vcl(checked("rules: [{ttl: 1m}]"))
    assert build_config(checked(text))["format"] == (1 if trace == "plain_path" else 2)


def test_haproxy_is_there_only_for_tls_and_its_key_is_out_of_vcls_reach():
    def objects(text):
        return {
            (each["kind"], each["metadata"]["name"]): each for each in render_objects(checked(text), PodSettings("a"))
        }

    def containers(text):
        return {
            each["name"]: each for each in objects(text)["StatefulSet", "web"]["spec"]["template"]["spec"]["containers"]
        }

    assert "tls" not in containers(f"backends: [{APP}, tls: {{enabled: false}}}}]")
    text = "service: {type: NodePort}\n"
    text += "tls: {secretName: a, port: 443, nodePort: 30443, image: own, resources: {limits: {cpu: 1}}}"
    found = containers(text)
    assert (found["tls"]["image"], found["tls"]["resources"]) == ("own", {"limits": {"cpu": "1"}})
    assert "shellac-tls" not in str(found["varnish"]["volumeMounts"])
    https = objects(text)["Service", "web-traffic"]["spec"]["ports"][1]
    assert (https["port"], https["nodePort"]) == (443, 30443)
    assert stored(build_config(checked(text)))["spec"]["tls"] == {"secretName": "a"}
