import array
import collections
import copy
import ctypes
import dataclasses
import enum

import numpy as np
import pytest
from support import axpy

import warptune as wt


def test_a_call_that_tunes_has_the_effect_of_one_launch(arrays):
    kernel = axpy(grid=())
    x, y = arrays.of(range(1000)), arrays.of([1] * 1000)
    seen = []

    def grid(config):
        seen.append(dict(config))
        return wt.cdiv(1000, 32 * config["num_warps"] * config["ITEMS"])

    kernel(x, y, 2, 1000, grid=grid)
    assert (arrays.host(y) == 1 + 2 * np.arange(1000)).all()
    assert {config["ITEMS"] for config in seen} == {1, 2}
    seen.clear()
    kernel(x, y, 2.0, 1000, grid=grid)
    assert (arrays.host(y) == 1 + 4 * np.arange(1000)).all()
    (entry,) = kernel.table().entries()
    assert [config["ITEMS"] for config in seen] == [entry.config["ITEMS"]]
    assert (entry.arch == "cpu") == (arrays.device == "cpu")


def test_tune_prepare_and_launch(arrays):
    kernel = axpy(space={"ITEMS": [1, 2, 3]})
    x, y = arrays.of([1] * 10), arrays.of([0] * 10)
    result = kernel.tune(x, y, 1, 10)
    assert (result.origin, result.checked, result.measured) == ("tuned", "consensus", 3)
    assert [(each.config, each.reason) for each in result.rejected] == [({"ITEMS": 3}, "wrong")]
    assert result.candidates[0].time_us == result.time_us > 0
    assert kernel.prepare(x, y, 1, 10).config == result.config
    assert not arrays.host(y).any()
    kernel.launch({"ITEMS": 3}, x, y, 1, 10)
    assert (arrays.host(y) == 2).all()


def test_a_view_is_passed_without_a_copy(arrays):
    y = arrays.of([0] * 10)
    axpy()(arrays.of(range(10))[2:], y[5:], 1, 3)
    assert arrays.host(y).tolist() == [0] * 5 + [2, 3, 4, 0, 0]


def test_a_tensor_that_is_not_contiguous_warns_unless_the_kernel_is_strided(arrays):
    kernel, x, y = axpy(), arrays.of([[1, 2], [3, 4]]), arrays.of([0] * 4)
    with pytest.raises(wt.TuningWarning, match="not contiguous"):
        kernel(x.T, y, 1, 4)
    assert not arrays.host(y).any()
    kernel.strided = True
    kernel(x.T, y, 1, 4)
    assert arrays.host(y).tolist() == [1, 2, 3, 4]


def test_a_grid_function_also_sees_the_arguments(arrays):
    y = arrays.of([0] * 300)
    axpy(grid=())(arrays.of([1] * 300), y, 1, 300, grid=lambda meta: wt.cdiv(meta["n"], 128 * meta["ITEMS"]))
    assert (arrays.host(y) == 1).all()


def test_an_empty_tensor_does_nothing(arrays):
    assert axpy().tune(arrays.of([]), arrays.of([]), 1, 0).origin == "default"


def test_arguments_by_name_and_foreign_numbers(arrays):
    class Count(enum.IntEnum):
        FOUR = 4

    kernel, y = axpy(), arrays.of([0] * 4)
    kernel(arrays.of([1] * 4), n=np.int64(4), a=np.float32(2), y=y)
    kernel(arrays.of([1] * 4), y, np.float64(0.5), Count.FOUR, device=arrays.device)
    assert (arrays.host(y) == 2.5).all()


def test_a_numpy_scalar_is_a_number_even_if_it_offers_dlpack():
    class Exporting(np.float32):
        def __dlpack__(self, **options):
            return np.array(self).__dlpack__(**options)

    y = np.zeros(4, np.float32)
    axpy()(np.ones(4, np.float32), y, Exporting(2), 4)
    assert (y == 2).all()


X = np.ones(4, np.float32)
READ_ONLY = np.frombuffer(bytes(16), np.float32)


@pytest.mark.parametrize(
    "arguments, named, message",
    [
        ((X, X.astype(np.float64), 1, 4), {}, r"argument 2 \(float \*y\) cannot point to double"),
        ((X, READ_ONLY, 1, 4), {}, "was given const memory"),
        ((X, X.astype(">f4"), 1, 4), {}, "byte order"),
        ((X, np.array([None] * 4), 1, 4), {}, "holds numbers"),
        ((X, X, 1, 2**31), {}, "cannot hold 2147483648"),
        ((X, X, 1, 2**70), {}, "more than 64 bits"),
        ((X, X, 1, 1.5), {}, "1.5"),
        ((X, X, 1), {}, "takes 4 arguments"),
        ((X, X, 1, 4, "more"), {}, "takes 4 arguments"),
        ((X, X.ctypes.data, 1, 4), {}, "takes memory, but was given a number"),
        ((X, [1.0] * 4, 1, 4), {}, r"argument 2 \(y\) is a list"),
        ((X, X, "2", 4), {}, r"argument 3 \(a\) is a str"),
        ((X, X, 1), {"nn": 4}, "did you mean 'n'"),
        ((X, X, 1, 4), {"gird": 1}, "did you mean 'grid'"),
        ((X, X, 1, 4), {"a": 1}, "a is given twice"),
        ((X, X), {"n": 4}, "no value is given for a"),
        ((X, X, 1, 4), {"grid": 1.5}, "a grid is an integer"),
        ((X, X, 1, 4), {"grid": lambda config: (1, 1, 1, 1)}, "a grid is an integer"),
        ((X, X, 1, 4), {"stream": 0}, "the call is on the CPU"),
    ],
)
def test_a_wrong_call_is_refused(arguments, named, message):
    with pytest.raises(wt.Error, match=message):
        axpy(space={"ITEMS": [1]})(*arguments, **named)
    assert (X == 1).all()


def test_an_error_in_the_grid_callback_is_the_callers_own():
    kernel = axpy(grid=())
    with pytest.raises(KeyError, match="ITEM is not among ITEMS, num_warps, x"):
        kernel(X, X.copy(), 1, 4, grid=lambda config: config["ITEM"])
    with pytest.raises(wt.ArgumentError, match="given as 1.0"):
        kernel(X, X.copy(), 1, 4, grid=lambda config: 1 if config["ITEMS"] == 1 else 1.0)
    assert len(kernel.tune(X, X.copy(), 1, 4, grid=[1]).candidates) == 2


def test_a_launch_brings_shared_memory(arrays):
    source = """__global__ void reverse(int* x) {
      extern __shared__ int copy[];
      copy[threadIdx.x] = x[threadIdx.x];
      __syncthreads();
      x[threadIdx.x] = copy[31 - threadIdx.x];
    }"""
    x = arrays.of(range(32), "int32")
    wt.Kernel(source, num_warps=1)(x, grid=wt.Launch(1, shared_bytes=128))
    assert arrays.host(x).tolist() == list(range(31, -1, -1))


def test_plain_buffers_raw_pointers_and_other_producers():
    class Foreign:
        def __init__(self, inner):
            self.__dlpack__ = inner.__dlpack__

        __dlpack__ = None

    kernel, y = axpy(), array.array("f", [0] * 4)
    kernel(Foreign(X), y, 1, 4)
    pointer = wt.Pointer(y.buffer_info()[0], bytes=16, dtype=np.float32)
    kernel(wt.Pointer(X.ctypes.data, read_only=True), pointer, 1, 4, device="cpu")
    assert list(y) == [2] * 4
    with pytest.raises(wt.Error, match="y"):
        axpy()(X, wt.Pointer(pointer.address), 1, 4)


STRUCT = """
struct Task { const float* x; float* y; struct { short n; double scale[2]; } size; };
__global__ void run(Task task) {
  if (threadIdx.x < task.size.n) task.y[threadIdx.x] += task.x[threadIdx.x] * task.size.scale[1];
}
"""
Size = collections.namedtuple("Size", "n scale")


@dataclasses.dataclass
class Task:
    x: object
    y: object
    size: Size


def test_a_struct_is_filled_by_field_name(arrays):
    def reference(task):
        task.y += task.x * task.size.scale[1]

    kernel = wt.Kernel(STRUCT, space={"num_warps": [1, 2]}, key="task.size.n", grid=1, reference=reference)
    x, y = arrays.of([1, 2, 3]), arrays.of([0, 0, 0])
    assert kernel.tune(Task(x, y, Size(3, [0, 2]))).checked == "reference"
    kernel({"y": y, "x": x, "size": (3, (0, 2))})
    assert arrays.host(y).tolist() == [2, 4, 6]
    with pytest.raises(wt.ArgumentError, match="task has the fields x, y, size, but was given x, y"):
        kernel({"x": x, "y": y})
    with pytest.raises(wt.ArgumentError, match=r"task.size.n\) cannot hold 70000"):
        kernel(Task(x, y, Size(70000, [0, 2])))


def test_a_struct_may_be_given_as_bytes():
    class Pair(ctypes.Structure):
        _fields_ = [("a", ctypes.c_int), ("b", ctypes.c_float)]

    source = (
        "struct Pair { int a; float b; }; __global__ void add(Pair p, Pair* out) { *out = {p.a + 1, p.b}; }"
    )
    kernel, out = wt.Kernel(source, block=1, grid=1), np.zeros(1, "i4,f4")
    kernel(Pair(1, 2.5), out)
    kernel(out[0], out)
    assert out[0].tolist() == (3, 2.5)


def test_hints_and_memory_that_is_used_in_place(arrays):
    y = arrays.of([0] * 4)

    def reset():
        y[:] = 0

    kernel = axpy(key="phase")
    kernel(arrays.of([1] * 4), wt.InPlace(y, reset), wt.Hint("phase", np.int32(7)), 3, 4)
    assert arrays.host(y).tolist() == [3] * 4
    assert kernel.table().entries()[0].key == {"phase": 7}


def test_variables_reach_the_kernel(arrays):
    source = """__constant__ float weights[3]; __device__ int offset;
    __global__ void fill(float* out) { out[threadIdx.x] = weights[threadIdx.x] + offset; }"""
    kernel, out = wt.Kernel(source, block=3, grid=1), arrays.of([0] * 3)
    kernel.set("weights", np.float32([1, 2, 3]))
    kernel.set("offset", 10)
    kernel(out)
    assert arrays.host(out).tolist() == [11, 12, 13]
    with pytest.raises(wt.ArgumentError, match="contiguous"):
        kernel.set("weights", np.float32([1, 2, 3, 4])[::2])


def test_a_copied_model_shares_its_kernel():
    model = {"kernel": axpy()}
    assert copy.deepcopy(model)["kernel"] is model["kernel"]
