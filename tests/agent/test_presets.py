"""Each preset turns on its application's way to purge. tests/vcl has what the presets do to requests."""

import pytest

from tests.support.pods import PodCache
from tests.support.sites import Page

# A tag of the origin's, and the request with which the application's client purges it.
PURGES = {
    "plone": ({"X-Ids-Involved": "#f00#"}, "PURGE", "/@@purgebyid/f00", {}),
    "magento": ({"X-Magento-Tags": "cat_p_1"}, "PURGE", "/", {"X-Magento-Tags-Pattern": "((^|,)cat_p_1(,|$))"}),
    "drupal": ({"Cache-Tags": "node:1"}, "BAN", "/", {"Cache-Tags": "node:1"}),
    "wordpress": ({}, "PURGE", "/tagged/.*", {"X-Purge-Method": "regex"}),
    "api": ({"Surrogate-Key": "/books/1"}, "PURGE", "/", {"Surrogate-Key": "/books/1"}),
}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, {"backends": [site.backend()], "cluster": {"enabled": True}}, 2) as running:
        yield running


@pytest.mark.parametrize("preset", PURGES)
def test_the_applications_own_purge_works(preset, cache, site):
    cache.update({"backends": [site.backend()], "cluster": {"enabled": True}, "preset": preset})
    cache.settle()
    tags, method, target, headers = PURGES[preset]
    site.pages[path := f"/tagged/{preset}"] = Page("old", tags)
    assert cache.bodies(path) == {"old"}
    site.pages[path] = Page("new", tags)
    assert cache.bodies(path) == {"old"}
    assert cache.invalidate(method, target, headers).status == 200
    assert cache.bodies(path) == {"new"}
