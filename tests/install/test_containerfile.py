"""The Containerfile, built by buildah over Debian's Python 3.13, and both programs run from the result.

They run as a user that the image does not know, and reach the API server through an authority with no keyUsage.
"""

import json
import os
import subprocess
import tomllib

import pytest
from providers import images
from providers.host import CHECKOUT, VENV_BIN, locked, run
from providers.layers import cached_layer, forget_old_layers

from tests.support.api_proxy import ApiProxy
from tests.support.lab import lab
from tests.support.operator import IMAGES, installation, is_settled, zero_pod_cache
from tests.support.pods import PodCache
from tests.support.python313 import python313
from tests.support.sites import Site
from tests.support.waiting import wait_until

UID = 1000680000
ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount"
pytestmark = pytest.mark.timeout(900)


def base_image():
    """It carries the wheels that the build needs, so only its first use on a machine downloads anything."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    wanted = project["project"]["dependencies"] + project["build-system"]["requires"]

    def fill(layer):
        layer.shell("apt-get update -qq; apt-get install -y -qq --no-install-recommends python3-venv")
        options = (f"--dest={layer.files}/wheels", "--only-binary=:all:", f"--constraint={images.VERSIONS}")
        run(VENV_BIN / "pip", f"--python={python313()}", "download", "--quiet", *options, *wanted)
        layer.shell("printf '[global]\\nno-index = true\\nfind-links = /wheels\\n' >/etc/pip.conf")

    with locked("images"):
        python = images.python().top
    with locked("wheels"):
        layer = cached_layer("wheels", f"{images.PYTHON} {wanted} {images.VERSIONS.read_text()}", python, fill)
        forget_old_layers("wheels", keep=2)
    return images.Image("base", layer, {})


@pytest.fixture(scope="module")
def in_image(tmp_path_factory):
    """Gives the start of a command line that runs in the image, with these folders mounted."""
    folder, base = tmp_path_factory.mktemp("buildah"), base_image()
    buildah = ["buildah", f"--root={folder}/store", f"--runroot={folder}/run", "--storage-driver=overlay"]
    buildah += ["--storage-opt=overlay.skip_mount_home=true"]
    images.write_archive(folder / "base.tar", [base])
    run(*buildah, "pull", f"docker-archive:{folder}/base.tar")
    options = ("--isolation=chroot", "--pull-never", f"--build-arg=BASE={base.name}", "--tag=localhost/built")
    run(*buildah, "build", *options, "--file", CHECKOUT / "Containerfile", CHECKOUT)
    settings = json.loads(run(*buildah, "inspect", "localhost/built"))["OCIv1"]["config"]
    assert (settings["User"], settings["Entrypoint"]) == ("65532:65532", ["shellac"])
    container = run(*buildah, "from", "--pull-never", "localhost/built").strip()
    root = run(*buildah, "mount", container).strip()

    def command(mounts):
        # `buildah run` would give the user an entry in /etc/passwd.
        steps = [f"mount --rbind {source} {root}{target}" for target, source in {"/dev": "/dev", **mounts}.items()]
        steps += [f"mount -t proc proc {root}/proc", f"mount -t tmpfs tmpfs {root}/tmp"]
        script = "; ".join([*steps, f"mount -o remount,bind,ro {root}", 'exec "$@"'])
        enter = ["chroot", f"--userspec={UID}:0", root, "/usr/bin/env", *settings["Env"], "HOME=/"]
        return ["unshare", "--mount", "sh", "-ec", script, "-", *enter]

    os.makedirs(f"{root}/var/lib/varnish")
    yield command
    run(*buildah, "rm", "--all")
    run(*buildah, "rmi", "--all")


@pytest.fixture(scope="module")
def kube(in_image, tmp_path_factory):
    with lab(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture(scope="module")
def proxy(kube, tmp_path_factory):
    with ApiProxy(kube, tmp_path_factory.mktemp("proxy")) as running:
        yield running


def test_the_agent_runs_a_cache(kube, namespace, proxy, in_image):
    with Site(kube, namespace) as site, PodCache(kube, namespace, {"backends": [site.backend()]}) as cache:
        [pod] = cache.pods
        pod.kill("agent")
        (pod.folder / ACCOUNT[1:] / "ca.crt").write_text(proxy.ca_file.read_text())
        run("chown", "-R", str(UID), pod.folder / "run", pod.folder / "varnish")
        (pod.folder / "run/vinyl/cluster.json").unlink(missing_ok=True)
        agent = cache.containers["agent"]
        start = in_image({"/run": "/run", "/var/lib/varnish": "/var/lib/varnish"})
        pod.start("agent", [*start, f"KUBERNETES_SERVICE_PORT={proxy.port}", *agent["command"], *agent.get("args", [])])

        cache.update({"backends": [site.backend()], "vcl": {"snippets": {"vclDeliver": 'set resp.http.By = "image";'}}})
        cache.settle()
        assert cache.get("/page").headers["By"] == "image"
        assert cache.get("/page").hit
        assert cache.invalidate("PURGE", "/page").status == 200
        assert not cache.get("/page").hit


def test_the_operator_reconciles_a_cache(kube, namespace, proxy, in_image, tmp_path):
    with installation(kube, namespace) as operator, (tmp_path / "log").open("w") as log:
        account = tmp_path / ACCOUNT[1:]
        account.mkdir(parents=True)
        (account / "token").write_text(kube.service_account_token(f"{namespace}-operator", namespace))
        (account / "ca.crt").write_text(proxy.ca_file.read_text())
        (account / "namespace").write_text(namespace)
        container = operator.object("Deployment")["spec"]["template"]["spec"]["containers"][0]
        environment = {"PATH": os.environ["PATH"], "POD_NAMESPACE": namespace, **IMAGES}
        environment |= {"KUBERNETES_SERVICE_HOST": proxy.address, "KUBERNETES_SERVICE_PORT": str(proxy.port)}
        command = [*in_image({"/run": tmp_path / "run"}), *container["command"], *container["args"]]
        with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            try:
                kube.apply(zero_pod_cache("web"), namespace)
                wait_until(lambda: process.poll() or is_settled(kube.get("VinylCache", "web", namespace)))
            finally:
                process.terminate()
                print((tmp_path / "log").read_text()[-5000:])
        assert process.returncode == 0
        assert kube.get("StatefulSet", "web", namespace)
