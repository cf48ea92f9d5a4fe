"""The verdict on a spec, and the arguments that varnishd gets from it."""

import json
import subprocess

import pytest
from _shellac.objects import PodSettings, render_objects, varnishd_args
from _shellac.spec.config import build_config
from _shellac.spec.resource import check, with_defaults
from _shellac.spec.schema.types import List, Map, Object
from _shellac.spec.schema.vinylcache import SPEC
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.manifests import APP, claim, manifest

MIB = 2**20
UNSAFE = ["cc_command", "cc_warnings", "vcc_allow_inline_c", "vcc_unsafe_path", "vcc_feature", "vcl_path", "vmod_path"]


def problems(**spec):
    return "\n".join(map(str, check(manifest(**spec)).problems))


def warnings(**spec):
    checked = check(manifest(**spec))
    assert not checked.problems
    return "\n".join(map(str, checked.warnings))


def on_disk(path, **spec):
    return {"storage": [{"name": "disk", "type": "file", "size": "1Gi", "path": path}], **spec}


@pytest.mark.parametrize("name", UNSAFE)
def test_a_parameter_that_runs_code_is_refused_in_every_spelling(name):
    for spelling in (name, name.upper(), f" {name}", f"{name}=x"):
        assert f"spec.varnishParameters.{spelling}: " in problems(varnishParameters={spelling: "on"})
    for words in (
        ["-p", f"{name}=x"],
        [f"-p{name}=x"],
        [f"-p {name} =x"],
        ["--", "-t", "5", "-p", f"{name.upper()}=x"],
    ):
        assert f"{name} is not allowed" in problems(varnishArgs=words).lower()
    assert "-F is not allowed" in problems(varnishArgs=[f"-Fp{name}=x"])


@pytest.mark.parametrize("option", "abCdEfFIijMnPSTVWx")
def test_an_argument_that_clashes_is_refused_by_name(option):
    assert problems(varnishArgs=[f"-{option}", "x"]).startswith(f"spec.varnishArgs[0]: -{option} is not allowed: ")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (on_disk("/var/lib/varnish/a.bin"), "spec.storage[0].path: /var/lib/varnish/a.bin lies in the reserved mount"),
        (on_disk("//data/../tmp/./a"), "lies in the reserved mount /tmp"),
        (on_disk("/var/run/vinyl/a"), "lies in the reserved mount /run/vinyl"),
        (on_disk("/etc/varnish/a"), "lies in the reserved mount /etc/varnish"),
        (on_disk("/var/a"), "needs a folder of its own"),
        ({"varnishArgs": ["-s", "file,/tmp/a,1G"]}, "spec.varnishArgs[0].path: /tmp/a lies in the reserved mount"),
        ({"varnishArgs": ["-s", "persistent,/a,1G"]}, "spec.varnishArgs[0]: '/a' is not a size"),
        ({"storage": [{"name": "a", "type": "file"}]}, "spec.storage[0].size: is required for file storage"),
        (
            {"volumeClaimTemplates": [claim("a", "1Gi")], "pod": {"volumes": [{"name": "a", "emptyDir": {}}]}},
            "spec.volumeClaimTemplates[0].metadata.name: a is also the name of spec.pod.volumes[0]",
        ),
        ({"pod": {"volumeMounts": [{"name": "shellac-token", "mountPath": "/t"}]}}, "no volume or claim template"),
        ({"pod": {"sidecars": [{"name": "a", "volumeMounts": [{"name": "shellac-api"}]}]}}, "volumeMounts[0].name"),
        ({"pod": {"sidecars": [{"name": "agent"}]}}, "another container named agent"),
        ({"pod": {"labels": {"shellac.varnish/cache": "other"}}}, "Shellac sets this label"),
        ({"varnishParameters": {"defualt_ttl": 1}}, "did you mean default_ttl?"),
        ({"varnishParameters": {"default_ttl": 1}, "varnishArgs": ["-t", "2"]}, "default_ttl is already set to 1"),
        ({"backends": []}, "spec.backends: needs at least one backend"),
        ({"backends": [APP, APP]}, "spec.backends[1].name: 'app' is used twice"),
        ({"backends": [APP | {"name": "req"}]}, "req is reserved in VCL"),
        ({"backends": [APP | {"podSelector": {"a": "b"}}]}, "it has serviceRef and podSelector"),
        ({"backends": [APP | {"probe": {"window": 2, "threshold": 3}}]}, "cannot be reached in a window of 2"),
        ({"rules": [{"backend": "ap"}]}, "no backend is named ap; did you mean app?"),
        ({"rules": [{"match": {"contentType": "a"}, "keepCookies": ["a"]}]}, "spec.rules[0].keepCookies: acts on"),
        ({"rules": [{"name": "a\nsub x {}", "ttl": 1}]}, "must not hold a line break"),
        ({"vcl": {"template": "a", "fullOverride": "b"}}, "cannot be combined"),
        ({"vcl": {"configMap": {"name": "web-vcl", "entrypoint": "a"}}}, "Shellac keeps a ConfigMap web-vcl itself"),
        ({"invalidation": {"purge": {"allowedSources": ["10.0.0.0/33"]}}}, "is not an address or a range"),
        ({"invalidation": {"viaTraffic": {"enabled": True}}}, "viaTraffic.allowedSources: is required"),
        ({"proxyProtocol": {"enabled": True, "port": 8090}}, "8090 is already in use in the pod"),
        ({"autoscaling": {"enabled": True}}, "spec.resources.requests.cpu: is required"),
        ({"service": {"nodePort": 30080}}, "needs the type NodePort"),
        ({"drain": {"delay": "5 parsecs"}}, "is not a duration"),
        ({"name": "9lives"}, "metadata.name: '9lives' must be"),
    ],
)
def test_a_refusal_names_the_field_and_the_cause(spec, message):
    assert message in problems(**spec)


def test_file_storage_warns_only_when_no_volume_covers_it():
    mount = {"volumeMounts": [{"name": "ssd", "mountPath": "/var/lib/varnish-cache"}]}
    covered = {"volumeClaimTemplates": [claim("ssd", "2Gi")], "pod": mount}
    assert warnings(**on_disk("/var/lib/varnish-cache/disk.bin", **covered)) == ""
    assert "no volume covers" in warnings(**on_disk("/var/lib/varnish-cache2/disk.bin", **covered))


def test_sharding_beside_vcl_of_ones_own_is_said_to_have_no_effect():
    own = {"template": "vcl 4.1;"}
    assert "spec.cluster.enabled: has no effect" in warnings(vcl=own, cluster={"enabled": True})
    assert warnings(vcl=own) == ""


def test_a_manifest_as_cloud_vinyl_stores_it_is_accepted():
    unset = {"probe": {"url": "/ok", "interval": "0s", "timeout": "0s"}, "connectionParameters": {"idleTimeout": "0s"}}
    checked = check(
        manifest(
            image="varnish:7.6",
            backends=[APP | unset | {"retry": {"maxRetries": 2}}],
            director={"type": "shard", "shard": {"by": "URL", "rampup": "1m0s"}},
            storage=[{"name": "mem", "type": "malloc", "size": "1500M"}],
            retry={"backoffBase": "0s"},
            vcl={"snippets": {}, "fullOverride": ""},
            monitoring={"enabled": True, "exporter": {"enabled": True, "image": {"tag": "1"}, "resources": {}}},
            tracing={"enabled": False, "otlp": {}, "resources": {}},
        )
    )
    assert checked.problems == []
    inert = {each.field for each in checked.warnings if each.cause.startswith("has no effect")}
    assert inert == {"spec.monitoring.exporter.image"}
    assert checked.spec["backends"][0]["probe"]["interval"] == 5
    assert "mem=malloc,1500000000" in varnishd_args(checked.spec)


@pytest.mark.parametrize("limit", [192, 256, 512, 2048, 65536])
@pytest.mark.parametrize("sharded", [False, True])
def test_storage_is_sized_from_the_limit_and_fits_it(limit, sharded):
    checked = check(manifest(resources={"limits": {"memory": f"{limit}Mi"}}, cluster={"enabled": sharded}))
    sizes = {
        word.partition("=")[0]: int(word.rpartition(",")[2])
        for word in varnishd_args(checked.spec)
        if "=malloc" in word
    }
    assert checked.warnings == []
    assert sizes.keys() == {"main", "shellac_tagged", "Transient", *(["hot"] if sharded else [])}
    assert (limit - 160) * 0.55 < sum(sizes.values()) / MIB < (limit - 100) * 0.7
    assert sharded or sizes["main"] / MIB / limit > {512: 0.43, 2048: 0.53}.get(limit, 0)


def test_sizes_that_cannot_fit_get_a_warning_with_a_limit_that_would():
    storage = {"varnishArgs": ["-s", "malloc,400M"]}
    warning = warnings(resources={"limits": {"memory": "512Mi"}}, **storage)
    assert warning.startswith("spec.resources.limits.memory: 512Mi cannot hold")
    assert warnings(resources={"limits": {"memory": warning.split()[-1]}}, **storage) == ""


@pytest.mark.parametrize(
    "spec",
    [
        {"varnishArgs": ["-s", "default,100M", "-t", "5s", "-p", "default_grace=0s", "-h", "classic", "-l", "8m"]},
        {"varnishParameters": {"thread_pool_min": 2000, "http_gzip_support": False}},
        {"varnishParameters": {"thread_pool_min": 6000, "thread_pool_max": 7000}},
        {"varnishParameters": {"thread_pool_max": 20}},
        {
            "resources": {"limits": {"memory": "192Mi"}},
            "backends": [APP | {"connectionParameters": {"idleTimeout": 4}}],
        },
    ],
)
def test_varnishd_accepts_the_arguments(spec, tmp_path):
    (tmp_path / "a.vcl").write_text("vcl 4.1; backend a none;")
    command = [
        "varnishd",
        "-C",
        "-j",
        "none",
        "-f",
        tmp_path / "a.vcl",
        "-n",
        tmp_path,
        "-p",
        "cc_command=cc -O0 -fpic -shared -o %o %s",
    ]
    done = subprocess.run([*command, *varnishd_args(check(manifest(**spec)).spec)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-500:]


def test_only_what_agents_run_changes_the_hash():
    def hash_of(**spec):
        return build_config(check(manifest(**spec)))["hash"]

    assert hash_of() == hash_of(replicas=9, image="a", pod={"labels": {"a": "b"}}, vcl={"canary": {"enabled": True}})
    assert hash_of() != hash_of(rules=[{"ttl": 1}])


def test_defaults_written_out_mean_the_same_and_leave_lists_alone():
    document = manifest(replicas="2", cluster={"enabled": "yes"}, drain={}, backends=[APP | {"probe": {}}])
    written = with_defaults(document)
    assert written["spec"]["drain"] == {"delay": "5s", "timeout": "30s"}
    assert (written["spec"]["replicas"], written["spec"]["backends"]) == (2, document["spec"]["backends"])
    assert check(written) == check(document)


_ANYTHING = st.sampled_from(
    [None, True, 0, -1, 8081, 1.5, 1e99, "", "a", "/a/b", "1Gi", "{{ 7*7 }}", [], {}, [[]], {"a": []}]
)


def _near(field):
    """Values of about the right shape, so that some get past the schema and reach the rules behind it."""
    if isinstance(field, Object):
        required = {key: _near(kind) for key, kind in field.fields.items() if kind.required}
        others = [st.fixed_dictionaries(required | {key: _near(kind)}) for key, kind in field.fields.items()]
        return st.one_of(*others, st.dictionaries(st.sampled_from(["memory", "cpu", "name"]), _ANYTHING, max_size=1))
    if isinstance(field, List):
        return st.lists(_near(field.item), min_size=1, max_size=2)
    if isinstance(field, Map):
        return st.dictionaries(st.sampled_from(["a", "vsl_space", "thread_pool_min"]), _ANYTHING, max_size=2)
    return st.sampled_from(field.choices) if getattr(field, "choices", ()) else _ANYTHING


@settings(max_examples=1000)
@given(_near(SPEC))
def test_any_spec_is_refused_or_renders(spec):
    checked = check(manifest() | {"spec": {"backends": [APP]} | spec})
    assert checked.problems or json.dumps(render_objects(checked, PodSettings("agent")))
