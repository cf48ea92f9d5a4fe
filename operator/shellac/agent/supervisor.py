"""The first process of the agent's container. It starts the agent again when that crashes or hangs.

The kubelet would do so only after a growing pause, and takes the pod out of its Service meanwhile.

Most clients never repeat a purge. So the supervisor accepts their connections, lends each to the agent, and keeps it
open for the next agent until one of them has shut it down. It never reads from them.

This runs with `python -I -S` and imports little, because its memory counts as the agent's.
"""

import contextlib
import os
import select
import signal
import socket
import struct
import sys
import time

# These name descriptors. The agent writes to the line while its event loop runs, and gets connections from it.
LINE_VARIABLE = "SHELLAC_HEARTBEAT"
INVALIDATION_VARIABLE = "SHELLAC_INVALIDATION_LISTENERS"
API_VARIABLE = "SHELLAC_API_LISTENERS"
CHECK_VARIABLE = "SHELLAC_CHECK_LISTENER"
RESTARTS_VARIABLE = "SHELLAC_RESTARTS"
TICK_SECONDS = 0.5
# Counted in ticks and not by the clock, so that a pause of the whole container is not taken for a hang.
_TICKS_TO_START, _TICKS_TO_HANG = 120, 20
_QUICK_RESTARTS = 5
_CALM_SECONDS = 30
MOST_HELD = 4096  # further connections wait in the kernel's backlog
# The values of SO_LINGER. The agent sets the first while it owes a reply, which no later agent could give.
RESET_ON_CLOSE, ORDERLY_CLOSE = struct.pack("ii", 1, 0), struct.pack("ii", 0, 0)


def inherited(variable: str) -> list[socket.socket]:
    return [socket.socket(fileno=int(descriptor)) for descriptor in os.environ[variable].split()]


class Connections:
    def __init__(self, listeners: list[socket.socket]) -> None:
        self._listeners = listeners
        self._waiting: list[socket.socket] = []
        self._lent: dict[int, socket.socket] = {}
        self._reset: list[socket.socket] = []  # by their clients, maybe after a request that a hung agent has not read
        self._clients: dict[int, bytes] = {}  # Only accept() tells the address of one that has reset its connection.
        self._events = select.epoll()
        for listener in listeners:
            listener.setblocking(False)
            listener.set_inheritable(False)
            self._events.register(listener, select.EPOLLIN | select.EPOLLET)

    def lend_over(self, line: socket.socket) -> None:
        """To a new agent, beginning with those that the last one has left between two requests."""
        line.setblocking(False)
        self._events.register(line, select.EPOLLIN | select.EPOLLOUT | select.EPOLLET)
        left, self._reset = [*self._reset, *map(self._take_back, list(self._lent))], []
        for connection in left:
            if connection.getsockopt(socket.SOL_SOCKET, socket.SO_LINGER):
                connection.close()
        self._waiting[:0] = (connection for connection in left if connection.fileno() >= 0)

    def attend(self, line: socket.socket) -> None:
        """Returns when anything has happened, on the line too, and after a tick at the latest."""
        for descriptor, events in self._events.poll(TICK_SECONDS):
            if descriptor in self._lent and events & select.EPOLLERR:
                self._reset.append(self._take_back(descriptor))
            elif descriptor in self._lent:
                self._take_back(descriptor).close()
        for listener in self._listeners:
            with contextlib.suppress(OSError):
                while len(self._waiting) + len(self._lent) + len(self._reset) < MOST_HELD:
                    connection, address = listener.accept()
                    self._clients[connection.fileno()] = address[0].encode()
                    self._waiting.append(connection)
        with contextlib.suppress(OSError):
            while self._waiting:
                descriptor = self._waiting[0].fileno()
                socket.send_fds(line, [self._clients[descriptor]], [descriptor])
                self._lent[descriptor] = self._waiting.pop(0)
                self._events.register(descriptor, select.EPOLLHUP)

    def note_heartbeat(self) -> None:
        while self._reset:
            self._reset.pop().close()

    def _take_back(self, descriptor: int) -> socket.socket:
        self._events.unregister(descriptor)
        return self._lent.pop(descriptor)


class Supervisor:
    def __init__(self, ready_file: str, command: list[str]) -> None:
        self._ready_file, self._command = ready_file, command
        self._connections = Connections(inherited(INVALIDATION_VARIABLE))
        self._agent = 0
        self._stopping = False

    def run(self) -> int:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        restarts = in_a_row = 0
        while not self._stopping:
            started = time.monotonic()
            code = self._run_agent(restarts)
            # A pod that has never served loses nothing by failing, and Kubernetes then shows why.
            if self._stopping or not os.path.exists(self._ready_file):
                return code if code >= 0 else 128 - code
            _log(f"the agent {f'was killed by signal {-code}' if code < 0 else f'exited with {code}'}; restarting it")
            restarts, in_a_row = restarts + 1, in_a_row + 1 if time.monotonic() - started < _CALM_SECONDS else 1
            time.sleep(2 if in_a_row > _QUICK_RESTARTS else 0)
        return 0

    def _stop(self, number: int, _: object) -> None:
        self._stopping = True
        if self._agent:
            os.kill(self._agent, number)

    def _run_agent(self, restarts: int) -> int:
        line, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with line:
            with far_end:
                far_end.set_inheritable(True)
                environment = os.environ | {LINE_VARIABLE: str(far_end.fileno()), RESTARTS_VARIABLE: str(restarts)}
                agent = self._agent = os.posix_spawn(self._command[0], self._command, environment)
            if self._stopping:
                os.kill(agent, signal.SIGTERM)
            self._connections.lend_over(line)
            if self._hangs(line):
                _log("the agent hangs")
                os.kill(agent, signal.SIGKILL)
        self._agent = 0
        return os.waitstatus_to_exitcode(os.waitpid(agent, 0)[1])

    def _hangs(self, line: socket.socket) -> bool:
        """Returns when the agent has ended or fallen silent."""
        ticks_left, next_tick = _TICKS_TO_START, time.monotonic() + TICK_SECONDS
        while ticks_left:
            self._connections.attend(line)
            if time.monotonic() >= next_tick:
                ticks_left, next_tick = ticks_left - 1, time.monotonic() + TICK_SECONDS
            try:
                while line.recv(1):
                    ticks_left = _TICKS_TO_HANG
                    self._connections.note_heartbeat()
            except BlockingIOError:
                continue
            except ConnectionResetError:
                pass
            return False
        return True


def _log(message: str) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())
    line = f'{{"time": "{now}", "level": "error", "logger": "shellac.agent.supervisor", "message": "{message}"}}'
    print(line, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(Supervisor(sys.argv[1], sys.argv[2:]).run())
