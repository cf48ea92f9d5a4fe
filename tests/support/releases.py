"""The pods behind a Site, as a Deployment's controller would label them."""


def add_pod(site, name, address, revision, workload="app"):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{workload}-{revision}", "uid": "1"}
    metadata = {
        "name": name,
        "labels": {"pod-template-hash": revision},
        "ownerReferences": [owner | {"controller": True}],
    }
    site.kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}, site.namespace)
    spec = {"containers": [{"name": "app", "image": "app"}]}
    site.kube.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, site.namespace)
    site.listed[name] = {"addresses": [address], "targetRef": {"kind": "Pod", "name": name}}
    site.mark(name)
