"""The first process of the agent's container. It starts the agent again when that crashes or hangs.

The kubelet would do so only after a growing pause, and takes the pod out of its Service meanwhile. This runs with
`python -I -S` and imports little, because its memory counts as the agent's.
"""

import os
import select
import signal
import sys
import time

HEARTBEAT_VARIABLE = "SHELLAC_HEARTBEAT"  # the descriptor to which the agent writes while its event loop runs
RESTARTS_VARIABLE = "SHELLAC_RESTARTS"
TICK_SECONDS = 0.5
# Counted in ticks and not by the clock, so that a pause of the whole container is not taken for a hang.
_TICKS_TO_START, _TICKS_TO_HANG = 120, 20
_QUICK_RESTARTS = 5
_CALM_SECONDS = 30


class Supervisor:
    def __init__(self, ready_file: str, command: list[str]) -> None:
        self._ready_file, self._command = ready_file, command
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
        beats, writing_end = os.pipe()
        os.set_inheritable(writing_end, True)
        environment = os.environ | {HEARTBEAT_VARIABLE: str(writing_end), RESTARTS_VARIABLE: str(restarts)}
        agent = self._agent = os.posix_spawn(self._command[0], self._command, environment)
        os.close(writing_end)
        if self._stopping:
            os.kill(agent, signal.SIGTERM)
        ticks_left = _TICKS_TO_START
        while ticks_left:
            if not select.select([beats], [], [], TICK_SECONDS)[0]:
                ticks_left -= 1
            elif os.read(beats, 4096):
                ticks_left = _TICKS_TO_HANG
            else:
                break
        else:
            _log("the agent hangs")
            os.kill(agent, signal.SIGKILL)
        os.close(beats)
        self._agent = 0
        return os.waitstatus_to_exitcode(os.waitpid(agent, 0)[1])


def _log(message: str) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())
    line = f'{{"time": "{now}", "level": "error", "logger": "shellac.agent.supervisor", "message": "{message}"}}'
    print(line, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(Supervisor(sys.argv[1], sys.argv[2:]).run())
