import pytest
from shellac.agent.memory import Remains, compiler_bytes, index_bytes

REMAINS = {
    "a young varnishd": ([(30, 1000)], 1000),
    "a steady rate since the start": ([(1200, 10_000)], 1000),
    "a burst": ([(1000, 50), (1200, 50), (1201, 950)], 900),
    "a burst that is over": ([(1200, 50), (1201, 950), (1321, 950)], 0),
    "twice in one second": ([(1000, 0), (1200, 0), (1200, 70)], 70),
    "a restart": ([(1200, 10_000), (2, 7)], 7),
    "a restart long ago": ([(200, 10_000), (240, 100)], 50),
}


@pytest.mark.parametrize(("readings", "objects"), REMAINS.values(), ids=REMAINS)
def test_the_objects_removed_in_the_last_two_minutes_count(readings, objects):
    remains = Remains()
    for uptime, removed in readings:
        counters = {"MAIN.uptime": uptime, "MAIN.n_expired": removed, "MAIN.n_lru_nuked": 0, "MAIN.n_obj_purged": 0}
        result = remains.bytes(counters)
    assert result == objects * 450


def test_objects_count_before_the_clients_threads_have_reported_them():
    assert index_bytes({"XKEY.g_bytes": 0, "MAIN.n_objectcore": 0, "MAIN.n_object": 10}) == 6000


def test_the_compiler_gets_room_for_statements_and_not_for_text():
    assert compiler_bytes('set req.url = "/";' * 1100) == (0, 6_200_000)
    assert compiler_bytes('synthetic({"' + "a { b; }" * 2000 + '"}); # ' + ";" * 2000) == (0, 0)
    assert compiler_bytes('backend a { .host = "a"; }\n' * 30) == (2_100_000, 0)
