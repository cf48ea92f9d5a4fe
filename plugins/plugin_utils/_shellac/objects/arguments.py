"""varnishd's parameters and storage, as arguments."""

from typing import Any

from ..spec.memory import TRANSIENT, file_block
from ..spec.parameters import DEFAULT_PARAMETERS, FEWEST_THREADS
from ..vcl.storage import TAGGED, nuke_limit

_BYTES_FOR_A_BUCKET, _MOST_BUCKETS = 16_384, 250_000


def varnishd_args(spec: dict[str, Any]) -> list[str]:
    """`spec` is a checked one. Sizes are plain bytes, because varnishd refuses `80Gi` and reads `1500M` as binary."""
    sized = {"nuke_limit": str(nuke_limit(spec))}
    parameters = dict(sorted((DEFAULT_PARAMETERS | sized | spec["varnishParameters"]).items()))
    for name in ("thread_pool_min", "thread_pool_max"):
        if parameters[name].isdecimal() and int(parameters[name]) < FEWEST_THREADS:
            parameters[name] = str(FEWEST_THREADS)
    # Each of the pair is checked against the other's value so far, which starts as 100 and 5000.
    if parameters["thread_pool_max"].isdecimal() and int(parameters["thread_pool_max"]) < 100:
        parameters = {"thread_pool_min": parameters["thread_pool_min"]} | parameters
    arguments = [word for name, value in parameters.items() for word in ("-p", f"{name}={value}")]
    storages = list(spec["storage"])
    if hot := spec["cluster"]["hotCopies"]["size"]:
        storages.append({"name": "hot", "type": "malloc", "size": hot})
    storages.append({"name": TAGGED, "type": "malloc", "size": spec["taggedSize"]})
    if all(storage["name"] != TRANSIENT for storage in storages):
        storages.append({"name": TRANSIENT, "type": "malloc", "size": spec["transientSize"]})
    for storage in storages:
        words = ["malloc", storage["size"]]
        if storage["type"] == "file":
            words = ["file", storage["path"], storage["size"], *filter(None, [file_block(spec)])]
        arguments += ["-s", f"{storage['name']}={','.join(map(str, words))}"]
    if "-h" not in spec["varnishArgs"]:
        # The default, critbit, keeps the entry of a removed object for minutes, so a flood of URLs outgrows any limit.
        buckets = min(sum(storage["size"] for storage in storages) // _BYTES_FOR_A_BUCKET, _MOST_BUCKETS)
        arguments += ["-h", f"classic,{buckets | 1}"]
    return arguments + spec["varnishArgs"]
