"""Times a Triton GEMM under Triton and under warptune: a cold start, a new shape, and the winner.

Each runs in a process of its own, with empty caches. Needs PyTorch, Triton and a GPU.
"""

import json
import os
import subprocess
import sys
import tempfile

import torch
import triton
from triton_autotune import gemm, multiply, seconds_for_first_call

import warptune.triton

ROUNDS = 7


def first_calls(runtime: str) -> dict[str, object]:
    if runtime == "warptune":
        warptune.triton.install()
    cold, new_shape = seconds_for_first_call(4096), seconds_for_first_call(2048)
    if any(each.causes for each in warptune.triton.status()):
        raise SystemExit(f"the GEMM was not adopted: {warptune.triton.status()}")
    return {"cold start": cold, "new shape": new_shape, "winner": gemm.configs.index(gemm.best_config)}


def in_new_process(runtime: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        caches = {"TRITON_CACHE_DIR": f"{folder}/triton", "WARPTUNE_CACHE": f"{folder}/warptune"}
        return dict(
            json.loads(subprocess.check_output([sys.executable, __file__, runtime], env=os.environ | caches))
        )


def winner_seconds(numbers: list[int]) -> list[float]:
    """Both through Triton, in turn, at the new shape."""
    a, b, c = torch.randn(3, 2048, 2048, device="cuda", dtype=torch.bfloat16)
    configs = list(gemm.configs)

    def median_seconds(number: int) -> float:
        gemm.configs = [configs[number]]
        return float(triton.testing.do_bench(lambda: multiply(a, b, c), return_mode="median")) / 1000

    rounds = [[median_seconds(number) for number in numbers] for _ in range(ROUNDS)]
    return [sorted(times)[ROUNDS // 2] for times in zip(*rounds, strict=True)]


def main() -> None:
    theirs, ours = in_new_process("triton"), in_new_process("warptune")
    theirs["winner"], ours["winner"] = winner_seconds([int(theirs["winner"]), int(ours["winner"])])
    for name in theirs:
        ratio = theirs[name] / ours[name]
        print(f"{name:12} Triton {theirs[name]:.6f} s, warptune {ours[name]:.6f} s, vs_peer {ratio:.2f}")


if __name__ == "__main__":
    print(json.dumps(first_calls(sys.argv[1]))) if sys.argv[1:] else main()
