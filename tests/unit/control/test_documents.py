"""Files as people save them."""

import json
import textwrap

import pytest
import yaml
from _shellac.contracts.errors import InputError
from _shellac.spec.documents import MAX_BYTES, decode, parse_manifests, parse_yaml, read_manifests
from _shellac.spec.resource import check_all
from hypothesis import given, settings
from hypothesis import strategies as st

CLEAN = """\
apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata:
  name: web
spec:
  replicas: 3
  cluster:
    enabled: true
  varnishParameters:
    http_gzip_support: "off"
    default_ttl: "1.10"
  backends:
    - {name: app, serviceRef: {name: app}, port: 80}
  pod:
    labels: {country: "no"}
    tolerations: [{key: spot, value: "true", tolerationSeconds: 30}]
    volumes: [{name: files, configMap: {name: files, defaultMode: 420, optional: true}}]
  vcl:
    snippets:
      vclDeliver: |
        # Grüße 🙂
        set resp.http.A = "b";
"""
DATA = yaml.safe_load(CLEAN)
FROM_THE_CLUSTER = DATA | {
    "metadata": {"name": "web", "uid": "1", "generation": 4, "managedFields": [{"fieldsV1": {"f:spec": {}}}]},
    "status": {"phase": "Ready"},
}
FORMS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "trailing spaces": CLEAN.replace("\n", " \t\n").encode(),
    "comments": ("# a\n" + CLEAN.replace("replicas: 3", "replicas: 3 # b")).encode(),
    "anchors": CLEAN.replace("{name: app, serviceRef: {name: app}", "{<<: &a {name: app}, serviceRef: *a").encode(),
    "other kinds": f"---\nkind: Service\n---\n{CLEAN}---\n---\njust text\n".encode(),
    "JSON": json.dumps(DATA).encode(),
    "JSON with tabs": json.dumps(DATA, indent="\t", ensure_ascii=False).encode(),
    "List": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [FROM_THE_CLUSTER]}).encode(),
    "quotes": CLEAN.replace(": 3\n", ': "3"\n').replace(": true", ': "true"').replace(": 30", ": '30'").encode(),
    "no quotes": CLEAN.replace('"off"', "off").replace('"1.10"', "1.10").replace('"no"', "no").encode(),
    "other spellings": CLEAN.replace('"off"', "false").replace("420", "0644").replace(": true", ": yes").encode(),
}


def verdict(content):
    ((_, checked),) = check_all(parse_manifests(decode(content, "c.yaml"), "c.yaml"), "c.yaml")
    if checked.problems:
        raise InputError(checked.problems)
    return checked.spec


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_clean_file(form):
    assert verdict(FORMS[form]) == verdict(CLEAN.encode())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  cluster:", "  replicas: 4\n  cluster:", "c.yaml:7: spec.replicas: duplicate key, first given on line 6"),
        ("    enabled", "\tenabled", "c.yaml:8: a tab indents this line"),
        ("replicas", "replica", "c.yaml:6: spec.replica: unknown field; did you mean replicas?"),
        ("port: 80", "prot: 80", "c.yaml:13: spec.backends[0].prot: unknown field; did you mean port?"),
        ("replicas: 3", "replicas: 010", "c.yaml:6: spec.replicas: 010 is octal"),
        ("replicas: 3", "resources: {limits: {memory: 512m}}", "c.yaml:6: spec.resources.limits.memory: 512m means"),
        ("replicas: 3", "storage: [{name: a, type: malloc, size: 512m}]", "write 512Mi or 512M"),
        ("kind: VinylCache", "kind: Vinylcach", "c.yaml:2: kind: must be VinylCache or VarnishCluster; did you mean"),
        ("replicas: 3", "image: {{ image }}", "c.yaml:6: spec.image: a key must be plain text"),
        ("replicas: 3", "image: !!python/name:os.system x", "c.yaml:6: the tag"),
        ("replicas: 3", "image: \x07", "c.yaml:6: holds a control character"),
    ],
)
def test_what_is_ambiguous_gets_the_file_the_line_and_the_cause(old, new, message):
    with pytest.raises(InputError) as refusal:
        verdict(CLEAN.replace(old, new).encode())
    assert message in str(refusal.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-be", "utf-32"])
def test_another_encoding_is_refused_with_the_way_out(encoding):
    with pytest.raises(InputError, match=r"c\.yaml:1: .*; save the file as plain UTF-8"):
        verdict(f"# Café\n{CLEAN}".encode(encoding, "replace"))


def test_lines_are_right_inside_a_list():
    text = "kind: List\nitems:\n- " + textwrap.indent(CLEAN.replace("replicas: 3", "replicas: x"), "  ").lstrip()
    with pytest.raises(InputError, match=r"c\.yaml:8: spec\.replicas: must be a number"):
        verdict(text.encode())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 200_000, "nest"),
        ("- " * 65 + "a", "nested deeper than the limit of 64"),
        ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100)), "nested deeper"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)), "aliases expand"),
        ("a: &a [*a]", "no finished anchor"),
        ("#" * (MAX_BYTES + 1), "larger than the limit"),
    ],
    ids=["brackets", "nesting", "nesting by alias", "expansion", "cycle", "size"],
)
def test_input_past_a_limit_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_yaml(text, "values.yaml")


def test_a_folder_is_read_at_any_depth_without_hidden_files(tmp_path):
    for name in ("b.yml", "with space/a.YAML", ".git/c.yaml", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"name: {name}")
    assert [each.data["name"] for each in read_manifests([tmp_path])] == ["b.yml", "with space/a.YAML"]


@settings(max_examples=300)
@given(st.binary(max_size=40) | st.text("{}[]:,-&*!|>?'\"#%\\ \n\tab01.<=", max_size=40).map(str.encode))
def test_any_bytes_give_data_or_a_refusal_that_names_the_file(content):
    try:
        assert isinstance(parse_manifests(decode(content, "f"), "f"), list)
    except InputError as error:
        assert error.problems[0].file == "f"
