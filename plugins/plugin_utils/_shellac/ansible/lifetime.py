"""Ansible's workers have a session of their own, so they would outlive a closed terminal or a killed playbook."""

import functools
import multiprocessing
import os
import threading
import time

_POLL_SECONDS = 0.02


@functools.cache
def end_with_playbook() -> None:
    def watch(playbook: int | None) -> None:
        while os.getppid() == playbook:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=(parent.pid,), daemon=True).start()
