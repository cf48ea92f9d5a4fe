import pytest
from shellac.agent.warming.recent import Progress

LAST_READ = Progress(time=100, requests=50_000, objects=5000)


@pytest.mark.parametrize(
    ("now", "reads"),
    [
        pytest.param(Progress(500, 50_010, 5010), False, id="quiet"),
        pytest.param(Progress(102, 90_000, 5000), False, id="hits, too soon"),
        pytest.param(Progress(130, 52_000, 5000), True, id="hits, in time"),
        pytest.param(Progress(102, 51_000, 6000), True, id="filling"),
        pytest.param(Progress(102, 51_000, 1000), False, id="emptied"),
        pytest.param(Progress(130, 10, 10), True, id="a new varnishd"),
    ],
)
def test_the_log_is_read_early_only_while_the_cache_fills(now, reads):
    assert now.calls_for_a_read(LAST_READ) == reads
