"""The default StorageClass: a folder for each claim, which both nodes see, kept until the cluster goes down."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from ..host import run

SHARED = "/shared"
_NAME = "standard"  # The stock node's class has that name.
STORAGE_CLASS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": _NAME, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": "shellac.varnish/folder",
}


def _volume_for(claim: dict[str, Any], shared: Path) -> dict[str, Any]:
    name = f"pvc-{claim['metadata']['uid']}"
    (shared / name).mkdir(exist_ok=True)
    (shared / name).chmod(0o777)  # fsGroup does not apply to a hostPath.
    spec = {
        "storageClassName": _NAME,
        "accessModes": claim["spec"]["accessModes"],
        "capacity": claim["spec"]["resources"]["requests"],
        "claimRef": {key: claim["metadata"][key] for key in ("namespace", "name", "uid")},
        "hostPath": {"path": f"{SHARED}/{name}"},
    }
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


def main(folder: Path) -> None:
    while not (folder / "started").exists():
        time.sleep(0.2)
    kubectl = ["kubectl", f"--kubeconfig={folder / 'kubeconfig'}"]
    watch = [*kubectl, "get", "--raw", "/api/v1/persistentvolumeclaims?watch=true"]
    with subprocess.Popen(watch, stdout=subprocess.PIPE) as events:
        try:
            for line in events.stdout or ():
                claim = json.loads(line)["object"]
                if claim["spec"].get("storageClassName") == _NAME and not claim["spec"].get("volumeName"):
                    volume = json.dumps(_volume_for(claim, folder / "shared"))
                    run(*kubectl, "apply", "--server-side", "--validate=false", "--filename=-", input=volume)
        finally:
            events.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
