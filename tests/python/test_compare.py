import numpy as np
import pytest

import warptune as wt

# V = 1 writes the same values in another order, and V = 2 other values.
SHUFFLE = """
__global__ void shuffle(TYPE* y) { y[(threadIdx.x + V) % 4] = float(threadIdx.x + 1 + V / 2); }
"""


def tune(compare, dtype=np.float32, **options):
    kernel = wt.Kernel(
        SHUFFLE,
        defines={"TYPE": dtype},
        space={"V": [0, 1, 2]},
        block=4,
        grid=1,
        retune=True,
        compare=compare,
        **options,
    )
    return kernel.tune(np.zeros(4, dtype))


@pytest.mark.parametrize("worker", [False, True])
@pytest.mark.parametrize("reference", [None, lambda: np.arange(1, 5)], ids=["consensus", "reference"])
def test_a_function_on_arrays_decides(worker, reference):
    def compare(name, values, expected):
        assert (name, values.dtype, expected.shape) == ("y", np.float32, (4,))
        return (np.sort(values) == np.sort(expected)).all(), f"its sum is {values.sum()}"

    result = tune(compare, worker=worker, reference=reference)
    assert [each.config for each in result.rejected] == [{"V": 2}]
    assert "compare rejects y: its sum is 14.0" in result.rejected[0].detail


def test_bfloat16_is_widened():
    dtypes = set()
    bfloat16 = pytest.importorskip("torch").bfloat16
    kernel = wt.Kernel(
        SHUFFLE,
        defines={"TYPE": bfloat16},
        space={"V": [0, 1]},
        block=4,
        grid=1,
        compare=lambda name, values, expected: dtypes.add((values.dtype.name, values.sum())) is None,
    )
    kernel.tune(pytest.importorskip("torch").zeros(4, dtype=bfloat16))
    assert dtypes == {("float32", 10)}


def test_its_mistakes_and_exceptions_reach_the_caller():
    with pytest.raises(wt.OptionError, match="compare takes a function"):
        tune(3)
    with pytest.raises(wt.OptionError, match="compare returned a ndarray"):
        tune(lambda name, values, expected: values == expected)
    with pytest.raises(wt.OptionError, match="compare returned a NoneType"):
        tune(lambda name, values, expected: None)
    with pytest.raises(ZeroDivisionError):
        tune(lambda name, values, expected: 1 / 0, worker=True)
    with pytest.raises(wt.TuningError, match="compare rejects y: never"):
        tune(lambda name, values, expected: "never", reference=lambda: np.arange(1, 5))


def test_the_objective_is_an_option():
    assert tune(None, check=False, objective="time ** 2").candidates[0].energy_uj == 0
    with pytest.raises(wt.OptionError, match="only a GPU has an energy counter"):
        tune(None, objective="energy")
