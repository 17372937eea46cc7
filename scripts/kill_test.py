#!/usr/bin/env python3
"""Kills processes at random moments while eight of them compile and tune on one cache, which starts empty.

Afterwards no entry may be damaged, no helper left, no process blocked, and no reported winner lost.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROCESSES = 8
PATIENCE_SECONDS = 120
SOURCE = "__global__ void fill(int* x, int n) { if (threadIdx.x < n) x[threadIdx.x] = SALT + n * (A > 0); }"
SPEC = """
source = "fill.cu"
key = ["n"]
grid = 1
space.A = [1, 2, 3]
arguments.x = { size = "n", fill = 0 }
"""


class Trial:
    def __init__(self, program: Path, folder: Path, seed: int) -> None:
        self.program = program
        self.folder = folder
        self.environment = os.environ | {"WARPTUNE_CACHE": str(folder / "cache"), "WARPTUNE_CACHE_LAYERS": ""}
        self.random = random.Random(seed)
        self.lock = threading.Lock()
        self.kills = 0
        self.finished = 0
        # Follows the time that a process needs, so that kills fall on every part of it.
        self.horizon_seconds = 1.0
        self.winners: dict[int, set[int]] = {}
        self.problems: list[str] = []
        (folder / "fill.cu").write_text(SOURCE)
        (folder / "fill.toml").write_text(SPEC)

    def tune_command(self, salt: int, sizes: list[int]) -> list[str]:
        command = ["tune", str(self.folder / "fill.toml"), "--device=cpu", "--in-process", f"-DSALT={salt}"]
        return [str(self.program), *command, *(f"--shape=n={size}" for size in sizes)]

    def run_one(self) -> None:
        with self.lock:
            # New kernels keep coming, and several processes meet on each.
            salt = self.finished // 4 + self.random.randrange(2)
            sizes = self.random.sample(range(1, 9), 3)
            lifetime = self.random.uniform(0, self.horizon_seconds)
        command = self.tune_command(salt, sizes)
        with subprocess.Popen(
            command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            try:
                output, _ = process.communicate(timeout=lifetime)
            except subprocess.TimeoutExpired:
                process.kill()
                output, _ = process.communicate()
        with self.lock:
            self.winners.setdefault(salt, set()).update(sizes[: output.count("  winner ")])
            if process.returncode == -9:
                self.kills += 1
                self.horizon_seconds *= 1.05
                return
            self.finished += 1
            self.horizon_seconds *= 0.85
            if process.returncode != 0 or "rejected" in output:
                self.problems.append(f"a process failed with status {process.returncode}: {output}")

    def run_until(self, kills: int) -> None:
        while (self.kills < kills or self.finished < PROCESSES) and not self.problems:
            if self.horizon_seconds > PATIENCE_SECONDS:
                self.problems.append("no process finishes")
            self.run_one()

    def ask(self, command: list[str]) -> str:
        return subprocess.check_output(
            [*command, "--json"], env=self.environment, text=True, timeout=PATIENCE_SECONDS
        )

    def processes_left(self) -> int:
        count = 0
        for variables in Path("/proc").glob("[0-9]*/environ"):
            try:
                count += self.environment["WARPTUNE_CACHE"].encode() in variables.read_bytes()
            except OSError:
                continue
        return count

    def check(self) -> None:
        deadline = time.monotonic() + 5
        while self.processes_left() and time.monotonic() < deadline:
            time.sleep(0.05)
        if left := self.processes_left():
            self.problems.append(f"{left} helpers outlived their parents")
        if damaged := json.loads(self.ask([str(self.program), "cache", "info", "--verify"]))["damaged"]:
            self.problems.append(f"{damaged} entries are damaged")
        for salt, sizes in self.winners.items():
            # Size 9 is new, so this process has to store as well.
            for result in json.loads(self.ask(self.tune_command(salt, [*sizes, 9])))["results"][:-1]:
                if result["origin"] != "stored" or result["compiled"] != 0:
                    self.problems.append(f"the winner for SALT={salt}, {result['shape']} was lost")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path(__file__).parent.parent / "build/bin/warptune")
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=random.randrange(2**32))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="warptune-kills-") as folder:
        trial = Trial(options.program.resolve(), Path(folder), options.seed)
        with ThreadPoolExecutor(PROCESSES) as pool:
            list(pool.map(trial.run_until, [options.kills] * PROCESSES))
        trial.check()
    winners = sum(len(sizes) for sizes in trial.winners.values())
    print(f"seed {options.seed}: {trial.kills} kills, {trial.finished} finished, {winners} winners reported")
    print("\n".join(trial.problems) or "nothing was damaged, blocked, left behind or lost")
    return 1 if trial.problems else 0


if __name__ == "__main__":
    sys.exit(main())
