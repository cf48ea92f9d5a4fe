"""One keep-alive client that never retries, for tests that change a cache while it is in use."""

import contextlib
import http.client
import threading

PAUSE = 0.02


@contextlib.contextmanager
def visitor(url, expect_failures=False):
    """Yields a list that gets each status, or the error. Unless told otherwise, all must be 200 in the end."""
    results, stop = [], threading.Event()

    def visit():
        # http.client connects again only after an answer that said "Connection: close".
        with contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=20)) as connection:
            while not stop.wait(PAUSE):
                try:
                    connection.request("GET", f"/page/{len(results) % 20}")
                    response = connection.getresponse()
                    response.read()
                    results.append(response.status)
                except (OSError, http.client.HTTPException) as error:
                    results.append(repr(error))
                    connection.close()

    thread = threading.Thread(target=visit)
    thread.start()
    try:
        yield results
    finally:
        stop.set()
        thread.join()
    assert results
    assert expect_failures or set(results) == {200}, [each for each in results if each != 200]
