"""Copies of the two applications' sites, each serving at an address of the lab."""

import contextlib
import shutil
import subprocess

from tests.support.sites import PORT
from tests.support.waiting import wait_until
from tests.support.wire import send

from .installed import HERE, database, plone_programs, plone_site, running, wordpress_site, zope_conf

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
