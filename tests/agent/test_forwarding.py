"""Invalidations reach a real cache in front, and another region."""

import itertools

import pytest
from _shellac.cluster.operations.invalidation import invalidate

from tests.support.history import ForwardedHistory
from tests.support.pods import PodCache, Reached
from tests.support.sites import Page
from tests.support.tiers import outer_and_region, owed, target, with_targets
from tests.support.waiting import wait_until

numbers = itertools.count()


@pytest.fixture(scope="module")
def spec(site):
    rules = [{"match": {"pathPrefix": "/"}, "ignoreQueryParameters": ["seen"]}]
    return {"backends": [site.backend()], "cluster": {"enabled": True}, "rules": rules}


@pytest.fixture(scope="module")
def tiers(kube, module_namespace, spec):
    with PodCache(kube, module_namespace, spec, pods=2) as inner, outer_and_region(inner, spec) as others:
        yield inner, *others


def changed(site, tiers, query="", tags="news"):
    """A page that all three caches hold, and that the origin has changed."""
    path = f"/changed/{next(numbers)}/a,b"
    site.pages[path] = Page("old", {"xkey": f"{tags} tag{path}".replace(",", "")})
    pods = [pod for cache in tiers for pod in cache.pods]
    wait_until(lambda: all([pod.get(path + query).hit for pod in pods]))  # noqa: C419
    site.pages[path] = Page("new")
    return path


def await_new(tiers, path):
    wait_until(lambda: all(cache.bodies(path) == {"new"} for cache in tiers), "the new page everywhere", 40)
    pods = [pod for cache in tiers for pod in cache.pods]
    wait_until(lambda: not any(each["backlog"] for pod in pods for each in pod.status().get("forwarding", ())))


@pytest.mark.parametrize(
    "request_for",
    [
        lambda path: ("PURGE", path),
        lambda path: ("PURGE", "/", {"X-Xkey-Softpurge": f"tag{path}".replace(",", "")}),
        lambda path: ("PURGE", "/", {"X-Xkey-Purge": f"tag{path}".replace(",", "")}),
        lambda path: ("BAN", "/", {"X-Ban-Expression": f"obj.http.x-url ~ ^{path}"}),
        lambda path: ("BAN", "/", {"X-Ban-Expression": f"obj.http.x-url == {path}"}),
    ],
    ids=["url", "soft", "tag", "ban", "ban that means less in front"],
)
def test_each_kind_goes_all_the_way_in_every_spelling(tiers, site, request_for):
    path = changed(site, tiers, "?seen=1")
    assert tiers[0].invalidate(*request_for(path)).status == 200
    await_new(tiers, f"{path}?seen=1")


def test_a_page_with_more_tags_than_fit_is_purged_by_its_last(tiers, site):
    path = changed(site, tiers, tags=" ".join(f"node:{number}" for number in range(2000)))
    kept = changed(site, tiers)
    assert tiers[0].invalidate("PURGE", "/", {"X-Xkey-Purge": "node:1999"}).status == 200
    await_new(tiers, path)
    assert tiers[1].bodies(kept) == {"old"}
    assert not any(cache.get(kept).headers["xkey"] for cache in tiers)


def test_purge_waits_for_each_target_and_explain_tells_of_it(tiers, site):
    inner, outer, _ = tiers
    url = f"http://www.example.com{(path := changed(site, tiers))}"

    def reached():
        return inner.pods[1].api("GET", f"/v1/explain?url={url}").json()["lastInvalidation"]["targets"]

    with outer.pods[0].frozen("agent"):
        outcome = invalidate(Reached(inner), urls=[url], wait=0.1)
        assert outcome.failed and "has not reached outer" in outcome.message
        wait_until(lambda: reached() == {"outer": False, "region": True})
        assert owed(inner.pods[1], "outer")["backlog"] == 1 and inner.pods[1].metric("vinyl_forward_lag_seconds") > 0
    outcome = invalidate(Reached(inner), urls=[url], wait=60)
    assert [(each["name"], each["ok"]) for each in outcome.facts["targets"]] == [("outer", True), ("region", True)]
    assert outer.bodies(path) == {"new"}


def test_after_a_207_the_targets_are_told_once_delivery_has_ended(tiers, site):
    inner, outer, _ = tiers
    sender, other = inner.pods
    path = changed(site, tiers)
    with inner.without_api(sender), sender.cut_off(other.address):
        assert sender.invalidate("PURGE", path).status == 207
        wait_until(lambda: sender.metric("vinyl_forward_lag_seconds", target="outer") > 1)
        assert other.get(path).text == "old" and outer.bodies(path) == {"old"}
    await_new(tiers, path)
    inner.settle()


def test_two_caches_that_forward_to_each_other_do_not_loop(tiers, site, spec):
    inner, _, region = tiers
    region.update(with_targets(spec, target("back", inner)))
    path, before = changed(site, tiers), region.pods[0].status()["invalidations"]["applied"]
    assert region.invalidate("PURGE", path).status == 200
    await_new(tiers, path)
    assert region.pods[0].status()["invalidations"]["applied"] - before <= 2
    region.update(spec)


def test_no_target_gives_an_old_page_once_it_was_reached_whatever_fails(tiers, site):
    inner, outer, region = tiers
    with ForwardedHistory(inner, site, outer, region) as history:
        history.go_on(60)
        history.harm = "an inner pod is cut off"
        with inner.pods[1].cut_off(inner.pods[0].address):
            history.go_on(12)
        history.harm = "the outer cache cannot be reached, and an agent that owes it is killed"
        with outer.pods[0].cut_off(*(pod.address for pod in inner.pods)):
            wait_until(lambda: owed(inner.pods[0], "outer")["backlog"] >= 10)
            inner.pods[0].kill("agent")
        inner.pods[0].start("agent")
        history.go_on(60)
        history.harm = "an agent of the region restarts"
        region.pods[0].kill("agent")
        region.pods[0].start("agent")
        history.go_on(60)
    assert history.stale == [] and history.reads["hit"] > 50
    for cache in tiers:
        cache.settle()


def test_what_was_owed_when_every_pod_was_lost_is_made_up_for(tiers, site, kube):
    inner, outer, _ = tiers
    path = changed(site, tiers)
    with outer.pods[0].cut_off(*(pod.address for pod in inner.pods)):
        assert inner.invalidate("PURGE", path).status == 200
        marks = lambda: kube.get("ConfigMap", "web-owed", inner.namespace).get("data") or {}  # noqa: E731
        wait_until(lambda: any(key.startswith("outer_") for key in marks()))
        for pod in list(inner.pods):
            inner.remove_pod(pod, drain=False)
    inner.add_pods("web-0")
    await_new(tiers, path)
    wait_until(lambda: "have gone" in owed(inner.pods[0], "outer")["lastWidened"])
