"""Runs the shell blocks of a page of the manual, as they are printed."""

import json
import os
import re
import subprocess
from pathlib import Path

import yaml
from providers.host import CHECKOUT

_STEP = re.compile(r"```sh\n(.*?)```\n(?:\n *```output\n(.*?)```)?", re.DOTALL)
_END = "--- end of step ---"


class Guide:
    """`with Guide(page) as guide` fails unless every block was run.

    A block may be followed by an `output` block, whose lines must all appear; `…` there stands for any text.
    `stand_ins` replaces what a reader would, such as a namespace's name. Each must be needed.
    """

    def __init__(self, page, folder=CHECKOUT, env=None, stand_ins=None):
        self.folder, self.env, self.stand_ins = folder, {**os.environ, **(env or {})}, dict(stand_ins or {})
        self._text = (CHECKOUT / page).read_text()
        self._left = _STEP.findall(self._text)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if not failure:
            assert [commands for commands, _ in self._left] == [], "these blocks were not run"
            assert [old for old in self.stand_ins if old not in self._text] == [], "these stand-ins are not needed"

    def run(self, *marks):
        """The first block left that holds each mark, or with no mark all that are left, in one shell."""
        steps = [self._take(mark) for mark in marks or [""] * len(self._left)]
        script = "".join(f"{self._filled(commands)}\necho '{_END}'\n" for commands, _ in steps)
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], cwd=self.folder, env=self.env, **options)
        assert done.returncode == 0, script + done.stdout
        for (commands, shown), output in zip(steps, done.stdout.split(_END)[:-1], strict=True):
            for part in re.split(r"\n|…", shown):
                assert part.strip() in output, commands + output
        return done.stdout

    def leave_out(self, mark):
        self._take(mark)

    def yaml_block(self, mark):
        return self.block("yaml", mark)

    def block(self, language, mark):
        (text,) = (text for text in re.findall(rf"```{language}\n(.*?)```", self._text, re.DOTALL) if mark in text)
        return self._filled(text)

    def _take(self, mark):
        step = next(step for step in self._left if mark in step[0])
        self._left.remove(step)
        return step

    def _filled(self, text):
        if not self.stand_ins:
            return text
        return re.sub("|".join(map(re.escape, self.stand_ins)), lambda match: str(self.stand_ins[match[0]]), text)


def in_namespace(kube, namespace, folder, context="production"):
    """The environment of a reader whose kubeconfig's context has this namespace."""
    config = yaml.safe_load(kube.kubeconfig.read_text())
    config["contexts"] = [{"name": context, "context": config["contexts"][0]["context"] | {"namespace": namespace}}]
    (path := Path(folder, "kubeconfig")).write_text(json.dumps(config | {"current-context": context}))
    path.chmod(0o600)
    return {"KUBECONFIG": str(path)}
