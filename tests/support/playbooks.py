"""Run ansible-playbook as a user does, with the checkout as the installed collection."""

import json
import os
import re
import subprocess
from dataclasses import dataclass

from providers.host import link_collection


@dataclass
class PlaybookRun:
    returncode: int
    output: str

    @property
    def changed(self):
        counts = re.findall(r" changed=(\d+) ", self.output.rpartition("PLAY RECAP")[2])
        assert counts, self.output
        return sum(map(int, counts))


def run_playbook(playbook, *arguments, kubeconfig=None, variables=None, env=None, check=True, cwd=None):
    """`playbook` is a name such as "shellac.varnish.deploy", or a path."""
    environment = {
        **os.environ,
        "ANSIBLE_COLLECTIONS_PATH": str(link_collection()),
        "ANSIBLE_NOCOLOR": "1",
        **({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {}),
        **(env or {}),
    }
    extra = ["-e", json.dumps(variables, default=str)] if variables else []
    done = subprocess.run(
        ["ansible-playbook", str(playbook), *extra, *map(str, arguments)],
        env=environment,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert not (check and done.returncode), done.stdout
    return PlaybookRun(done.returncode, done.stdout)
