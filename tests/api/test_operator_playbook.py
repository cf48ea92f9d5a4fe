"""The operator playbook, which applies what Helm renders."""

import json

from tests.support.operator import IMAGES, chart_objects


def test_installs_the_charts_objects_prunes_and_removes(kube, namespace, playbook):
    def run(*arguments, check=True, state="present", **values):
        variables = {"namespace": namespace, "state": state, "values": values}
        variables = {f"shellac_operator_{name}": value for name, value in variables.items()} | {"shellac_wait": False}
        return playbook("shellac.varnish.operator", *arguments, variables=variables, env=IMAGES, check=check)

    def live(body):
        return kube.get(body["kind"], body["metadata"]["name"], body["metadata"].get("namespace"))

    values = {"varnishImage": IMAGES["SHELLAC_VARNISH_IMAGE"], "podAnnotations": {"team": "edge"}, "replicas": 2}
    values |= {"image": {"registry": "localhost", "repository": "shellac", "tag": "1"}, "commonLabels": {"a": "b"}}
    values |= {"networkPolicy": {"enabled": True}, "rbac": {"aggregateRoles": True}}
    rendered = chart_objects("shellac", namespace, values)
    labels = {"app.kubernetes.io/name": "shellac-operator", "app.kubernetes.io/instance": "shellac"}
    notes = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": place, "labels": labels}}
        for name, place in (("notes", namespace), ("shellac-notes", "default"))
    ]
    for each in notes:
        kube.apply(each)
    try:
        assert run(**values).changed == 1
        for body in rendered:
            # Applying Helm's own output on top changes nothing.
            path = kube.path(body["kind"], body["metadata"]["name"], body["metadata"].get("namespace"))
            applied = kube.request("PATCH", path, body, "application/apply-patch+yaml", fieldManager="x", dryRun="All")
            assert applied | {"metadata": {}} == live(body) | {"metadata": {}}
        assert run(**values).changed == 0

        fewer = {"webhooks": {"enabled": False}, "watchNamespaces": [namespace]}
        assert "+        - --watch-namespace=" in run("--check", "--diff", **fewer).output
        assert kube.get("ValidatingWebhookConfiguration", "shellac-webhook")
        run(**fewer)
        assert not kube.get("ValidatingWebhookConfiguration", "shellac-webhook")
        assert not kube.get("ClusterRole", "shellac-operator")
        assert not kube.get("ClusterRole", "shellac-view")
        assert not kube.list("NetworkPolicy", namespace) + kube.list("PodDisruptionBudget", namespace)
        assert "statefulsets" in json.dumps(kube.get("Role", "shellac-operator", namespace))

        refused = run(check=False, replicas="many")
        assert refused.returncode
        assert "replicas" in refused.output
    finally:
        run(state="absent")
    assert {body["kind"] for body in rendered if live(body)} == {"CustomResourceDefinition"}
    assert all(kube.delete("ConfigMap", each["metadata"]["name"], each["metadata"]["namespace"]) for each in notes)
