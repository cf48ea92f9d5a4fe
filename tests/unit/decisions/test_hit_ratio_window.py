from collections import Counter

from _shellac.contracts.outcomes import hit_ratio
from shellac.agent.telemetry.outcomes import Window


def test_the_ratio_forgets_what_is_older_than_five_minutes():
    window, ratios = Window(), {}
    for second in range(15, 1201, 15):
        totals = Counter({"pass": min(second, 600), "hit": max(second - 600, 0)})
        ratios[second] = hit_ratio(window.add(5000 + second, second, totals))
    assert [ratios[second] for second in (600, 750, 900, 1200)] == [0, 0.5, 1, 1]


def test_a_young_varnishd_counts_from_its_start_and_an_old_one_from_the_agents():
    assert Window().add(9000, 60, Counter(hit=5)) == {"hit": 5}
    assert Window().add(9000, 6000, Counter(hit=5)) == {}


def test_a_restart_of_varnishd_starts_again():
    window = Window()
    window.add(9000, 6000, Counter(miss=100))
    assert window.add(9015, 3, Counter(hit=1, miss=1)) == {"hit": 1, "miss": 1}


def test_what_reaches_no_origin_counts_for_the_cache():
    assert hit_ratio({}) is None
    assert hit_ratio(dict.fromkeys(("hit", "stale", "denied", "limited", "synth", "miss", "pass", "pipe"), 1)) == 0.625
