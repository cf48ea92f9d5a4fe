"""How long one namespace's edit takes while another applies caches whose templates loop."""

from tests.support.operator import zero_pod_cache
from tests.support.teams import LOOP

from ._fleet import Fleet, private_operator

_LOOPING, _EDITS = 20, 5


def main() -> None:
    with private_operator() as operator:
        kube, fleet = operator.kube, Fleet(operator)
        operator.start()
        kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other"}})
        fleet.grow(1)
        fleet.converge()

        def edit() -> float:
            fleet.change(fleet.names[0])
            return fleet.converge()[0][1]

        print(f"alone: at most {max(edit() for _ in range(_EDITS)):.2f} s")
        for number in range(_LOOPING):
            kube.apply(zero_pod_cache(f"loop-{number}", vcl={"template": LOOP}), "other")
        print(f"beside {_LOOPING} templates that loop: at most {max(edit() for _ in range(_EDITS)):.2f} s")
