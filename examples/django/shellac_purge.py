"""Purges pages from Shellac by the tags in their header `xkey`. It needs the setting SHELLAC_URL."""

import json
import urllib.request

from django.conf import settings
from django.db import transaction


def purge(*tags: str) -> None:
    """Waits for the commit, so that no visitor can store the old page again."""

    def send() -> None:
        body = json.dumps({"keys": tags}).encode()
        with urllib.request.urlopen(f"{settings.SHELLAC_URL}/purge/xkey", body, timeout=15) as reply:
            if reply.status != 200:
                raise RuntimeError(f"Shellac did not purge {tags} on every pod: {reply.read().decode()}")

    transaction.on_commit(send, robust=True)
