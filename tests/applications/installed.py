"""Applications from their registries, each with a small site, kept in the cache. Tests run copies."""

import contextlib
import functools
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from providers import programs
from providers.host import CACHE, CHECKOUT, locked

from tests.support.environments import environment
from tests.support.guides import Guide
from tests.support.waiting import wait_until

HERE = Path(__file__).parent
PASSWORD = "only-for-tests"
_PLONE_VERSIONS = CHECKOUT / ".ci/plone.txt"
# Unpacked and not installed, since the package wordpress would bring Apache and start it.
_WORDPRESS_PACKAGES = ("wordpress", "wordpress-theme-twentytwentythree", "php-getid3", "libjs-underscore")


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout


@contextlib.contextmanager
def running(command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def built(name, sources, build):
    """A folder that `build` has filled. It is made again when one of the files `sources` changes."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    folder = CACHE / f"{name}-{digest}"
    with locked(name):
        if not (folder / "complete").exists():
            print(f"==> Building {name}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            build(folder)
            (folder / "complete").touch()
    return folder


@functools.cache
def plone_programs():
    return environment("plone", sys.executable, _PLONE_VERSIONS, "--requirements", _PLONE_VERSIONS)


def zope_conf(instance, templates):
    """Writes the configuration of an instance. `templates` is a folder for compiled templates."""
    (path := instance / "zope.conf").write_text(
        f"instancehome {instance}\n"
        f"<zodb_db main>\n<filestorage>\npath {instance}/var/Data.fs\nblob-dir {instance}/var/blobs\n</filestorage>\n"
        "mount-point /\n</zodb_db>\n"
        f"<environment>\nCHAMELEON_CACHE {templates}\n</environment>\n"
    )
    return path


def plone_site():
    def build(folder):
        instance, scripts = folder / "instance", plone_programs()
        (folder / "templates").mkdir()
        run(scripts / "mkwsgiinstance", "-d", instance, "-u", f"admin:{PASSWORD}")
        configuration = zope_conf(instance, folder / "templates")
        script = HERE / "add_plone_site.py"
        run(scripts / "zconsole", "run", configuration, script, env=os.environ | {"PASSWORD": PASSWORD})

    return built("plone-site", [_PLONE_VERSIONS, HERE / "add_plone_site.py"], build)


def _database_options(folder):
    return ["--no-defaults", f"--datadir={folder}/database", "--innodb-log-file-size=4M"]


@contextlib.contextmanager
def database(folder):
    """MariaDB on the files in `folder`. Gives the environment in which wp-config.php finds it."""
    # The path of a socket has to be short.
    with tempfile.TemporaryDirectory() as short:
        socket = Path(short, "socket")
        command = ["mariadbd", *_database_options(folder), f"--socket={socket}", "--skip-networking"]
        with running([*command, "--skip-grant-tables", "--user=root"], folder / "mariadb.log") as server:
            wait_until(socket.exists, "MariaDB", 60, 0.05)
            yield os.environ | {"DATABASE_SOCKET": str(socket)}
            server.terminate()
            server.wait()


def unpack(packages, folder):
    """Their /usr/share, with no installation."""
    with tempfile.TemporaryDirectory() as work:
        # The lists may be missing or old. Without root this fails, and the download says if that matters.
        subprocess.run(["apt-get", "update", "-qq"], capture_output=True, check=False)
        run("apt-get", "download", "-qq", *packages, cwd=work)
        for package in Path(work).glob("*.deb"):
            run("dpkg", "-x", package, work)
        run("cp", "-a", f"{work}/usr/share", folder)


def wordpress_site():
    def build(folder):
        unpack(_WORDPRESS_PACKAGES, folder)
        root = folder / "share/wordpress"
        (root / "wp-config.php").unlink(missing_ok=True)
        shutil.copy(HERE / "wp-config.php", root)
        run("mariadb-install-db", *_database_options(folder), "--skip-name-resolve", "--skip-test-db")
        with database(folder) as env:
            run("php", HERE / "install-wordpress.php", PASSWORD, cwd=root, env=env)

    return built("wordpress-site", [HERE / "wp-config.php", HERE / "install-wordpress.php"], build)


def mediawiki_site():
    def build(folder):
        unpack(("mediawiki", "mediawiki-classes"), folder)
        root = folder / "share/mediawiki"
        for link in [each for each in root.iterdir() if each.is_symlink()]:  # They lead to /etc and /var.
            link.unlink()
        (root / "includes/PlatformSettings.php").unlink(missing_ok=True)
        options = ["--dbtype=sqlite", f"--dbpath={folder}/data", "--scriptpath=", "--server=https://wiki.example.com"]
        run("php", "maintenance/install.php", *options, f"--pass={PASSWORD}", "Wiki", "The-editor", cwd=root)

    return built("mediawiki-site", [], build)


def with_node():
    programs.install("node")
    path = os.pathsep.join([str(programs.GROUPS["node"].prefix / "bin"), os.environ["PATH"]])
    return os.environ | {"PATH": path, "NEXT_TELEMETRY_DISABLED": "1"}


def nextjs_site():
    """It has two releases, which `RELEASE` chooses between."""
    handler, site = CHECKOUT / "examples/nextjs/shellac-cache-handler.js", HERE / "nextjs"

    def build(folder):
        shutil.copytree(site, folder, dirs_exist_ok=True)
        shutil.copy(handler, folder)
        (folder / "guide.config.js").write_text(Guide("docs/how-to/nextjs.md").block("js", "cacheHandler"))
        run("npm", "install", "--ignore-scripts", "--no-audit", cwd=folder, env=with_node())
        for release in ("one", "two"):
            run("node_modules/.bin/next", "build", cwd=folder, env=with_node() | {"RELEASE": release})

    return built("nextjs-site", [handler, *sorted(each for each in site.rglob("*") if each.is_file())], build)


if __name__ == "__main__":
    nextjs_site()
    mediawiki_site()
    wordpress_site()
    plone_site()
