"""Producers of DLPack that warptune knows nothing else about, and JAX."""

import numpy as np
import pytest
from support import axpy, run_python

import warptune as wt


class Producer:
    def __init__(self, inner, device=1):
        self.inner, self.device, self.asked = inner, device, None

    def __dlpack__(self, **asked):
        self.asked = asked
        return self.inner.__dlpack__(max_version=asked["max_version"])

    def __dlpack_device__(self):
        return self.device, 0


@pytest.mark.parametrize(("device", "stream"), [(1, None), (2, 1), (13, 1)])
def test_a_producer_is_told_the_stream_and_the_version(device, stream):
    x, y = Producer(np.ones(4, "f"), device), np.zeros(4, "f")
    axpy()(x, y, 2, 4)
    assert x.asked == {"stream": stream, "max_version": (1, 0)} and (y == 2).all()


def test_one_from_before_versions_still_serves():
    class Old(Producer):
        def __dlpack__(self, stream=None):
            return self.inner.__dlpack__()

    y = np.zeros(4, "f")
    axpy()(Old(np.ones(4, "f")), Old(y), 2, 4)
    assert (y == 2).all()


def test_read_only_memory_serves_only_a_const_pointer():
    fixed, y = np.ones(4, "f"), np.zeros(4, "f")
    fixed.flags.writeable = False
    axpy()(Producer(fixed), y, 2, 4)
    with pytest.raises(wt.ArgumentError, match="const"):
        axpy()(y, Producer(fixed), 2, 4)
    assert (y == 2).all() and (fixed == 1).all()


def test_jaxs_arrays_are_never_written():
    pytest.importorskip("jax")
    code = """
        import os
        os.environ["JAX_PLATFORMS"] = "cpu"
        import jax, numpy, pytest, support, warptune
        x, y = jax.numpy.ones(4), numpy.zeros(4, "f")
        support.axpy()(x, y, 2, 4)
        with pytest.raises(warptune.ArgumentError, match="const"):
            support.axpy()(y, x, 2, 4)
        print(x.tolist(), y.tolist())
    """
    assert run_python(code) == "[1.0, 1.0, 1.0, 1.0] [2.0, 2.0, 2.0, 2.0]\n"


def test_a_pytorch_before_the_tested_one_is_named(monkeypatch):
    torch = pytest.importorskip("torch")
    from warptune._frameworks import PyTorch

    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1"))
    with pytest.warns(RuntimeWarning, match="PyTorch 2.11 and later, but this is 2.9.1"):
        PyTorch()
