"""Copies of the applications' sites, each serving at an address of the lab."""

import contextlib
import os
import shutil
import subprocess

from providers.host import CHECKOUT

from tests.support.sites import PORT
from tests.support.waiting import wait_until
from tests.support.wire import send

from .installed import (
    HERE,
    database,
    mediawiki_site,
    nextjs_site,
    plone_programs,
    plone_site,
    running,
    with_node,
    wordpress_site,
    zope_conf,
)

_SERVE_ZOPE = """
import sys, waitress
from Zope2.Startup.run import make_wsgi_app
waitress.serve(make_wsgi_app({}, sys.argv[1]), listen=sys.argv[2], threads=1)
"""


@contextlib.contextmanager
def plone(folder, address):
    """Yields a function that waits until it is up, so that something else can start meanwhile."""
    configuration = zope_conf(
        shutil.copytree(plone_site() / "instance", folder / "instance"), plone_site() / "templates"
    )
    with running(
        [plone_programs() / "python", "-c", _SERVE_ZOPE, configuration, f"{address}:{PORT}"], folder / "zope.log"
    ):
        yield lambda: wait_until(lambda: send(address, PORT, "GET", "/Plone/ok"), "Plone", 180, ignore=(OSError,))


@contextlib.contextmanager
def wordpress(folder, address):
    subprocess.run(["cp", "-a", f"{wordpress_site()}/.", folder], check=True)
    # The guide edits files of the running site, and PHP would keep their old code for 2 s.
    php = ["php", "-d", "opcache.revalidate_freq=0"]
    command = [*php, "-S", f"{address}:{PORT}", "-t", folder / "share/wordpress", HERE / "router.php"]
    with database(folder) as env, running(command, folder / "php.log", env=env):
        wait_until(lambda: send(address, PORT, "GET", "/wp-login.php"), "WordPress", ignore=(OSError,))
        yield


@contextlib.contextmanager
def serving(command, address, log, **options):
    with running(command, log, **options):
        wait_until(lambda: send(address, PORT, "GET", "/robots.txt"), log.stem, 120, ignore=(OSError,))
        yield


def nextjs(folder, address, release, settings):
    command = ["node_modules/.bin/next", "start", "--hostname", address, "--port", str(PORT)]
    env = with_node() | settings | {"RELEASE": release, "CONTENT": str(folder / "content")}
    return serving(command, address, folder / f"{address}.log", cwd=nextjs_site(), env=env)


def django(folder, address, settings):
    command = ["gunicorn", "--bind", f"{address}:{PORT}", "--threads", "2", "django_site:application"]
    env = os.environ | settings | {"PYTHONPATH": f"{HERE}:{folder}:{CHECKOUT}/examples/django"}
    return serving(command, address, folder / "django.log", cwd=folder, env=env)


def mediawiki(folder, address, settings):
    """Its files are shared, and its settings and database are copies."""
    root = mediawiki_site() / "share/mediawiki"
    shutil.copytree(mediawiki_site() / "data", folder / "data")
    own = (root / "LocalSettings.php").read_text().replace(str(mediawiki_site() / "data"), str(folder / "data"))
    (folder / "LocalSettings.php").write_text(own + settings)
    env = os.environ | {"MW_CONFIG_FILE": str(folder / "LocalSettings.php")}
    return serving(["php", "-S", f"{address}:{PORT}", "-t", root], address, folder / "php.log", env=env)
