"""An authority of the tests' own, its certificates, and the Secrets that hold them."""

import base64
import itertools
import ssl
import subprocess

_NEW = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
_numbers = itertools.count()


class Authority:
    def __init__(self, folder):
        self.folder = folder
        self.file, self._key = self._make("authority")

    def _make(self, name, *more):
        stem = self.folder / f"{name}-{next(_numbers)}"
        certificate, key = (stem.with_name(f"{stem.name}.{kind}") for kind in ("crt", "key"))
        command = [*_NEW, "-subj", f"/CN={stem.name}", "-keyout", key, "-out", certificate, *more]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key

    def issue(self, *names):
        """The files of a certificate and of its key."""
        alternatives = ",".join(f"DNS:{name}" for name in names)
        extensions = ["-addext", f"subjectAltName={alternatives}", "-addext", "basicConstraints=CA:FALSE"]
        return self._make("server", "-CA", self.file, "-CAkey", self._key, *extensions)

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
