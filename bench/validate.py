"""`shellac validate` without the VCL compile: the time for one manifest, and its growth to 1,000."""

import subprocess
import tempfile
import time
from pathlib import Path

from providers.host import CHECKOUT, VENV_BIN


def seconds(count: int) -> float:
    text = (CHECKOUT / "examples/03-rules-and-snippets/cache.yaml").read_text()
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            Path(folder, f"{number}.yaml").write_text(text.replace("name: web", f"name: web-{number}"))
        times = []
        for _ in range(3):
            started = time.perf_counter()
            done = subprocess.run([VENV_BIN / "shellac", "validate", "--no-compile", folder], capture_output=True)
            times.append(time.perf_counter() - started)
            assert (done.returncode, done.stdout.count(b" is valid")) == (0, count), done.stderr
    return min(times)


def main() -> None:
    one = seconds(1)
    print(f"   1 manifest:  {one:.2f} s (target: under 1 s)")
    each = {}
    for count in (100, 1000):
        each[count] = ((total := seconds(count)) - one) / (count - 1)
        print(f"{count:4} manifests: {total:.2f} s, {each[count] * 1000:.1f} ms for each further one")
    print(f"cost of each at 1,000 to that at 100: {each[1000] / each[100]:.2f} (1 is linear)")
