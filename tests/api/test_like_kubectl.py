"""Shellac reaches the server that kubectl would, as the same user and by the same proxy."""

import base64
import json
import os
import pty
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from _shellac.cluster.access import proxies

from tests.support import fronts
from tests.support.certificates import Authority

OURS = """
import sys
from _shellac.cluster.connection import connect
from _shellac.contracts.errors import ClusterError
try:
    connect().request("GET", "/probe")
except ClusterError as error:
    sys.exit(str(error))
"""
# This reaches loopback too, but kubectl does not take it for that.
ELSEWHERE = "0.0.0.0"
CREDENTIAL = "client.authentication.k8s.io/v1"


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """A server that notes who asks, and a proxy to it."""
    authority, seen = Authority(tmp_path_factory.mktemp("tls")), []
    context = authority.server_context("api.example")
    context.load_verify_locations(authority.file)
    context.verify_mode = ssl.CERT_OPTIONAL

    class Handler(BaseHTTPRequestHandler):
        def setup(self):
            self.request = context.wrap_socket(self.request, server_side=True)
            super().setup()

        def do_GET(self):
            names = ("authorization", "impersonate-")
            who = sorted(
                (name.lower(), value) for name, value in self.headers.items() if name.lower().startswith(names)
            )
            if self.path.startswith("/probe"):
                seen.append((who, (self.request.getpeercert() or {}).get("subject")))
            self.wfile.write(b'HTTP/1.0 200 OK\r\nContent-Type: application/json\r\nContent-Length: 8\r\n\r\n{"a": 1}')

    with (
        fronts.serving(Handler) as port,
        fronts.http_proxy(SimpleNamespace(server=f"https://127.0.0.1:{port}")) as proxy,
    ):
        yield SimpleNamespace(
            authority=authority, port=port, seen=seen, proxy=proxy[0], tunnels=proxy[1], client=authority.issue("a")
        )


def config(stage, user, host="127.0.0.1", name="a", current="a", **cluster):
    cluster |= {"server": f"https://{host}:{stage.port}", "tls-server-name": "api.example"}
    cluster.setdefault("certificate-authority-data", base64.b64encode(stage.authority.file.read_bytes()).decode())
    entries = {"cluster": cluster, "user": user, "context": {"cluster": name, "user": name}}
    return {"apiVersion": "v1", "kind": "Config", "current-context": current} | {
        f"{kind}s": [{"name": name, kind: entry}] for kind, entry in entries.items()
    }


def plugin(status, before=":", mode="IfAvailable", **more):
    answer = json.dumps({"apiVersion": CREDENTIAL, "kind": "ExecCredential", "status": status})
    script = f'{before}; printf %s "$ANSWER" | sed "s/SAID/$said/"'
    command = {"apiVersion": CREDENTIAL, "command": "sh", "args": ["-c", script], "interactiveMode": mode}
    return {"exec": command | {"env": [{"name": "ANSWER", "value": answer}], **more}}


def outcomes(stage, folder, configs, env=None, typed=None):
    """For kubectl and for Shellac: who the server saw, if anyone, and whether through the proxy."""
    for number, each in enumerate(configs):
        (folder / f"config{number}").write_text(json.dumps(each) if each else "")
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment |= {
        "KUBECONFIG": ":".join(str(folder / f"config{number}") for number in range(len(configs))),
        **(env or {}),
    }
    found = []
    for command in (["kubectl", "get", "--raw", "/probe", f"--cache-dir={folder}"], [sys.executable, "-c", OURS]):
        del stage.seen[:], stage.tunnels[:]
        keyboard, terminal = pty.openpty()
        os.write(keyboard, typed or b"")
        stdin = terminal if typed else subprocess.DEVNULL
        done = subprocess.run(
            command, env=environment, stdin=stdin, capture_output=True, text=True, timeout=120, check=False
        )
        os.close(keyboard), os.close(terminal)
        assert "Traceback" not in done.stderr
        found.append((stage.seen[-1:], bool(stage.tunnels), done.stderr))
    return found


TOKEN = {"token": "one"}
USERS = {
    "a token": lambda _: TOKEN,
    "as another": lambda _: TOKEN | {"as": "nobody"},
    "with groups, a uid and extras": lambda _: (
        TOKEN | {"as": "a", "as-groups": ["b", "c"], "as-uid": "7", "as-user-extra": {"d/e": ["f"]}}
    ),
    "a token's file beside the kubeconfig": lambda _: {"tokenFile": "token"},
    "a token and its file": lambda _: TOKEN | {"tokenFile": "token"},
    "a password": lambda _: {"username": "a", "password": "b"},
    "a certificate": lambda stage: dict(zip(("client-certificate", "client-key"), map(str, stage.client), strict=True)),
    "a plugin": lambda _: plugin(TOKEN),
    "a plugin's null expiry": lambda _: plugin(TOKEN | {"expirationTimestamp": None}),
    "a plugin's certificate and token": lambda stage: plugin(
        TOKEN | {"clientCertificateData": stage.client[0].read_text(), "clientKeyData": stage.client[1].read_text()}
    ),
    "a plugin beside the kubeconfig": lambda _: {"exec": plugin(TOKEN)["exec"] | {"command": "./sh"}},
    "a plugin's folder": lambda _: plugin({"token": "SAID"}, "said=$(basename $PWD)"),
    "a plugin that reads": lambda _: plugin({"token": "xSAID"}, "read said"),
    "a plugin that is told of the cluster": lambda _: plugin(
        {"token": "xSAID"}, 'said=$(echo "$KUBERNETES_EXEC_INFO" | grep -c api.example)', provideClusterInfo=True
    ),
    "a token ahead of a plugin": lambda _: plugin({"token": "two"}) | TOKEN,
}


@pytest.mark.parametrize("user", USERS.values(), ids=USERS)
def test_the_same_user(stage, tmp_path, user):
    (tmp_path / "token").write_text("from-the-file\n")
    (tmp_path / "sh").symlink_to("/bin/sh")
    theirs, ours = outcomes(stage, tmp_path, [config(stage, user(stage))])
    assert theirs[0] and theirs[:2] == ours[:2], (theirs, ours)


def test_a_plugin_that_prompts_is_heard_and_answered(stage, tmp_path):
    asking = plugin({"token": "SAID"}, "echo Open the URL >&2; read said; said=${said:-none}")
    for typed in (b"typed\n", None):
        theirs, ours = outcomes(stage, tmp_path, [config(stage, asking)], typed=typed)
        assert theirs[0] and theirs == ours and "Open the URL" in ours[2]
    theirs, ours = outcomes(stage, tmp_path, [config(stage, plugin(TOKEN, mode="Always"))])
    assert theirs[0] == ours[0] == [] and "needs a terminal" in ours[2]


def test_of_several_files_the_first_counts_and_two_current_contexts_are_refused(stage, tmp_path):
    first, second = config(stage, TOKEN), config(stage, {"token": "two"})
    for configs in (
        [first, second],
        [None, first],
        [first | {"current-context": ""}, second],
        [first, second | {"current-context": ""}],
    ):
        theirs, ours = outcomes(stage, tmp_path, configs)
        assert theirs[0] and theirs == ours
    theirs, ours = outcomes(stage, tmp_path, [first, config(stage, {"token": "two"}, name="b", current="b")])
    assert ours[0] == [] and "kubectl would use a, and kubernetes.core b" in ours[2]


@pytest.mark.parametrize(
    ("host", "variables", "has_own", "is_proxied"),
    [
        ("127.0.0.1", {"HTTPS_PROXY": "http://{}"}, False, False),
        ("localhost", {"HTTPS_PROXY": "http://{}"}, False, False),
        (ELSEWHERE, {"HTTPS_PROXY": "{}"}, False, True),
        (ELSEWHERE, {"HTTPS_PROXY": "http://{}", "https_proxy": "http://127.0.0.1:1"}, False, True),
        (ELSEWHERE, {"HTTP_PROXY": "http://{}", "ALL_PROXY": "http://{}"}, False, False),
        (ELSEWHERE, {"https_proxy": "http://{}", "NO_PROXY": "a.example, 0.0.0.0/8"}, False, False),
        (ELSEWHERE, {"https_proxy": "http://{}", "no_proxy": "0.0.0.0:1"}, False, True),
        ("127.0.0.1", {"NO_PROXY": "*"}, True, True),
    ],
)
def test_the_same_proxy(stage, tmp_path, host, variables, has_own, is_proxied):
    own = {"proxy-url": f"http://{stage.proxy}"} if has_own else {}
    env = {name: value.format(stage.proxy) for name, value in variables.items()}
    theirs, ours = outcomes(stage, tmp_path, [config(stage, TOKEN, host, **own)], env)
    assert theirs[0] and theirs[:2] == ours[:2] and ours[1] == is_proxied, (theirs, ours)


@pytest.mark.parametrize(
    ("exceptions", "excepted"),
    [
        ("corp.example", ["corp.example", "api.corp.example"]),
        (".corp.example", ["api.corp.example"]),
        ("*.CORP.example:443", ["api.corp.example"]),
        ("corp.example:6443,,", []),
        ("fd00::/8", ["[fd00::1]"]),
        ("[fd00::1]:443", ["[fd00::1]"]),
    ],
)
def test_exceptions_by_name(exceptions, excepted):
    hosts = ["corp.example", "api.corp.example", "notcorp.example", "[fd00::1]"]
    assert [host for host in hosts if proxies.is_excepted(f"https://{host}", exceptions)] == excepted
