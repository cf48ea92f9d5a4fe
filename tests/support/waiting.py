import socket
import time


def wait_until(condition, what="", timeout=90, interval=0.1, ignore=()):
    """Return the first true result of `condition()`. An AssertionError, or one of `ignore`, means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if last := condition():
                return last
        except (AssertionError, *ignore) as error:
            last = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or condition.__name__}; last result: {last!r}")
        time.sleep(interval)


def free_port(address="127.0.0.1"):
    with socket.socket() as listener:
        listener.bind((address, 0))
        return listener.getsockname()[1]
