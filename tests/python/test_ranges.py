"""Ranges, plans and the settings of a whole process."""

import pickle

import numpy as np
import pytest
from support import axpy, run_python

import warptune as wt

DATA = {"x": {"size": "n"}, "y": {"size": "n", "fill": 1}, "a": 2.5}


def test_a_range_serves_every_shape_and_resumes():
    kernel = axpy(space={"ITEMS": [1, 2, 3, 4]})
    found = kernel.tune_range({"n": range(1, 701)}, arguments=DATA, probes=6, device="cpu")
    stretches = found.table.entries()
    assert found.probes == sum(len(each.probes) for each in stretches) == 6
    assert stretches[0].key["n"].startswith("1..")
    assert stretches[-1].key["n"].endswith("..700")
    assert all(each.rejected[0].config == {"ITEMS": 3} for each in stretches)
    for n in (1, 333, 700):
        x, y = np.ones(n, np.float32), np.zeros(n, np.float32)
        assert kernel.prepare(x, y, 2.0, n).origin == "stored"
        kernel(x, y, 2.0, n)
        assert (y == 2).all()
    assert kernel.tune_range({"n": (1, 700)}, arguments=DATA, probes=6, device="cpu").measured == 0


def test_a_grid_function_sees_the_shape():
    kernel = axpy(grid=())
    found = kernel.tune_range(
        {"n": [1, 300]},
        arguments=DATA,
        grid=lambda c: wt.cdiv(c["n"], 128 * c["ITEMS"]),
        probes=2,
        device="cpu",
    )
    assert found.table.entries()[0].checked == "consensus"


def test_tensors_give_the_data_and_defines_the_type():
    kernel = wt.Kernel(
        "__global__ void twice(const T* x, T* y, int n) { for (int i = 0; i < n; ++i) y[i] = 2 * x[i]; }",
        space={"A": [1, 2]},
        key="pow2(n)",
        grid=1,
        num_warps=1,
        tensors={"x": {"shape": ["n"], "type": "T"}, "y": {"shape": ["n"], "type": "T", "output": True}},
    )
    kernel.tune_range({"n": (1, 50)}, defines={"T": "double"}, probes=3, device="cpu")
    assert kernel.prepare(np.ones(37), np.ones(37)).origin == "stored"
    assert kernel.prepare(np.ones(37, np.float32), np.ones(37, np.float32)).origin == "tuned"


@pytest.mark.parametrize(
    ("ranges", "options", "complaint"),
    [
        ({"n": 5}, {}, "first, last"),
        ({"n": range(1, 9, 2)}, {}, "steps of 1"),
        ({"n": (0, 9)}, {}, "0..9"),
        ({"size": (1, 9)}, {}, "'size'"),
        ({"n": (1, 9)}, {"arguments": {"x": {"length": 3}}}, "no field 'length'"),
        ({"n": (1, 9)}, {"defines": {"B": 1}}, "no tensor sets B"),
    ],
)
def test_a_bad_range_is_refused(ranges, options, complaint):
    with pytest.raises(wt.OptionError, match=complaint):
        axpy().tune_range(ranges, **{"arguments": DATA, "device": "cpu"} | options)


def test_a_python_reference_cannot_check_a_range():
    with pytest.raises(wt.OptionError, match="Python reference"):
        axpy(reference=lambda x, y, a, n: y + a * x).tune_range({"n": (1, 9)}, arguments=DATA)


def test_a_plan_outlives_its_kernel_but_not_pickling():
    x, y = np.ones(5, np.float32), np.zeros(5, np.float32)
    plan = axpy().prepare(x, y, 2.0, 5)
    plan(x, y, 2.0, 5)
    plan(x, y, 1.0, n=5)
    assert (y == 3).all()
    with pytest.raises(wt.OptionError, match="only a Plan"):
        pickle.loads(pickle.dumps(plan))(x, y, 2.0, 5)


def test_settings_reach_the_shipped_functions():
    output = run_python("""
        import numpy as np, warptune as wt
        x = np.ones((3, 64), np.float32)
        wt.set_default_on_miss("error")
        try:
            wt.softmax(x)
        except wt.TuningError as error:
            print(error)
        wt.set_default_on_miss(None)
        wt.set_reproducible()
        print(wt.rms_norm(x, x[0]).shape, [each.table().entries() for each in wt.shipped_in_use()])
    """)
    assert "on_miss is error" in output
    assert "(3, 64) [[], []]" in output
