"""The objects of a Website. The page's digest is in the pod template, so a new page means new pods."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..contracts.ownership import Owner
from ..spec.schema import vinylcache
from .page import render_page

Body = dict[str, Any]

WEBSITE_LABEL = "webhosting.timebertt.dev/website"
PAGE_ANNOTATION = "webhosting.timebertt.dev/page"
CACHE_API_VERSION = vinylcache.STORED_API_VERSION
DEFAULT_NGINX_IMAGE = "docker.io/library/nginx:stable"
_PORT = 8080

_NGINX_CONF = f"""\
pid /tmp/nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path /tmp/body;
    fastcgi_temp_path /tmp/fastcgi;
    proxy_temp_path /tmp/proxy;
    scgi_temp_path /tmp/scgi;
    uwsgi_temp_path /tmp/uwsgi;
    server {{
        listen {_PORT};
        root /etc/website;
        default_type text/html;
        # Only the cache in front may keep the page, since only it can be purged.
        add_header Cache-Control "max-age=0, s-maxage=86400";
        etag off;
        if_modified_since off;
        location / {{ try_files /index.html =404; }}
    }}
}}
"""


@dataclass(frozen=True)
class Hosting:
    """The administrator's choices, which hold for every Website."""

    nginx_image: str = DEFAULT_NGINX_IMAGE
    host: str = ""
    ingress_class: str = ""
    platform_assigns_ids: bool = False


def cache_name(website: Mapping[str, Any]) -> str:
    return f"{website['metadata']['name']}-cache"


def owner_of(website: Mapping[str, Any]) -> Owner:
    metadata = website["metadata"]
    return Owner(
        "Website", metadata["namespace"], metadata["name"], metadata.get("uid", ""), {WEBSITE_LABEL: metadata["name"]}
    )


def has_cache(website: Mapping[str, Any]) -> bool:
    return bool(website["spec"].get("cache", {}).get("enabled"))


def website_objects(website: Mapping[str, Any], theme: Mapping[str, Any], hosting: Hosting) -> list[Body]:
    name, namespace = website["metadata"]["name"], website["metadata"]["namespace"]
    labels = {WEBSITE_LABEL: name}

    def new(api_version: str, kind: str, called: str = name, **content: Any) -> Body:
        metadata = {"name": called, "namespace": namespace, "labels": labels}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}

    page = render_page(name, theme["spec"]["color"], theme["spec"]["fontFamily"])
    digest = hashlib.sha256((page + _NGINX_CONF).encode()).hexdigest()[:16]
    template = {"metadata": {"labels": labels, "annotations": {PAGE_ANNOTATION: digest}}, "spec": _pod(name, hosting)}
    deployment = {"replicas": website["spec"]["replicas"], "selector": {"matchLabels": labels}, "template": template}
    front = f"{cache_name(website)}-traffic" if has_cache(website) else name
    objects = [
        new("v1", "ConfigMap", data={"index.html": page, "nginx.conf": _NGINX_CONF}),
        new("apps/v1", "Deployment", spec=deployment),
        new("v1", "Service", spec={"selector": labels, "ports": [{"name": "http", "port": _PORT}]}),
        new("networking.k8s.io/v1", "Ingress", spec=_ingress(f"/{namespace}/{name}", front, hosting)),
    ]
    if has_cache(website):
        backend = {"name": "nginx", "serviceRef": {"name": name}, "port": _PORT}
        spec = {"replicas": website["spec"]["cache"]["replicas"], "backends": [backend]}
        if hosting.platform_assigns_ids:
            spec["pod"] = {"platformAssignsIds": True}
        objects.append(new(CACHE_API_VERSION, "VinylCache", cache_name(website), spec=spec))
    return objects


def _ingress(path: str, service: str, hosting: Hosting) -> Body:
    route = {"path": path, "pathType": "Prefix", "backend": {"service": {"name": service, "port": {"number": _PORT}}}}
    rule = {"http": {"paths": [route]}} | ({"host": hosting.host} if hosting.host else {})
    return {"rules": [rule]} | ({"ingressClassName": hosting.ingress_class} if hosting.ingress_class else {})


def _pod(name: str, hosting: Hosting) -> Body:
    nginx = {
        "name": "nginx",
        "image": hosting.nginx_image,
        "command": ["nginx", "-e", "stderr", "-c", "/etc/website/nginx.conf", "-g", "daemon off;"],
        "ports": [{"name": "http", "containerPort": _PORT}],
        "readinessProbe": {"httpGet": {"path": "/", "port": "http"}, "periodSeconds": 2},
        # Requests still arrive for a moment after the pod has left its Service.
        "lifecycle": {"preStop": {"sleep": {"seconds": 2}}},
        "resources": {"requests": {"cpu": "5m", "memory": "16Mi"}, "limits": {"memory": "64Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": "website", "mountPath": "/etc/website", "readOnly": True},
            {"name": "tmp", "mountPath": "/tmp"},
        ],
    }
    security: Body = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    if not hosting.platform_assigns_ids:
        security["runAsUser"] = 65532
    return {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": security,
        "containers": [nginx],
        "volumes": [{"name": "website", "configMap": {"name": name}}, {"name": "tmp", "emptyDir": {}}],
    }
