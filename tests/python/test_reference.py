import numpy as np
import pytest
from support import AXPY, axpy

import warptune as wt

X = np.ones(4, np.float32)


def write_in_place(first, second, factor, count):
    second += factor * first


@pytest.mark.parametrize(
    "reference",
    [lambda x, y, a: y + a * x, lambda a, x, y, n: {"y": y + a * x}, write_in_place],
    ids=["returned", "by_name", "in_place"],
)
def test_a_python_function_says_what_is_right(arrays, reference):
    kernel = axpy(space={"ITEMS": [3, 1]}, reference=reference)
    x, y = arrays.of(np.arange(12).reshape(3, 4)), arrays.of(np.ones((3, 4)))
    result = kernel.tune(x, y, 2, 12)
    assert (result.checked, result.config) == ("reference", {"ITEMS": 1})
    assert [each.reason for each in result.rejected] == ["wrong"]
    assert (arrays.host(y) == 1).all()


def test_a_strided_output_is_compared_where_it_lies(arrays):
    source = "__global__ void copy(const float* x, float* y) { y[2 * threadIdx.x] = x[threadIdx.x]; }"
    kernel = wt.Kernel(source, space={"UNUSED": [1, 2]}, block=3, grid=1, reference=lambda x: x, strided=True)
    assert kernel.tune(arrays.of([1, 2, 3]), arrays.of([9] * 7)[1::2]).checked == "reference"


def test_the_function_may_keep_what_it_was_given(arrays):
    kept = []

    def reference(x, y):
        y += x
        kept.append(y)

    axpy(reference=reference).tune(arrays.of([1] * 4), arrays.of([1] * 4), 1, 4)
    assert arrays.host(kept[0]).tolist() == [2] * 4


def test_a_kernel_or_a_file_may_be_the_reference(tmp_path):
    np.save(tmp_path / "y.npy", 2 * X)
    for reference in (wt.Kernel(AXPY, defines={"ITEMS": 1}, grid=1), {"y": tmp_path / "y.npy"}):
        assert axpy(space={"ITEMS": [3, 1]}, reference=reference).tune(X, X.copy(), 1, 4).config == {
            "ITEMS": 1
        }


def test_an_error_keeps_its_traceback():
    def faulty(x):
        raise LookupError

    with pytest.raises(LookupError) as caught:
        axpy(reference=faulty)(X, X.copy(), 1, 4)
    assert caught.traceback[-1].name == "faulty"


@pytest.mark.parametrize(
    "reference, error, message",
    [
        (lambda x: 1 / 0, ZeroDivisionError, "division"),
        (lambda x: 5 * x, wt.TuningError, "wrong"),
        (lambda x: None, wt.ArgumentError, "neither takes an output nor returns one"),
        (lambda x: x[:2], wt.ArgumentError, r"the shape \(2,\), but it has \(4,\)"),
        (lambda x: (x, x), wt.ArgumentError, "may write y"),
        (lambda x: "four", wt.ArgumentError, "cannot be stored"),
        (lambda left, right: left, wt.OptionError, "some of x, y, a, n by name"),
    ],
)
def test_a_faulty_reference_stops_the_call(reference, error, message):
    y = X.copy()
    with pytest.raises(error, match=message):
        axpy(reference=reference)(X, y, 1, 4)
    assert (y == 1).all()
