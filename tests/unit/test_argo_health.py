import pytest

from tests.support.argo import health

HEADER = {"apiVersion": "vinyl.bluedynamics.eu/v1", "kind": "VinylCache", "metadata": {"generation": 2}}


def status(phase, reason, progressing=False, backends=True, generation=2):
    conditions = [
        {"type": "Ready", "status": str(reason == "Serving"), "reason": reason},
        {"type": "Progressing", "status": str(progressing)},
        {"type": "BackendsAvailable", "status": str(backends)},
    ]
    return {"observedGeneration": generation, "phase": phase, "message": "why", "conditions": conditions}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (status("Ready", "Serving"), "Healthy"),
        (status("Stopped", "ScaledToZero", backends=False), "Healthy"),
        (status("Pending", "RollingOut", progressing=True), "Progressing"),
        (status("Degraded", "Serving", backends=False), "Progressing"),
        (status("Degraded", "PodFailing", progressing=True), "Progressing"),
        (status("Pending", "Paused"), "Suspended"),
        (status("Degraded", "Paused", backends=False), "Suspended"),
        (status("Error", "VCLRefused", backends=False), "Degraded"),
        (status("Degraded", "Serving"), "Degraded"),
    ],
)
def test_the_health_follows_the_status(given, expected):
    assert health(HEADER | {"status": given}) == (expected, "why")


@pytest.mark.parametrize("given", [None, {"observedGeneration": -1}, status("Error", "InvalidSpec", generation=1)])
def test_a_status_of_another_generation_says_nothing(given):
    cluster = {"apiVersion": "caching.ibm.com/v1alpha1", "kind": "VarnishCluster"}
    assert health(HEADER | cluster | {"status": given}) == ("Progressing", "Waiting for the operator")


@pytest.mark.parametrize(
    ("given", "expected"), [(None, "Progressing"), ({}, "Progressing"), ({"health": {"status": "Healthy"}}, "Healthy")]
)
def test_a_sync_wave_waits_for_an_application(given, expected):
    assert health({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "status": given}) == (expected, "")
