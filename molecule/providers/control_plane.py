"""Credentials and command lines for the bare etcd and API server of the tests that need no pods."""

import json
import secrets
from dataclasses import dataclass
from pathlib import Path

from .host import run

SERVICE_NETWORK = "10.96.0.0/16"
API_SERVICE_ADDRESS = "10.96.0.1"


@dataclass(frozen=True)
class ControlPlane:
    folder: Path
    address: str
    port: int = 6443
    etcd_port: int = 2379
    etcd_peer_port: int = 2380

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"

    @property
    def certificate(self) -> Path:
        return self.folder / "api.crt"

    @property
    def key(self) -> Path:
        return self.folder / "api.key"

    @property
    def signing_key(self) -> Path:
        return self.folder / "service-accounts.key"

    def write_credentials(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        names = f"IP:{self.address},IP:{API_SERVICE_ADDRESS},DNS:kubernetes.default.svc,DNS:localhost"
        run("openssl", "genrsa", "-out", self.signing_key, "2048")
        run(
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
            *("-days", "365", "-subj", "/CN=kubernetes", "-addext", f"subjectAltName={names}"),
            *("-addext", "keyUsage=digitalSignature,keyCertSign", "-keyout", self.key, "-out", self.certificate),
        )
        token = secrets.token_hex(16)
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        cluster = {"server": f"https://{self.address}:{self.port}", "certificate-authority": str(self.certificate)}
        self.kubeconfig.touch(mode=0o600)
        self.kubeconfig.write_text(json.dumps(kubeconfig_for(cluster, token)))

    def etcd_command(self) -> list[str]:
        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{self.etcd_peer_port}"
        return [
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",  # the data dies with the cluster
        ]

    def api_server_command(self) -> list[str]:
        return [
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            f"--bind-address={self.address}",
            f"--advertise-address={self.address}",
            f"--secure-port={self.port}",
            "--authorization-mode=RBAC",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            f"--service-account-key-file={self.signing_key}",
            f"--service-account-signing-key-file={self.signing_key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-cluster-ip-range={SERVICE_NETWORK}",
            "--kubelet-preferred-address-types=InternalIP",
            # It needs progress reports that Debian 12's etcd lacks; with it, a watch with no resourceVersion fails.
            "--feature-gates=WatchList=false",
        ]


def kubeconfig_for(cluster: dict[str, str], token: str) -> dict[str, object]:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "local",
        "clusters": [{"name": "local", "cluster": cluster}],
        "users": [{"name": "local", "user": {"token": token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
    }
