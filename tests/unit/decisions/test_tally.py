from collections import Counter

import pytest
from _shellac.cluster.operations.inspection import _failing_bodies
from shellac.agent.telemetry.tally import Tally


def logged(*lines):
    return "".join(f"     32770 {line.partition(' ')[0]:14} b {line.partition(' ')[2]}\n" for line in lines)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["FetchError backend app_10_0_0_1_80: fail errno 111", "VCL_Log shellac:failed 0"], {"no_response": 1}),
        (["FetchError backend app_10_0_0_1_80: busy", "VCL_Log shellac:failed 0"], {"shed": 1}),
        (["VCL_Log shellac:shed"], {"shed": 1}),
        (["FetchError backend shellac_peer_10_0_0_2_8081: busy"], {}),
        (["FetchError first byte timeout"], {}),  # of a hop, for which the VCL logs no failure
        (["FetchError Could not get storage"], {"no_storage": 1}),
        (["FetchError Could not get storage", "VCL_Log shellac:failed 1"], {}),
        (["FetchError straight insufficient bytes", "VCL_Log shellac:failed 1"], {"broken_off": 1}),
    ],
)
def test_a_fetch_fails_for_one_cause(tmp_path, lines, expected):
    tally = Tally(tmp_path / "tally")
    tally.add(logged(*lines))
    assert tally.sums["failures"] == expected


def test_clients_cannot_fill_the_memory_with_names_of_headers(tmp_path):
    tally = Tally(tmp_path / "tally")
    tally.add(logged(*["VCL_Log shellac:request pass 200 x-api-key"] * 5))
    tally.add(logged(*(f"VCL_Log shellac:request pass 200 x-token-{number}" for number in range(1000))))
    kept = Tally(tmp_path / "tally").sums
    assert len(kept["identities"]) <= 100 and kept["identities"]["X-Api-Key"] == 5
    assert kept["requests"] == {"pass 2xx": 1005}


@pytest.mark.parametrize(
    ("failed", "misses", "is_a_problem"),
    [
        ({"broken_off": 5, "no_storage": 5}, 100, True),
        ({"broken_off": 9}, 9, False),
        ({"broken_off": 10}, 2000, False),
        ({"no_response": 100}, 100, False),
    ],
)
def test_status_calls_many_failed_bodies_a_problem(failed, misses, is_a_problem):
    assert bool(_failing_bodies(Counter(failed), Counter(miss=misses, hit=100_000))) == is_a_problem
