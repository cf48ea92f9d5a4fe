"""An authority of the tests' own, its certificates, and the Secrets that hold them."""

import base64
import itertools
import ssl
import subprocess

_NEW = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
_numbers = itertools.count()


def _make(stem, *more):
    certificate, key = (stem.with_name(f"{stem.name}.{kind}") for kind in ("crt", "key"))
    command = [*_NEW, "-subj", f"/CN={stem.name}", "-keyout", key, "-out", certificate, *more]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def _issue(stem, authority, alternatives):
    extensions = ["-addext", f"subjectAltName={','.join(alternatives)}", "-addext", "basicConstraints=CA:FALSE"]
    return _make(stem, "-CA", authority[0], "-CAkey", authority[1], *extensions)


def authority_without_key_usage(folder, address="127.0.0.1"):
    """As MicroK8s makes it. Writes ca.crt, and server.crt and server.key for the address."""
    folder.mkdir(exist_ok=True)
    authority = _make(folder / "ca")
    _issue(folder / "server", authority, [f"IP:{address}"])
    return authority[0]


class Authority:
    def __init__(self, folder):
        self.folder = folder
        self.file, self._key = _make(folder / f"authority-{next(_numbers)}")

    def issue(self, *names):
        """The files of a certificate and of its key."""
        stem = self.folder / f"server-{next(_numbers)}"
        return _issue(stem, (self.file, self._key), [f"DNS:{name}" for name in names])

    def server_context(self, *names):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.issue(*names))
        return context

    def client_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.file)
        return context

    def secret(self, name):
        return secret(name, {"ca.crt": self.file})

    def server_secret(self, name, *names):
        return secret(name, dict(zip(("tls.crt", "tls.key"), self.issue(*names), strict=True)))


def secret(name, files):
    data = {key: base64.b64encode(file.read_bytes()).decode() for key, file in files.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}
