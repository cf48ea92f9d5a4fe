"""The set-up's part with apt, in a Debian 13 whose changes are thrown away."""

import shutil

import pytest
from providers import images
from providers.host import CHECKOUT, locked
from providers.layers import Layer


@pytest.fixture
def debian(tmp_path):
    with locked("images"):
        layer = Layer(tmp_path, images.debian())
    shutil.copytree(CHECKOUT / ".ci", layer.files / "shellac/.ci")
    layer.shell("mkdir -p /var/cache/apt; apt-get update -qq")
    return layer


def test_debian_13_has_every_package(debian):
    (debian.files / "shellac/.ci/apt-install").write_text('#!/bin/sh\napt-get install -s "$@" >/plan 2>&1; exit 1\n')
    debian.shell("! /shellac/.ci/setup all")
    plan = (debian.files / "plan").read_text()
    assert "Inst php-cli " in plan, plan


def test_a_package_neither_starts_nor_enables_its_service(debian):
    """The hook notes what a package is told when it asks whether it may start one."""
    hook = "DPkg::Pre-Invoke::='/usr/sbin/policy-rc.d cron start; echo $? >/answer'"
    debian.shell(f"printf '#!/bin/sh\\n' >/usr/sbin/policy-rc.d; /shellac/.ci/apt-install -o {hook} cron")
    assert (debian.files / "usr/sbin/cron").exists() and (debian.files / "answer").read_text() == "101\n"
    assert [*debian.files.glob("etc/systemd/system/*.wants/*"), *debian.files.glob("etc/rc2.d/S*")] == []
    assert (debian.files / "usr/sbin/policy-rc.d").read_text() == "#!/bin/sh\n", "the machine's own is back"
