"""Kernels that several test files share."""

import itertools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import warptune as wt

ROOT = Path(__file__).parents[2]

AXPY = """
__global__ void axpy(const float* x, float* y, float a, int n) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
  for (int i = first; i < first + ITEMS && i < n; ++i) y[i] += a * x[i] + (ITEMS == 3);
}
"""

# Child processes share the cache.
_fresh = itertools.count(os.getpid() << 20)


def axpy(**options):
    """y += a * x, but wrong if ITEMS is 3. No stored winner applies to it, though its code is cached."""
    usual = {
        "space": {"ITEMS": [1, 2]},
        "key": ["n", str(next(_fresh))],
        "grid": "cdiv(n, 128 * ITEMS)",
    }
    return wt.Kernel(AXPY, **usual | options)


def start_python(code, **options):
    """In a process of its own, which can import this file."""
    script = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n" + textwrap.dedent(code)
    return subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def run_python(code, **options):
    process = start_python(code, **options)
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output
