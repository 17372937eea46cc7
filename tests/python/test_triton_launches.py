"""What adopted kernels ask of the driver, which takes a process that has a stand-in for it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import warptune as wt

pytest.importorskip("torch")
pytest.importorskip("triton")

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    include = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include")
    flags = ["-std=c++20", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f"-I{include}"]
    subprocess.run(
        ["g++", *flags, HERE.parent / "driver/stand_in.cpp", "-o", folder / "libcuda.so.1"], check=True
    )
    (folder / "libcuda.so").symlink_to("libcuda.so.1")
    environment = os.environ | {
        "TRITON_LIBCUDA_PATH": str(folder),
        "LD_LIBRARY_PATH": str(folder),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")])),
    }

    def run(*command, status=0, cwd=None, **variables):
        done = subprocess.run(
            command, env=environment | variables, cwd=cwd, capture_output=True, text=True, timeout=900
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_launches_are_tritons_own(run):
    output = run(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", HERE / "triton_launches.py")
    assert " passed" in output and "skipped" not in output


PROGRAM = """
import sys
import recorded_gpu, torch, triton, triton.language as tl

@triton.jit
def fill(x, VALUE: tl.constexpr):
    tl.store(x, VALUE)

if "--no-compiler" in sys.argv:
    triton.compile = triton.compiler.compile = None
fill[(3,)](recorded_gpu.OnGpu(torch.zeros(1)), int(sys.argv[1]))
print(__name__, [each.grid for each in recorded_gpu.launches])
"""


def test_the_command_exports_a_program_and_serves_it_with_no_compiler(run, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = (sys.executable, "-m", "warptune.triton")
    saving = ("--save-bundle", "k.wtb", "--save-status", "status.json")
    assert "__main__ [[3, 1, 1]]" in run(*command, *saving, "program.py", "7", cwd=tmp_path)
    assert json.loads((tmp_path / "status.json").read_text()) == [
        {"name": "fill", "adopted": True, "causes": []}
    ]

    # Moving a kernel down its file changes nothing.
    (tmp_path / "program.py").write_text("\n\n" + PROGRAM)
    serving = (*command, "--bundle", "k.wtb", "-m", "program")
    assert "[[3, 1, 1]]" in run(*serving, "7", "--no-compiler", cwd=tmp_path, WARPTUNE_CACHE="/dev/null/none")
    assert "it has none with VALUE=8" in run(*serving, "8", status=1, cwd=tmp_path)
    assert "there is no program absent.py" in run(*command, "absent.py", status=2)


def test_the_example_goes_from_python_to_cpp(run, tmp_path):
    """The stand-in computes nothing, so the program finds its result wrong."""
    example = ROOT / "examples/triton"
    run(sys.executable, example / "export.py", "--arch", "sm_90a", tmp_path / "softmax.wtb")
    run(
        "cmake",
        "-S",
        example,
        "-B",
        tmp_path,
        f"-DCMAKE_PREFIX_PATH={wt.prefix()}",
        f"-DBUNDLE={tmp_path}/softmax.wtb",
    )
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "softmax", status=1, CUDA_HOME="/nonexistent") == "the result is wrong\n"
