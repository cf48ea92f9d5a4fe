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
    """It is left in TIME_WAIT, so for a minute the kernel gives it only to a server that asks for it by number."""
    with socket.create_server((address, 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]
