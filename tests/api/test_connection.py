"""The client of the playbooks and the command line, against a real API server and what may stand before one."""

import base64
import json
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
from _shellac.cluster.connection import connect
from _shellac.contracts.errors import ClusterError
from websocket import WebSocketBadStatusException

from tests.support import fronts
from tests.support.certificates import authority_without_key_usage
from tests.support.python313 import run_python313

SECRET = "do-not-print-this"
ABSENT_POD = "/api/v1/namespaces/default/pods/absent"
ON_PYTHON_313 = f"""
import json, ssl, sys, urllib.request, websocket
from _shellac.cluster.connection import connect
from _shellac.contracts.errors import ClusterError

def outcome(call):
    try:
        return call()
    except websocket.WebSocketBadStatusException as error:
        return error.status_code
    except (ClusterError, OSError) as error:
        return str(error)

host, authority, *cases = sys.argv[1:]
results = [outcome(lambda: urllib.request.urlopen(host, context=ssl.create_default_context(cafile=authority)))]
for options in map(json.loads, cases):
    api = connect(**options)
    results.append([
        outcome(lambda: api.get("v1", "Namespace", None, "default")["kind"]),
        outcome(lambda: api.stream("{ABSENT_POD}/portforward", [("ports", 1)])),
        outcome(lambda: api.stream("{ABSENT_POD}/exec", [("command", "true"), ("stdout", "true")])),
    ])
print(json.dumps(results))
"""


@pytest.fixture
def config(kube):
    return yaml.safe_load(kube.kubeconfig.read_text())


def who(**options):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    with connect(**options) as api:
        return api.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)["status"]["userInfo"]


def failure(**options):
    with pytest.raises(ClusterError) as raised:
        who(**options)
    assert SECRET not in str(raised.value)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def with_plugin(config, script):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}
    return config | {"users": [{"name": "local", "user": {"exec": plugin}}]}


def test_python_313_accepts_an_authority_without_key_usage_and_still_checks_chain_and_name(kube, tmp_path):
    with fronts.behind_authority_without_key_usage(kube, tmp_path) as kubeconfig:
        host = json.loads(kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
        another = authority_without_key_usage(tmp_path / "another")
        cases = [{}, {"ca_cert": str(another)}, {"host": host.replace("127.0.0.1", "localhost")}]
        cases = [json.dumps(case | {"kubeconfig": str(kubeconfig)}) for case in cases]
        output = run_python313(ON_PYTHON_313, host, tmp_path / "ca.crt", *cases)
    by_default, right, wrong_authority, wrong_name = json.loads(output)
    assert "does not include key usage" in by_default
    assert right == ["Namespace", 404, 404]
    assert all("CERTIFICATE_VERIFY_FAILED" in each for each in wrong_authority), wrong_authority
    assert all("Hostname mismatch" in each for each in wrong_name), wrong_name


@pytest.mark.parametrize(
    ("answer", "status", "said"),
    [
        ((503, "application/json", b""), 503, "with 503 and no text"),
        ((502, "text/html", b"<h1>Bad\nGateway\xff</h1>"), 502, "with 502: <h1>Bad Gateway"),
        ((500, "application/json", b'{"message": '), 500, "with 500: {"),
        ((403, "application/json", b'["no"]'), 403, 'with 403: ["no"]'),
        ((400, "application/json", b'{"kind": "Status", "message": null}'), 400, "with 400"),
        ((404, "text/plain", b""), 0, "with 404 and no text"),
        ((200, "text/html", b"<form>Sign in</form>"), 0, "with 200: <form>Sign in"),
        ((200, "application/json", b""), 0, "with 200 and no text"),
    ],
)
def test_a_proxys_answer_is_an_error_of_one_line_and_never_an_absent_object(answer, status, said, monkeypatch):
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *_: None)
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "b"}}
    with fronts.answering(answer) as host, connect(host=host) as api:
        for call in (lambda: api.get("v1", "ConfigMap", "b", "a"), lambda: api.apply(body)):
            with pytest.raises(ClusterError, match="or a proxy before it") as raised:
                call()
            assert (raised.value.status, said in str(raised.value)) == (status, True), raised.value


def test_a_read_outlasts_a_moment_of_503():
    answers = (503, "text/plain", b""), (200, "application/json", b'{"kind": "ConfigMap"}')
    with fronts.answering(*answers) as host, connect(host=host) as api:
        assert api.get("v1", "ConfigMap", "b", "a") == {"kind": "ConfigMap"}


def test_the_api_servers_own_404s_mean_absent(config):
    with connect(kubeconfig=config) as api:
        assert api.get("v1", "ConfigMap", "default", "absent") is None
        assert api.get("v1", "Absent", "default", "absent") is None
        assert api.list("absent.example/v1", "Thing", "default") == []


def test_requests_and_streams_go_through_a_proxy_unless_it_is_excepted(kube, config, monkeypatch):
    def use(**options):
        with connect(kubeconfig=config, **options) as api:
            assert api.get("v1", "Namespace", None, "default")
            with pytest.raises(WebSocketBadStatusException, match="404"):
                api.stream(f"{ABSENT_POD}/portforward", [("ports", 1)])

    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    with fronts.http_proxy(kube) as (address, seen):
        use(proxy=f"http://a:b@{address}")
        use(proxy=f"http://{address}", proxy_headers={"proxy_basic_auth": "a:b"})
        assert [headers["Proxy-Authorization"] for headers in seen] == ["Basic YTpi"] * 4
        config["clusters"][0]["cluster"]["proxy-url"] = f"http://{address}"
        use(no_proxy="127.0.0.0/8")
        assert len(seen) == 4
        use()
        assert len(seen) == 6


def test_a_socks_proxy_names_the_package_that_it_needs(config, monkeypatch):
    monkeypatch.setitem(sys.modules, "socks", None)
    config["clusters"][0]["cluster"]["proxy-url"] = f"socks5://me:{SECRET}@127.0.0.1:1"
    assert "needs the Python package PySocks" in failure(kubeconfig=config)


def test_a_credential_plugin_is_run_again_for_an_expired_token_and_its_failure_is_quoted(kube, config, tmp_path):
    status = {"token": kube.token, "expirationTimestamp": "2001-01-01T00:00:00Z"}
    answer = tmp_path / "answer"
    answer.write_text(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "-", "status": status}))
    config = with_plugin(config, f"cat {answer} || {{ echo Your session has expired >&2; exit 3; }}")
    assert who(kubeconfig=config)["username"] == "admin"
    with connect(kubeconfig=config) as api:
        answer.unlink()
        with pytest.raises(ClusterError, match=r"credential plugin .* Your session has expired"):
            api.get("v1", "Namespace", None, "default")
    assert "Your session has expired" in failure(kubeconfig=config)


def test_inline_keys_are_off_the_disk_before_the_first_request(kube, config, tmp_path, monkeypatch):
    authority_without_key_usage(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    files = {"client-certificate-data": tmp_path / "server.crt", "client-key-data": tmp_path / "server.key"}
    config["users"][0]["user"] |= {key: base64.b64encode(path.read_bytes()).decode() for key, path in files.items()}
    authority = base64.b64encode(Path(kube.ca_file).read_bytes()).decode()
    config["clusters"][0]["cluster"] = {"server": kube.server, "certificate-authority-data": authority}
    for _ in range(2):
        with connect(kubeconfig=config) as api:
            assert list((tmp_path / "tmp").iterdir()) == []
            assert api.get("v1", "Namespace", None, "default")


def test_no_message_quotes_a_credential(kube, config, tmp_path):
    def file(text):
        (tmp_path / "config").write_text(text)
        return tmp_path / "config"

    config["users"][0]["user"]["token"] = SECRET
    assert "does not accept these credentials" in failure(kubeconfig=config)
    assert "has no context trial; it has local" in failure(kubeconfig=config, context="trial")
    for text in (yaml.safe_dump(config), json.dumps(config)):
        assert "from_yaml" in failure(kubeconfig=text)
    assert "a path or a mapping" in failure(kubeconfig=[config])
    assert "line 1 is not valid YAML" in failure(kubeconfig=file(f"token: *{SECRET}"))
    misplaced = config | {"users": [{"name": "local", "token": SECRET}]}
    assert "lacks the key 'user'" in failure(kubeconfig=file(json.dumps(misplaced)))
    assert "line break" in failure(host=kube.server, api_key=f"a\n{SECRET}")
    assert "an inline certificate" in failure(host=kube.server, client_cert=f"-----BEGIN\n{SECRET}")
    assert "must be a URL" in failure(kubeconfig=config, proxy=f"me:{SECRET}@127.0.0.1:1")


def test_a_context_is_never_ignored_for_the_pods_own_cluster(monkeypatch, tmp_path):
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    assert "no cluster is configured" in failure(context="trial")


def test_impersonation(config, monkeypatch):
    monkeypatch.setenv("K8S_AUTH_IMPERSONATE_GROUPS", "a,b")
    found = who(kubeconfig=config, impersonate_user="deployer")
    assert (found["username"], found["groups"]) == ("deployer", ["a", "b", "system:authenticated"])
