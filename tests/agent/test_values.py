"""A template's values and secrets, live in a running pod."""

import base64
import json

import pytest

from tests.support.pods import PodCache
from tests.support.waiting import wait_until

SECRET = "0123 correct #horse"
TEMPLATE = """\
vcl 4.1;
backend nobody none;
sub vcl_recv { return (synth(200)); }
sub vcl_synth {
    set resp.http.Value = "<< .Values.tuning.ttl | add1 >> << .Values.tuning.more.name >>";
    set resp.http.Files = "<< .Values.site.name >> << .Values.folder.a.size >>";
    set resp.http.Key = << vclString .Secrets.auth.key >>;
    set resp.http.Basic = "<< b64enc .Secrets.auth.key >>";
}
"""
SPEC = {
    "vcl": {
        "template": TEMPLATE,
        "values": [
            {"name": "tuning", "configMap": "tuning"},
            {"name": "auth", "secret": "auth"},
            {"name": "site", "file": "/run/site/site.yaml"},
            {"name": "folder", "file": "/run/site/parts"},
        ],
    },
    "pod": {
        "volumes": [{"name": "site", "emptyDir": {}}],
        "volumeMounts": [{"name": "site", "mountPath": "/run/site"}],
    },
}


def with_template(text):
    return SPEC | {"vcl": SPEC["vcl"] | {"template": text}}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture(scope="module")
def cache(kube, module_namespace):
    for kind, name, data in (
        ("ConfigMap", "tuning", {"ttl": "10", "more": "name: first\n"}),
        ("Secret", "auth", {"key": encoded(SECRET)}),
    ):
        kube.apply({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": data}, module_namespace)
    mounted = {"run/site/site.yaml": "name: shop", "run/site/parts/a.yaml": "size: 1"}
    with PodCache(kube, module_namespace, SPEC, mounted=mounted) as running:
        before = running.pods[0].admin("pid")
        yield running
        assert running.pods[0].admin("pid") == before, "varnishd was restarted"


def wait_for_header(cache, name, value):
    wait_until(lambda: cache.get("/").headers[name] == value, f"{name}: {value}", interval=0.02)


def test_a_config_maps_values_are_typed_and_followed(cache, kube, module_namespace):
    assert cache.get("/").headers["Value"] == "11 first"
    kube.patch("ConfigMap", "tuning", module_namespace, {"data": {"ttl": "20", "more": "name: second"}})
    wait_for_header(cache, "Value", "21 second")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf", b"\xef\xbb\xbf---\r\nname: crlf\r\n"),
        ("wide", "name: wide".encode("utf-16")),
        ("json", b'{"name": "json"}'),
    ],
    ids=["crlf", "utf-16", "json"],
)
def test_a_mounted_file_is_followed_however_it_was_saved(cache, name, content):
    folder = cache.pods[0].folder / "run/site"
    (folder / "parts/a.yaml").write_text(f"size: {len(content)}")
    (folder / "site.yaml").write_bytes(content)
    wait_for_header(cache, "Files", f"{name} {len(content)}")


def test_a_broken_file_is_reported_and_the_last_vcl_stays(cache):
    pod, before = cache.pods[0], cache.get("/").headers["Files"]
    file = pod.folder / "run/site/site.yaml"
    good = file.read_bytes()
    file.write_text("name: [")
    pod.wait_for(lambda status: "site.yaml" in json.dumps(status["vcl"]["error"]), "the error")
    assert pod.status()["ready"]
    assert cache.get("/").headers["Files"] == before
    file.write_bytes(good)
    pod.wait_for(lambda status: not status["vcl"]["error"], "no error")


def test_a_secret_is_used_as_it_is_and_followed(cache, kube, module_namespace):
    assert cache.get("/").headers["Key"] == SECRET
    for text in ('with "} and " in it', SECRET):
        kube.patch("Secret", "auth", module_namespace, {"data": {"key": encoded(text)}})
        wait_for_header(cache, "Key", text)


def test_no_reply_log_or_config_map_shows_a_secret_in_any_form(cache, kube, module_namespace):
    pod = cache.pods[0]
    shown = [pod.api("GET", "/v1/vcl").text]
    assert 'set resp.http.Basic = "***"' in shown[0]
    for mistake in (
        "<< .Secrets.auth.key >>",
        "<< .Secrets.auth.key | upper | nospace | trimPrefix `0123` >>",
        "sub vcl_deliver { set resp.status = << b64enc .Secrets.auth.key >>; }",
        'backend b { .host = "<< .Secrets.auth.key | b64enc | lower >> x y"; }',
        'sub vcl_recv { if (req.url ~ "(<< .Secrets.auth.key >>") {} }',
        "<< fail .Secrets.auth.key >>",
    ):
        config = cache.config(with_template(TEMPLATE + mistake))
        reply = pod.api("PUT", "/v1/config", config)
        assert (reply.status, reply.json()["field"], reply.json()["line"]) == (422, "spec.vcl.template", 10), reply.text
        cache.publish("candidate.json", config)
        pod.wait_for(lambda status, config=config: config["hash"] in json.dumps(status["vcl"]["error"]), "the error")
        shown += [reply.text, json.dumps(pod.status())]
    cache.publish("candidate.json", None)
    shown += [pod.log(), pod.log("varnish"), json.dumps(kube.list("ConfigMap", module_namespace))]
    for text in shown:
        assert not [form for form in ("correct", "horse", encoded(SECRET)[:16].lower()) if form in text.lower()], text


def test_nor_does_any_show_a_secrets_keys_or_what_came_by_the_environment(cache, kube, module_namespace):
    pod = cache.pods[0]
    kube.patch("Secret", "auth", module_namespace, {"data": {"users": encoded("customer7: a\ncustomer8: b")}})
    listing = TEMPLATE + "<< range $name, $_ := .Secrets.auth.users >># << $name >>\n<< end >>"
    cache.update(with_template(listing))
    pod.wait_for(lambda _: pod.api("GET", "/v1/vcl").text.count("# ***") == 2, "the keys, masked")
    assert pod.api("POST", "/v1/masked", {"text": "backend customer7"}).text == "backend ***"
    unquoted = {
        "vcl": {
            "template": "vcl 4.1; backend b none;"
            "sub vcl_recv { set req.url = << .Env.POD_NAMESPACE | replace `-` `+` >>; }"
        }
    }
    reply = pod.api("PUT", "/v1/config", cache.config(SPEC | unquoted))
    assert reply.status == 422 and f"'{module_namespace.partition('-')[0]}'" not in reply.text
    cache.update(SPEC)


def test_a_push_that_is_published_does_not_keep_the_pod_from_following_its_files(kube, namespace):
    def files(text):
        return {"main.vcl.j2": f'vcl 4.1; backend b none; sub vcl_recv {{ return (synth(200, "{text}")); }}'}

    def write(text):
        kube.apply(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "own"}, "data": files(text)}, namespace
        )

    write("first")
    spec, first = {"vcl": {"configMap": {"name": "own", "entrypoint": "main.vcl"}}}, {"own": files("first")}
    with PodCache(kube, namespace, spec, config_maps=first) as cache:
        assert cache.pods[0].api("PUT", "/v1/config?hold=600", cache.config(spec, first)).status == 200
        write("second")
        wait_until(lambda: "second" in cache.get("/").text)
