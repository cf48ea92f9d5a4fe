"""However runs overlap, the cache ends up as if they had come one after another."""

import contextlib
import itertools
import json
import os
import random

import pytest
from _shellac.cluster import applier, lock, removal
from _shellac.cluster.connection import connect
from _shellac.cluster.deploy import play
from _shellac.cluster.deploy.images import Images
from _shellac.cluster.operations.rollback import roll_back
from _shellac.cluster.operations.running import RunningCache, find_cache
from _shellac.cluster.operations.running_spec import patched_resource
from _shellac.contracts.names import SUFFIXES
from _shellac.spec.documents import Document

from tests.support.manifests import IMAGES, deploy_directly, manifest, remove_directly, target_for
from tests.support.schedules import Run, Schedule

SEEDS = range(int(os.environ.get("SHELLAC_SCHEDULES", "12")))
# Each is in another object. The value 1 is the first deploy's, and 0 is for no Ingress.
FIELDS = {
    "service": lambda value: {"annotations": {"run": str(value)}},
    "pod": lambda value: {"labels": {"run": str(value)}},
    "ingress": lambda value: {"enabled": bool(value), "className": f"run-{value}"},
    "rules": lambda value: [{"ttl": f"{value}s"}],
}
FIRST = dict.fromkeys(FIELDS, 1)


def spec_of(values):
    return {"replicas": 0} | {name: FIELDS[name](value) for name, value in values.items()}


def deploying(namespace, values, is_patch=False):
    def work(api):
        def merge():
            return Document(patched_resource(find_cache(api, "web"), spec_of(values)))

        api.namespace = namespace
        target = target_for(merge().data if is_patch else manifest(namespace=namespace, **spec_of(values)))
        target.merge = merge if is_patch else None
        run = play.Play(api, Images(keeps_agent=True) if is_patch else IMAGES)
        run.apply(target)
        run.wait([target], 60)
        return target.failure

    return work


def removing(namespace):
    def work(api):
        removal.remove(api, target := target_for(manifest(namespace=namespace)), False, False, 60)
        return target.failure

    return work


def rolling_back(namespace):
    def work(api):
        api.namespace = namespace
        outcome = roll_back(find_cache(api, "web"), None)
        return outcome.message if outcome.failed else ""

    return work


def drawn(draw, namespace, number):
    """A run, and what it does to the values, which are None for no cache."""
    kind = draw.choices(["deploy", "patch", "rollback", "remove"], [3, 5, 1, 1])[0]
    values = {name: number if name != "ingress" else draw.choice([0, number]) for name in FIELDS}
    patch = dict([draw.choice(list(values.items()))])
    work, effect = {
        "deploy": (deploying(namespace, values), lambda _: values),
        "patch": (deploying(namespace, patch, is_patch=True), lambda before: before and before | patch),
        "rollback": (rolling_back(namespace), lambda before: before and before | {"rules": 1}),
        "remove": (removing(namespace), lambda _: None),
    }[kind]
    mishap = draw.choice([{}] * 6 + [{"killed_at": draw.randint(1, 9)}, {"stalls_at": draw.randint(1, 9)}])
    return Run(f"{kind} {patch if kind == 'patch' else number}", work, draw.uniform(0, 0.8), **mishap), effect


def observed(kube, namespace):
    kinds = SUFFIXES.keys() - {"HTTPRoute", "ServiceMonitor", "PrometheusRule"}
    found = {
        (kind, each["metadata"]["name"]): each
        for kind in kinds
        for each in kube.list(kind, namespace, "shellac.varnish/cache")
    }
    if not found:
        return None
    assert len(found.keys() - {("Ingress", "web")}) == 16, sorted(found)
    published, ingress = found["ConfigMap", "web-vcl"]["data"], found.get(("Ingress", "web"))
    return {
        "service": int(found["Service", "web-traffic"]["metadata"]["annotations"]["run"]),
        "pod": int(found["StatefulSet", "web"]["spec"]["template"]["metadata"]["labels"]["run"]),
        "ingress": int(ingress["spec"]["ingressClassName"].removeprefix("run-")) if ingress else 0,
        "rules": int(
            json.loads(published.get("candidate.json") or published["active.json"])["spec"]["rules"][0]["ttl"]
        ),
    }


def results_of_orders(effects):
    """A run that was killed, or overtaken after it had written, may or may not have had its effect."""
    optional = [run for run in effects if run.failure and run.writes]
    certain = [run for run in effects if not run.failure]
    for count in range(len(optional) + 1):
        for chosen in itertools.combinations(optional, count):
            for order in itertools.permutations([*certain, *chosen]):
                if not any(later.ended < earlier.began for earlier, later in itertools.combinations(order, 2)):
                    values = FIRST
                    for run in order:
                        values = effects[run](values)
                    yield values


@pytest.fixture
def first_deploy(kube, namespace):
    """With no pod to compile it the config is a candidate, so this makes it the one to go back to."""
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace, **spec_of(FIRST)))
    config = kube.get("ConfigMap", "web-vcl", namespace)["data"]["candidate.json"]
    kube.patch("ConfigMap", "web-vcl", namespace, {"data": {"active.json": config, "candidate.json": None}})
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace, **spec_of(FIRST)))


@pytest.fixture
def scheduled(kube, monkeypatch):
    def scheduled(seed):
        schedule = Schedule(kube.kubeconfig, random.Random(seed))
        for module in (applier, lock, play, removal):
            monkeypatch.setattr(module, "time", schedule)
        monkeypatch.setattr(applier, "random", random.Random(seed))
        # Python 3.11 has one lock for all instances, which a run would keep while it waits for its turn.
        monkeypatch.setattr(RunningCache.agents, "lock", contextlib.nullcontext(), raising=False)
        return schedule

    return scheduled


@pytest.mark.parametrize("seed", SEEDS)
def test_the_result_is_that_of_some_order_of_the_runs(kube, namespace, first_deploy, scheduled, seed):
    draw, schedule = random.Random(seed), scheduled(seed)
    effects = dict(drawn(draw, namespace, number) for number in range(2, 6))
    schedule.play(effects)
    story = [(run.name, run.began, run.ended, run.failure) for run in effects]
    expected = ("", "Killed", "overtaken", "has no cache", "no earlier VCL", "no recorded spec", "is missing")
    assert all(not run.failure or any(each in run.failure for each in expected[1:]) for run in effects), story
    if any(run.was_disturbed for run in effects):  # What it left half done is finished by whichever run comes next.
        schedule.play([mending := Run("mend", deploying(namespace, {}, is_patch=True))])
        if mending.failure:
            assert any(run.name.startswith("remove") and run.writes for run in effects), (story, mending.failure)
            assert not remove_directly(kube.kubeconfig, manifest(namespace=namespace)).failure
            assert observed(kube, namespace) is None
            return
    assert observed(kube, namespace) in list(results_of_orders(effects)), story


@pytest.mark.parametrize("seed", range(2))
def test_patches_of_different_fields_all_hold(kube, namespace, first_deploy, scheduled, seed):
    runs = [Run(name, deploying(namespace, {name: 7}, is_patch=True)) for name in FIELDS]
    scheduled(seed).play(runs)
    assert [run.failure for run in runs] == [""] * len(FIELDS)
    assert observed(kube, namespace) == dict.fromkeys(FIELDS, 7)


@pytest.mark.parametrize("later", ["deploy", "rollback", "remove"])
def test_a_deploy_that_waits_says_that_it_was_overtaken_and_undoes_nothing(kube, namespace, first_deploy, later):
    works = {"deploy": deploying(namespace, FIRST), "rollback": rolling_back(namespace), "remove": removing(namespace)}
    with connect(kubeconfig=str(kube.kubeconfig)) as api:
        run, target = play.Play(api, IMAGES), target_for(manifest(namespace=namespace, **spec_of(FIRST | {"rules": 2})))
        run.apply(target)
        assert not works[later](api)
        run.wait([target], 60)
        assert "overtaken" in target.failure
        run.apply(target)
    assert observed(kube, namespace) == (None if later == "remove" else FIRST)
