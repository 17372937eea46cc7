"""Times the tile library's example GEMM and the Triton GEMM in turn, both tuned, in one process.

Needs `warptune` on PATH, and PyTorch, Triton, CuPy and a GPU.
"""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import cupy
import numpy
import torch
import triton
import triton_autotune

SIZE = 4096
SPEC = Path(__file__).parent.parent / "examples/tiles/gemm.toml"


def warptune(*words: str) -> str:
    return subprocess.run(["warptune", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def tuned_example(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> Callable[[], None]:
    tuned = warptune(
        "tune", str(SPEC), "--shape", f"M={SIZE},N={SIZE},K={SIZE}", "--compiler", "llvm", "--json"
    )
    config = json.loads(tuned)["results"][0]["config"]
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        defines = [f"-D{name}={value}" for name, value in config.items()]
        compiled = warptune("compile", str(SPEC), *defines, "--emit", "cubin", "-o", cubin.name, "--json")
        kernel = cupy.RawModule(path=cubin.name).get_function(json.loads(compiled)["symbol"])
    shared_bytes = 2 * config["STAGES"] * (config["BM"] + config["BN"]) * config["BK"]
    kernel.max_dynamic_shared_size_bytes = shared_bytes
    blocks = SIZE // config["BM"] * (SIZE // config["BN"])
    arguments = (a.data_ptr(), b.data_ptr(), c.data_ptr(), *[numpy.int32(SIZE)] * 3)
    return lambda: kernel((blocks,), (32 * config["num_warps"],), arguments, shared_mem=shared_bytes)


def main() -> None:
    a, b, c = (torch.randn(SIZE, SIZE, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    launches: dict[str, Callable[[], None]] = {
        "tile example": tuned_example(a, b, c),
        "Triton": lambda: triton_autotune.multiply(a, b, c),
    }
    for launch in launches.values():
        c.fill_(float("nan"))
        launch()
        torch.testing.assert_close(c, a @ b.T, atol=0.5, rtol=0.02)
    milliseconds: dict[str, list[float]] = {name: [] for name in launches}
    for _ in range(20):
        for name, launch in launches.items():
            milliseconds[name].append(triton.testing.do_bench(launch, warmup=2, rep=5, return_mode="median"))
    for name, times in milliseconds.items():
        print(f"{name}: {2e-9 * SIZE**3 / statistics.median(times):.0f} TFLOP/s")


if __name__ == "__main__":
    main()
