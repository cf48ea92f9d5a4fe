"""The default StorageClass: a folder on the node for each claim, kept until the cluster goes down."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..host import run

STORAGE_CLASS = "standard"  # the name that kind uses


def _apply(api_version: str, kind: str, metadata: dict[str, Any], **body: Any) -> None:
    document = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}
    run("kubectl", "apply", "--server-side", "--validate=false", "--filename=-", input=json.dumps(document))


def _provide(claim: dict[str, Any], volumes: Path) -> None:
    name = f"pvc-{claim['metadata']['uid']}"
    (volumes / name).mkdir(parents=True, exist_ok=True)
    (volumes / name).chmod(0o777)  # fsGroup does not apply to a hostPath
    spec = {
        "storageClassName": STORAGE_CLASS,
        "accessModes": claim["spec"]["accessModes"],
        "capacity": claim["spec"]["resources"]["requests"],
        "claimRef": {key: claim["metadata"][key] for key in ("namespace", "name", "uid")},
        "hostPath": {"path": str(volumes / name)},
    }
    _apply("v1", "PersistentVolume", {"name": name}, spec=spec)


def main(volumes: Path) -> None:
    metadata = {"name": STORAGE_CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    _apply("storage.k8s.io/v1", "StorageClass", metadata, provisioner="shellac.varnish/folder")
    watch = ["kubectl", "get", "--raw", "/api/v1/persistentvolumeclaims?watch=true"]
    with subprocess.Popen(watch, stdout=subprocess.PIPE) as events:
        try:
            for line in events.stdout or ():
                claim = json.loads(line)["object"]
                if claim["spec"].get("storageClassName") == STORAGE_CLASS and not claim["spec"].get("volumeName"):
                    _provide(claim, volumes)
        finally:
            events.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
