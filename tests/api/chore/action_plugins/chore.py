"""A kind for the tests. A chore notes each attempt in the file `spec.journal`, and then does as `spec.do` says."""

import json
import os
import time
from pathlib import Path

from ansible.plugins.action import ActionBase
from ansible_collections.shellac.varnish.plugins.plugin_utils._shellac_run import OperatorRun


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        run = OperatorRun.load(self._task.args["operator_run"])
        files = sorted(Path(self._task.args["manifest"]).iterdir())
        for path in files:
            chore = json.loads(path.read_text())
            run.begin(chore)
            spec = chore["spec"]
            with open(spec["journal"], "a") as journal:
                entry = {"name": chore["metadata"]["name"], "at": time.time(), "pid": os.getpid(), "batch": len(files)}
                print(json.dumps({**entry, "is_last": path == files[-1], **spec}), file=journal)
            while spec["do"] == "hang" and not Path(spec["journal"] + ".go").exists():
                time.sleep(0.05)
            if spec["do"] == "crash":
                raise RuntimeError("the chore blew up")
            run.report(chore, error="the chore failed" if spec["do"] == "fail" else "")
        return {}
