"""The fields of cloud-vinyl 1.x that shape a cache's objects and status."""

import pytest
from _shellac.objects import PodSettings, render_objects
from _shellac.spec.config import build_config
from _shellac.spec.resource import check
from _shellac.spec.varnish_versions import runtime_of

from tests.support.manifests import manifest
from tests.support.observed import cache

OWN_PODS = {"labelSelector": {"matchLabels": {"shellac.varnish/cache": "web"}}}
TRACING = {"enabled": True, "otlp": {"endpoint": "collector.monitoring:4317"}}


def objects(kind, **spec):
    return [each for each in render_objects(cache(**spec), PodSettings("agent", "mirror/v:9")) if each["kind"] == kind]


def pod(**spec):
    return objects("StatefulSet", **spec)[0]["spec"]["template"]["spec"]


def test_both_versions_give_the_same_cache():
    old = check(manifest() | {"apiVersion": "vinyl.bluedynamics.eu/v1alpha1"})
    assert (old, old.warnings) == (check(manifest() | {"apiVersion": "vinyl.bluedynamics.eu/v1"}), [])
    assert check(manifest() | {"apiVersion": "vinyl.bluedynamics.eu/v2"}).problems


@pytest.mark.parametrize(
    ("spec", "image", "flavor", "version"),
    [
        ({"flavor": "varnish"}, "mirror/v:9", "varnish", ""),
        ({"version": "9.1.0"}, "docker.io/library/varnish:9.1.0", "varnish", "9.1.0"),
        ({"flavor": "vinyl"}, "ghcr.io/bluedynamics/vinyl-cache:9.1.0", "vinyl", "9.1.0"),
        ({"flavor": "vinyl", "version": "9.0.1"}, "ghcr.io/bluedynamics/vinyl-cache:9.0.1", "vinyl", "9.0.1"),
        ({"flavor": "vinyl", "version": "9.1.0", "image": "own:1"}, "own:1", "vinyl", "9.1.0"),
        ({"flavor": "vinyl", "image": "varnish:9.0-alpine"}, "varnish:9.0-alpine", "varnish", "9.0"),
    ],
)
def test_flavor_and_version_choose_the_image(spec, image, flavor, version):
    assert pod(**spec)["containers"][0]["image"] == image
    assert runtime_of(image, spec) == {"flavor": flavor, "version": version, "daemon": image}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"version": "7.1.0"}, "spec.version: docker.io/library/varnish:7.1.0 is Varnish 7.1"),
        ({"version": "latest"}, "spec.version: 'latest' must be a release such as 9.1.0"),
        ({"storage": [{"name": "disk", "type": "file"}]}, "spec.storage[0].size: is required"),
        ({"pod": {"podAntiAffinity": {}, "affinity": {"podAntiAffinity": {}}}}, "cannot be combined"),
        ({"tracing": {"enabled": True}}, "spec.tracing.otlp.endpoint: is required"),
        ({"tracing": {"otlp": {"endpoint": "http://c:4318"}}}, "must be HOST:PORT, with no scheme"),
        ({"tracing": TRACING, "vcl": {"fullOverride": "vcl 4.1;"}}, 'needs `include "shellac.vcl";`'),
        ({"tracing": TRACING, "pod": {"sidecars": [{"name": "tracer"}]}}, "another container named tracer"),
    ],
)
def test_what_is_refused(spec, message):
    assert message in "\n".join(map(str, check(manifest(**spec)).problems))


def test_a_file_with_no_path_gets_a_volume_and_room_on_the_node():
    made = pod(storage=[{"name": name, "type": "file", "size": "1Gi"} for name in ("a", "b")])
    varnish = made["containers"][0]
    mounts = {each["mountPath"]: each["name"] for each in varnish["volumeMounts"]}
    for name in ("a", "b"):
        assert f"{name}=file,/var/lib/vinyl-storage/{name}/objects,{2**30}" in varnish["command"]
        assert {"name": mounts[f"/var/lib/vinyl-storage/{name}"], "emptyDir": {}} in made["volumes"]
    assert varnish["resources"] == {"requests": {"ephemeral-storage": str(2**31)}}


def test_pod_anti_affinity():
    preferred = pod(pod={"podAntiAffinity": {"weight": 7}, "affinity": {"nodeAffinity": {"a": "b"}}})["affinity"]
    term = {"weight": 7, "podAffinityTerm": {"topologyKey": "kubernetes.io/hostname", **OWN_PODS}}
    apart = {"preferredDuringSchedulingIgnoredDuringExecution": [term]}
    assert preferred == {"nodeAffinity": {"a": "b"}, "podAntiAffinity": apart}
    required = pod(pod={"podAntiAffinity": {"type": "required", "topologyKey": "rack"}})["affinity"]["podAntiAffinity"]
    assert required == {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "rack", **OWN_PODS}]}
    assert pod(pod={"podAntiAffinity": {"type": "none"}}).keys().isdisjoint({"affinity", "topologySpreadConstraints"})


def test_the_hosts_of_purge_are_the_sites():
    config = build_config(cache(invalidation={"hosts": ["a.example"], "purge": {"hosts": ["b.example"]}}))
    assert config["spec"]["invalidation"]["hosts"] == ["a.example", "b.example"]


def test_the_alert_on_the_hit_ratio():
    given = {"enabled": True, "lowHitRatio": {"threshold": 0.5, "for": "1d"}}
    alert = objects("PrometheusRule", monitoring={"prometheusRules": given})[0]["spec"]["groups"][0]["rules"][-1]
    assert (alert["alert"], " < 0.5 " in alert["expr"], alert["for"]) == ("VinylCacheLowHitRatio", True, "86400s")


def test_the_tracer_is_there_only_when_asked_for_and_gets_only_the_sdks_settings():
    assert pod(tracing=TRACING | {"enabled": False}) == pod()
    variables = [{"name": "OTEL_EXPORTER_OTLP_CERTIFICATE", "value": "/ca/ca.crt"}, {"name": "KEY", "value": "/k/k"}]
    volumes = [{"name": name, "secret": {"secretName": name}} for name in ("ca", "k")]
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("ca", "k")]
    own = {"env": variables, "volumes": volumes, "volumeMounts": mounts}
    (tracer,) = pod(tracing=TRACING | {"resources": {"limits": {"cpu": "1"}}}, pod=own)["initContainers"]
    assert [each["name"] for each in tracer["env"]] == ["POD_NAME", "POD_NAMESPACE", "OTEL_EXPORTER_OTLP_CERTIFICATE"]
    assert [each["name"] for each in tracer["volumeMounts"]] == ["shellac-workdir", "ca"]
    assert tracer["resources"] == {"limits": {"cpu": "1"}}
