"""Times the commands that read tables, at 1,000 and at 10,000 keys of 32 candidates.

Usage: table_scale.py [the warptune program]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SPEC = """
source = "mark.cu"
key = ["n"]
grid = 1
space = { A = [1, 2, 3, 4], B = [1, 2, 3, 4], C = [1, 2] }
arguments = { x = { size = 1, fill = 0 }, n = 0 }
"""


def measure(program: str, folder: Path, command: str) -> tuple[float, float]:
    """Returns the seconds of processor time, and the most megabytes in use."""
    child = subprocess.Popen([program, *command.split()], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"warptune {command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def write_copies(tuned: Path, keys: range, path: Path) -> None:
    entry = json.loads(tuned.read_text())["entries"][0]
    del entry["checksum"]
    with path.open("w") as file:
        file.write('{"format": "warptune-table", "version": 1, "entries": [')
        for key in keys:
            file.write(("" if key == keys[0] else ",") + json.dumps({**entry, "key": {"n": key}}))
        file.write("]}")


def main() -> None:
    program = str(Path(sys.argv[1] if len(sys.argv) > 1 else "build/bin/warptune").resolve())
    commands = {
        "merge": "table merge even.json odd.json -o all.json",
        "show": "table show all.json",
        "diff": "table diff all.json all.json",
        "report": "report all.json -o report.html",
        "export": "export mark.toml --table all.json -o all.wtb",
        "run a bundle": "run all.wtb --device cpu",
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "mark.cu").write_text("__global__ void mark(int* x, int n) { *x = n; }")
        (folder / "mark.toml").write_text(SPEC)
        measure(program, folder, "tune mark.toml --device cpu -o tuned.json")
        for keys in (1_000, 10_000):
            write_copies(folder / "tuned.json", range(0, keys, 2), folder / "even.json")
            write_copies(folder / "tuned.json", range(1, keys, 2), folder / "odd.json")
            for label, command in commands.items():
                seconds, megabytes = measure(program, folder, command)
                print(f"{keys} keys, {label}: {seconds:.3f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
