import numpy as np
import pytest
from support import AXPY, axpy

import warptune as wt

FILL = "template <class T, int Value> __global__ void fill(T* out) { out[threadIdx.x] = T(float(Value)); }"
X = np.ones(4, np.float32)


@pytest.mark.parametrize("name", ["float16", "int64"])
def test_dtypes_serve_as_template_arguments(arrays, name):
    out = arrays.of([0, 0], name)
    wt.Kernel(FILL, name="fill", template_arguments=[out.dtype, 7], block=2)(out, grid=1)
    assert arrays.host(out).tolist() == [7, 7]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
def test_small_floats_serve_as_defines(on_torch, name):
    torch, device = on_torch
    kernel = wt.Kernel(FILL, name="fill<TYPE, 3>", defines={"TYPE": getattr(torch, name)}, block=2, grid=1)
    out = torch.zeros(2, device=device).to(getattr(torch, name))
    kernel(out)
    assert out.float().tolist() == [3, 3]
    with pytest.raises(wt.ArgumentError, match="cannot point to __half"):
        kernel(out.half())


def test_numpy_has_bfloat16_through_ml_dtypes():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    out = np.zeros(2, bfloat16)
    wt.Kernel(FILL, name="fill<TYPE, 3>", defines={"TYPE": bfloat16}, block=2, grid=1)(out)
    assert out.tolist() == [3, 3]


def test_lists_constraints_and_sources_may_be_python(tmp_path):
    kernel = wt.Kernel(
        lambda config: AXPY.replace("ITEMS", str(config["ITEMS"])),
        configs=[{"ITEMS": items} for items in np.arange(1, 5)],
        space={"num_warps": range(1, 3)},
        where=[lambda config: config["ITEMS"] != 3, "num_warps * ITEMS <= 2"],
        search=wt.Search(strategy="exhaustive"),
        tolerance=wt.Tolerance(relative=0, absolute=0),
        grid=1,
    )
    tried = {
        (each.config["ITEMS"], each.config["num_warps"]) for each in kernel.tune(X, X.copy(), 1, 4).candidates
    }
    assert tried == {(1, 1), (1, 2), (2, 1)}
    (tmp_path / "axpy.cu").write_text(AXPY)
    for source in (tmp_path / "axpy.cu", str(tmp_path / "axpy.cu")):
        signature = wt.Kernel(source, defines={"ITEMS": 1}).signature("cpu")
        assert [each.name for each in signature.parameters] == ["x", "y", "a", "n"]


def test_stages_workspaces_and_implementations(arrays):
    source = """
    __global__ void halves(const float* x, float* parts) {
      parts[threadIdx.x] = x[2 * threadIdx.x] + x[2 * threadIdx.x + 1];
    }
    __global__ void finish(const float* parts, float* total) { *total = parts[0] + parts[1]; }
    """
    stages = [wt.Stage(kernel="halves", grid=1, block=2), wt.Stage(kernel="finish", grid=1, block=1)]
    kernel = wt.Kernel(
        source,
        signature="const float* x, float* total",
        implementations=[
            wt.Implementation(name="never", when=0, kernel="finish"),
            wt.Implementation(name="split", stages=stages, workspaces={"parts": wt.Workspace(8)}),
        ],
    )
    x, total = arrays.of([1, 2, 3, 4]), arrays.of([0])
    plan = kernel.prepare(x, total)
    assert (plan.implementation, plan.workspace_bytes) == ("split", 8)
    kernel(x, total)
    assert arrays.host(total).tolist() == [10]


def test_compiling_for_a_gpu_needs_none():
    (binary,) = axpy().compile("sm_90a", {"ITEMS": 2})
    assert ".target sm_90a" in binary.ptx
    assert binary.image.startswith(b"\x7fELF") and binary.resources.registers > 0


def test_a_compile_error_quotes_the_source():
    with pytest.raises(wt.CompileError, match="undeclared identifier 'missing'"):
        wt.Kernel(b"__global__ void bad(float* x) { *x = missing; } // \xff")(X.copy(), grid=1)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"defines": {"TYPE": np.complex64}}, r"defines\['TYPE'\] takes a number, a string, or a dtype"),
        ({"defines": ["TYPE"]}, "defines takes a dict"),
        ({"space": {"ITEMS": [None]}}, r"space\['ITEMS'\] takes"),
        ({"key": [lambda n: n]}, "key takes a number, or an expression"),
        ({"grid": lambda config: 1}, "pass a function to the call"),
        ({"on_miss": "closest"}, "on_miss takes 'tune'"),
        ({"search": "random"}, "search takes warptune.Search"),
        ({"keys_kept": -1}, "keys_kept takes an integer from 0 up"),
        ({"reference": 3}, "reference takes a function"),
        ({"reference": print, "on_miss": "background"}, "cannot serve background tuning"),
        ({"template_arguments": 0}, "needs the kernel's name"),
    ],
)
def test_wrong_options_are_refused_by_name(options, message):
    with pytest.raises(wt.OptionError, match=message):
        axpy(**options)


def test_warnings_are_pythons_own():
    with pytest.warns(wt.TuningWarning, match="axpy") as caught:
        axpy(space={"ITEMS": [1, 3]})(X, X.copy(), 1, 4)
    assert caught[0].filename == __file__


def test_a_source_function_may_give_a_cubin():
    source = 'extern "C" __global__ void k(int* x) { *x = V; }'
    cubins = {v: wt.Kernel(source, defines={"V": v}).compile("sm_80")[0].image for v in (1, 2)}
    kernel = wt.Kernel(lambda config: cubins[config["V"]], space={"V": [1, 2]}, signature="int* x")
    assert kernel.compile("sm_80", {"V": 2})[0].image == cubins[2]
    assert kernel.bundle(archs=["sm_80"], configs=[{"V": 2}]).contents()[0].variants == 1
