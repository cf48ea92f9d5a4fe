"""A guide's cache in front of an application, as visitors and an editor see it through an ingress that ends TLS."""

import contextlib
import itertools
import json
from http.cookies import SimpleCookie
from urllib.parse import urlencode

import yaml

from tests.support.pods import PodCache
from tests.support.sites import PORT, Site, endpoint_slice
from tests.support.waiting import wait_until

ORIGIN = "https://www.example.com"
BROWSER = {"X-Forwarded-Proto": "https", "Accept": "text/html,*/*;q=0.8"}
EDITOR = "the-editor"


def list_service(kube, namespace, name, address, port=PORT):
    site = Site(kube, namespace, name, endpoints=0, port=port)
    kube.apply(endpoint_slice(name, [{"addresses": [address]}], [{"name": "http", "port": port}]), namespace)
    return site


@contextlib.contextmanager
def cache_of(guide, kube, namespace, address):
    """The guide's manifest, with its Service leading to `address`."""
    (guide.folder / "cache.yaml").write_text(manifest := guide.yaml_block("kind: VinylCache"))
    guide.run("shellac validate")
    spec = yaml.safe_load(manifest)["spec"]
    list_service(kube, namespace, spec["backends"][0]["serviceRef"]["name"], address)
    with PodCache(kube, namespace, spec, spec["replicas"]) as cache:
        guide.stand_ins["web-invalidation"] = cache.pods[1].address
        yield cache


def visit(cache, target, headers=None):
    """What each pod gives an anonymous visitor."""
    responses = [pod.get(target, BROWSER | (headers or {})) for pod in cache.pods]
    for response in responses:
        assert not any(mark in response.body for mark in (b'id="edit-bar"', b'id="wpadminbar"')), "an editor's page"
    return responses


def assert_shown(cache, target, text, headers=None):
    responses = visit(cache, target, headers)
    assert [(each.status, text in each.text) for each in responses] == [(200, True)] * 3, (
        f"{target} {responses[0].headers}"
    )


def assert_hidden(cache, target, text, headers=None):
    responses = visit(cache, target, headers)
    assert [(each.status < 500, text in each.text) for each in responses] == [(True, False)] * 3, target


def assert_stored(cache, target, text, headers=None):
    assert_shown(cache, target, text, headers)

    def hits():
        return all(each.hit and text in each.text for each in visit(cache, target, headers))

    wait_until(hits, f"a hit for {target} on every pod", 5)


class Editor:
    """A browser with cookies. Each request goes to the next pod."""

    def __init__(self, cache, headers=None):
        self._headers = BROWSER | (headers or {})
        self._pods, self.cookies, self.api_headers = itertools.cycle(cache.pods), {}, {}

    def send(self, target, method="GET", headers=None, body=None):
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        response = next(self._pods).get(target, self._headers | {"Cookie": cookie} | (headers or {}), method, body=body)
        for header in response.headers.get_all("Set-Cookie", ()):
            self.cookies |= {name: morsel.coded_value for name, morsel in SimpleCookie(header.split(";")[0]).items()}
        return response

    def submit(self, target, fields):
        return self.send(target, "POST", {"Content-Type": "application/x-www-form-urlencoded"}, urlencode(fields))

    def api(self, method, target, body=None):
        headers = {"Accept": "application/json", "Content-Type": "application/json"} | self.api_headers
        response = self.send(target, method, headers, json.dumps(body or {}))
        assert response.status < 300, response.text
        return response.json() if response.body else None
