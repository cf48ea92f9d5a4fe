"""Exchanges whose exact lines matter, in varnishtest's language. It plays the client and the origin."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.local_cache import LocalCache, loopback_address
from tests.support.sites import Origin


@pytest.mark.parametrize("script", sorted(Path(__file__).with_name("wire").glob("*.vtc")), ids=lambda path: path.stem)
def test_script(script):
    origin = Origin()
    origin.servers["site-0"] = SimpleNamespace(address=(address := loopback_address()))
    with LocalCache({"preset": "plone", "rules": [{"varyByHeaders": ["X-Device"]}]}, origin) as cache:
        macros = [f"-Dorigin={address}:{origin.port}", f"-Dcache={cache.pods[0].address}:8080"]
        done = subprocess.run(["varnishtest", *macros, script], capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "passed" in done.stdout, done.stdout + done.stderr
