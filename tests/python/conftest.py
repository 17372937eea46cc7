"""The tests run against the installed package. Those for a GPU or a missing framework skip."""

import os
import tempfile

import numpy as np
import pytest

# The library reads it once, and children inherit it.
_cache = tempfile.TemporaryDirectory(prefix="warptune-tests-")
os.environ["WARPTUNE_CACHE"] = _cache.name
os.environ["TRITON_CACHE_DIR"] = os.path.join(_cache.name, "triton")


class Arrays:
    """One framework on one device, behind NumPy's values."""

    def __init__(self, module, device):
        self.module, self.device = module, device

    def of(self, values, dtype="float32"):
        host = np.array(values, dtype)
        if self.module.__name__ == "torch":
            return self.module.from_numpy(host).to(self.device)
        return self.module.asarray(host)

    def host(self, tensor):
        if self.module.__name__ == "torch":
            return tensor.detach().cpu().numpy()
        return tensor if self.module is np else tensor.get()


def load(name, device):
    module = pytest.importorskip(name)
    if device == "cuda" and not module.cuda.is_available():
        (pytest.fail if "WARPTUNE_TEST_NEEDS_GPU" in os.environ else pytest.skip)("needs a GPU")
    return module


@pytest.fixture(params=["numpy-cpu", "torch-cpu", "torch-cuda", "cupy-cuda"])
def arrays(request):
    name, device = request.param.split("-")
    return Arrays(load(name, device), device)


@pytest.fixture(params=["cpu", "cuda"])
def on_torch(request):
    return load("torch", request.param), request.param


@pytest.fixture
def seeded(on_torch):
    """The device on which PyTorch now makes its tensors, with the same random values in each run."""
    torch, device = on_torch
    torch.manual_seed(1)
    with torch.device(device):
        yield device


@pytest.fixture
def torch_gpu():
    return load("torch", "cuda")


@pytest.fixture
def cupy_gpu():
    return load("cupy", "cuda")


@pytest.fixture
def compiles(on_torch, monkeypatch):
    """Lists what Triton compiles. On the CPU, each kernel's twin runs in its place."""
    from triton_kernels import TWINS
    from triton_twins import use_twins

    from warptune.triton._internals import Stack

    if on_torch[1] == "cpu":
        return use_twins(monkeypatch, TWINS)
    seen, build = [], Stack.build
    monkeypatch.setattr(Stack, "build", lambda *given: seen.append(given[1]) or build(*given))
    return seen


@pytest.fixture
def device(on_torch, compiles):
    """One on which Triton's kernels can be tuned."""
    return on_torch[1]


def pytest_unconfigure():
    _cache.cleanup()
