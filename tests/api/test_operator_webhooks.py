"""Admission through the real API server, which calls a replica on loopback."""

import base64
import json
import ssl
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
import requests
from shellac.shim.webhooks.certificates import self_signed

from tests.support.kube import ApiError
from tests.support.operator import installation, is_settled, serve_webhooks, zero_pod_cache
from tests.support.waiting import wait_until

FORBIDDEN = zero_pod_cache("forbidden", varnishParameters={"cc_command": "id"})
UNCOVERED = zero_pod_cache("uncovered", storage=[{"name": "disk", "type": "file", "size": "1Gi", "path": "/data/c"}])


def try_out(kube, namespace, document):
    arguments = ("create", "--dry-run=server", "--output=json", f"--namespace={namespace}", "--filename=-")
    return kube.kubectl(*arguments, input=json.dumps(document), check=False)


def is_refusing(kube, namespace):
    return "denied the request" in try_out(kube, namespace, FORBIDDEN).stderr


def validate(document, tmp_path):
    """The findings of `shellac validate`, from the field's name on."""
    (tmp_path / "cache.json").write_text(json.dumps(document))
    done = subprocess.run(["shellac", "validate", tmp_path / "cache.json"], capture_output=True, text=True, check=False)
    lines = [line for line in (done.stdout + done.stderr).splitlines() if " spec." in line]
    assert lines
    return [line[line.index(" spec.") + 1 :] for line in lines]


def served_certificate(port):
    try:
        return ssl.get_server_certificate(("127.0.0.1", port)).encode()
    except (ssl.SSLError, ConnectionError):
        return None


def store_certificate(kube, namespace, certificate, key):
    files = {"tls.crt": certificate, "tls.key": key, "ca.crt": certificate}
    data = {name: base64.b64encode(content).decode() for name, content in files.items()}
    secret = {"metadata": {"name": f"{namespace}-webhook"}, "type": "kubernetes.io/tls", "data": data}
    kube.apply({"apiVersion": "v1", "kind": "Secret", **secret}, namespace)
    return data["ca.crt"]


@pytest.fixture(scope="module")
def webhooks(kube, module_namespace):
    with installation(kube, module_namespace, webhooks={"certificate": "self-signed"}) as operator:
        replica, port = serve_webhooks(operator, "--webhook-self-signed=127.0.0.1")
        wait_until(lambda: is_refusing(kube, module_namespace), "the API server to use the webhooks")
        yield replica, port


@pytest.mark.parametrize(
    "document",
    [FORBIDDEN, zero_pod_cache("typo", director={"type": "shrad"}, replicas="two")],
    ids=["cc_command", "two mistakes"],
)
def test_refuses_in_the_words_of_validate(kube, module_namespace, webhooks, document, tmp_path):
    answer = try_out(kube, module_namespace, document)
    assert answer.returncode
    for finding in validate(document, tmp_path):
        assert finding in answer.stderr


def test_warns_in_the_words_of_validate(kube, module_namespace, webhooks, tmp_path):
    answer = try_out(kube, module_namespace, UNCOVERED)
    assert answer.returncode == 0
    assert answer.stderr.splitlines() == [f"Warning: {finding}" for finding in validate(UNCOVERED, tmp_path)]


def test_stores_defaults_but_none_inside_a_list(kube, module_namespace, webhooks):
    given = zero_pod_cache("plain", director={}, replicas="0")
    stored = json.loads(try_out(kube, module_namespace, given).stdout)["spec"]
    assert (stored["director"]["type"], stored["replicas"]) == ("shard", 0)
    assert stored["backends"] == given["spec"]["backends"]
    assert webhooks[0].playbook_runs == 0


@pytest.mark.parametrize("body", ["", "[]", '{"request": {"uid": "1", "kind": {"kind": "Pod"}, "object": {}}}'])
@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_answers_400_to_what_is_no_review(webhooks, body):
    answer = requests.post(f"https://127.0.0.1:{webhooks[1]}/validate", data=body, verify=False, timeout=30)
    assert answer.status_code == 400


def test_renews_a_certificate_that_is_nearly_spent(kube, module_namespace, webhooks):
    replica, port = webhooks
    first = served_certificate(port)
    spent, key = self_signed("127.0.0.1", datetime.now(UTC) - timedelta(days=300), timedelta(days=365))
    store_certificate(kube, module_namespace, spent, key)
    wait_until(lambda: served_certificate(port) not in (None, first, spent), "a new certificate")
    hook = kube.get("ValidatingWebhookConfiguration", f"{module_namespace}-webhook")["webhooks"][0]
    assert base64.b64decode(hook["clientConfig"]["caBundle"]) == served_certificate(port) + spent
    wait_until(lambda: is_refusing(kube, module_namespace), "the API server to trust it")
    assert replica.process.poll() is None


def test_follows_another_issuers_certificates_and_blocks_nothing_while_down(kube, namespace):
    """The test writes the Secret and the caBundle, as cert-manager and its injector do."""
    with installation(kube, namespace, webhooks={"certificate": "cert-manager"}) as operator:
        replica, port = serve_webhooks(operator)

        # With no certificate yet the operator runs, and its reconcile refuses what the webhook could not.
        kube.apply(FORBIDDEN, namespace)
        wait_until(lambda: is_settled(kube.get("VinylCache", "forbidden", namespace)), "a verdict")
        assert "cc_command" in json.dumps(kube.get("VinylCache", "forbidden", namespace)["status"]["conditions"])
        assert kube.get("StatefulSet", "forbidden", namespace) is None

        for _ in ("issued", "renewed"):
            certificate, key = self_signed("127.0.0.1", datetime.now(UTC) - timedelta(hours=1), timedelta(days=90))
            bundle = store_certificate(kube, namespace, certificate, key)
            for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
                patch = [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle}]
                kube.patch(kind, f"{namespace}-webhook", None, patch)
            wait_until(lambda new=certificate: served_certificate(port) == new, "the certificate to be served")
            wait_until(lambda: is_refusing(kube, namespace), "the API server to use the webhooks")

        kube.patch("VinylCache", "forbidden", namespace, {"metadata": {"labels": {"still": "editable"}}})
        with pytest.raises(ApiError, match="cc_command"):
            kube.patch("VinylCache", "forbidden", namespace, {"spec": {"replicas": 1}})

        assert replica.stop() == 0
        kube.delete("VinylCache", "forbidden", namespace)
        assert kube.get("VinylCache", "forbidden", namespace) is None
