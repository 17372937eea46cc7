import gc
import os
import pickle
import subprocess

import numpy as np
import pytest
from support import run_python

import warptune as wt

SOURCE = """
__global__ void scale(const T* x, const T* weight, T* y, int width, long x_stride_0, float alpha) {
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    y[blockIdx.x * width + i] = alpha * float(x[blockIdx.x * x_stride_0 + i])
                                * (weight ? float(weight[i]) : 1);
}
__global__ void scale_back(T* grad_x, const T* grad_y, const T* weight, int width, float alpha) {
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    grad_x[blockIdx.x * width + i] = alpha * float(grad_y[blockIdx.x * width + i]) * float(weight[i]);
}
__global__ void count(const float* x, int* total, float* parts, float* heads, int n, int k, int part) {
  *total += n;
  for (int i = 0; i < n; i += part) parts[i / part] = x[i];
  for (int i = 0; i < k; ++i) heads[i] = x[i];
}
"""
ROWS = {"shape": ["*rows", "width"], "type": "T"}
WEIGHT = wt.TensorSpec(["width"], "T", optional=True)


def scale(**options):
    tensors = {"x": ROWS, "weight": WEIGHT, "y": ROWS | {"output": True}}
    usual = {"name": "scale", "grid": "rows", "defaults": {"alpha": 1}, "tensors": tensors}
    return wt.Kernel(SOURCE, **usual | options)


def scale_back():
    tensors = {"grad_x": ROWS | {"output": True}, "grad_y": ROWS, "weight": WEIGHT}
    return wt.Kernel(SOURCE, name="scale_back", grid="rows", tensors=tensors)


def count():
    tensors = {
        "x": {"shape": "n"},
        "total": {"shape": [], "updated": True},
        "parts": {"shape": "cdiv(n, part)", "output": True},
        "heads": {"shape": "k", "type": np.float32, "output": True},
    }
    return wt.Kernel(SOURCE, name="count", defines={"T": "float"}, block=1, grid=1, tensors=tensors)


def test_outputs_are_made_in_the_inputs_framework_and_type(arrays):
    kernel = scale()
    for dtype in ("float32", "int16"):
        x, weight = arrays.of([[1, 2, 9], [3, 4, 9]], dtype)[:, :2], arrays.of([1, 2], dtype)
        for _ in range(2):
            y = kernel(x, weight, 2)
            assert (type(y), y.dtype, arrays.host(y).tolist()) == (type(x), x.dtype, [[2, 8], [6, 16]])
            assert kernel(x, alpha=3, y=y) is y
            assert arrays.host(y).tolist() == [[3, 6], [9, 12]]
        assert arrays.host(kernel(weight=weight, x=x[0], alpha=np.float32(1))).tolist() == [1, 4]
        assert arrays.host(scale_back()(y, weight, 1)).tolist() == [[3, 12], [9, 24]]


def test_a_shape_may_come_from_numbers(arrays):
    kernel, total = count(), arrays.of(0, "int32")
    for part, k in ((2, 1), (3, 1), (3, 2)):
        parts, heads = kernel(arrays.of(range(5)), total, part, k=k)
        assert (arrays.host(parts).tolist(), arrays.host(heads).tolist()) == (
            [*range(0, 5, part)],
            [*range(k)],
        )
    assert arrays.host(total) == 15


@pytest.mark.parametrize(
    "call, message",
    [
        (
            lambda kernel, x: kernel(x, x[0, :1]),
            r"scale: weight has the shape \[1\], so width is 1, but x has 2",
        ),
        (lambda kernel, x: kernel(x, x[0].astype(np.float64)), "weight must hold f32, but holds f64"),
        (lambda kernel, x: kernel(x[::-1]), "strides cannot be negative"),
        (lambda kernel, x: kernel(x, y=x), "y overlaps x"),
        (lambda kernel, x: kernel(x, alpah=2), "did you mean 'alpha'"),
        (lambda kernel, x: kernel(x, 2, 3), "takes x, weight, y, alpha"),
        (lambda kernel, x: kernel(), "a tensor is needed for x"),
    ],
)
def test_a_wrong_call_is_explained(call, message):
    with pytest.raises(wt.ArgumentError, match=message):
        call(scale(), np.ones((2, 2), np.float32))


def test_a_reference_and_a_grid_function_see_the_tensors_and_their_axes(arrays):
    kernel = scale(grid=(), space={"num_warps": [1, 2]}, reference=lambda x, alpha: x * alpha, retune=True)
    x = arrays.of([[[1, 2]], [[3, 4]]])
    assert kernel.tune(x, 2, grid=lambda config: config["rows"]).checked == "reference"
    assert arrays.host(kernel(x, 2, grid=lambda config: len(config["x"]))).tolist() == [[[2, 4]], [[6, 8]]]


def test_a_plan_can_be_launched_and_a_bundle_keeps_the_tensors(arrays):
    kernel, x = scale(), arrays.of([1, 2])
    plan = kernel.prepare(x)
    assert arrays.host(plan(x, 2)).tolist() == [2, 4]
    assert pickle.loads(pickle.dumps(plan)) == plan
    loaded = wt.Kernel.load(kernel.bundle())
    assert loaded.tensors["y"].output and isinstance(loaded, wt.Kernel)
    assert arrays.host(loaded(x)).tolist() == [1, 2]


def test_a_capture_keeps_the_tensors(tmp_path):
    code = "import numpy as np, test_tensors; test_tensors.scale(key='rows')(np.ones((3, 4))[:, :2])"
    run_python(code, cwd=tmp_path, env=os.environ | {"WARPTUNE_CAPTURE": "c.wtc"})
    for words in (
        ["tune", "c.wtc", "-o", "t.json", "--device", "cpu"],
        ["export", "c.wtc", "--table", "t.json", "-o", "k.wtb"],
    ):
        subprocess.run([wt.prefix() / "bin/warptune", *words], cwd=tmp_path, check=True, capture_output=True)
    assert wt.Kernel.load(tmp_path / "k.wtb")(np.ones((3, 2)), 2).tolist() == [[2, 2]] * 3


def test_it_compiles_with_no_break_for_changing_shapes(on_torch):
    torch, device = on_torch
    kernel, counter = scale(), count()

    @torch.compile(fullgraph=True, dynamic=True, backend="inductor" if device == "cuda" else "aot_eager")
    def model(x, total):
        y = kernel(x + 1, x[0, 0], alpha=2.0)
        parts, heads = counter(y.flatten(), total, 4, k=2)
        kernel(y, y=x)
        return parts.sum() + heads.sum()

    total = torch.zeros((), dtype=torch.int32, device=device)
    for rows in (2, 5):
        x = torch.ones(rows, 2, 4, device=device)
        assert model(x, total) == 4 * (2 * rows + 2)
        assert (x == 4).all()
    assert total == 56


@pytest.mark.parametrize("tracer", ["real", "fake", "symbolic", "export", "strict export", "jit"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tracers_keep_the_call(on_torch, tracer):
    torch, device = on_torch
    from torch.fx.experimental.proxy_tensor import make_fx

    kernel = scale()

    class Model(torch.nn.Module):
        def forward(self, x):
            return wt.softmax(kernel(x, 0.0)) + kernel(x, 2)

    example = torch.zeros(3, 4, device=device)
    if "export" in tracer:
        traced = torch.export.export(Model(), (example,), strict="strict" in tracer).module()
    else:
        traced = (
            torch.jit.trace(Model(), example)
            if tracer == "jit"
            else make_fx(Model(), tracing_mode=tracer)(example)
        )
    assert (traced(example + 1) == 2.25).all()


def test_fake_tensors_get_fake_outputs():
    torch = pytest.importorskip("torch")
    with torch._subclasses.FakeTensorMode():
        a = torch.empty(5, 3, 8, dtype=torch.float16)
        assert wt.gemm(a, a[0].T).shape == (5, 3, 3) == wt.gemm(a[0], a.mT).shape
        loss = wt.cross_entropy(a, torch.empty(5, 3, dtype=torch.int64))
        assert (loss.shape, loss.dtype) == ((5, 3), torch.float32)


def test_autocast_lowers_products_and_leaves_norms_wide(on_torch):
    torch, device = on_torch
    x = torch.ones(8, 8, device=device)
    with torch.autocast(device, torch.bfloat16):
        product = wt.gemm(x, x.T)
        assert product.dtype == scale()(x).dtype == wt.rms_norm(product).dtype == torch.bfloat16
        assert wt.rms_norm(product, x[0]).dtype == scale(autocast=None)(x).dtype == torch.float32
    assert (product == 8).all()


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_backward_kernel_gives_the_gradient(on_torch, is_compiled):
    torch, device = on_torch
    kernel = scale(backward=scale_back())
    gc.collect()
    x, weight = torch.ones(2, 2, device=device, requires_grad=True), torch.tensor([1.0, 2.0], device=device)

    def model(x):
        return kernel(x, weight, 3.0).sum()

    (torch.compile(model, fullgraph=True, backend="aot_eager") if is_compiled else model)(x).backward()
    assert x.grad.tolist() == [[3, 6], [3, 6]]
    with pytest.raises(wt.Error, match="forward only"):
        kernel(x, weight.requires_grad_(), 3.0).sum().backward()


def test_a_written_tensor_gets_a_new_version(on_torch):
    torch, device = on_torch
    x, y = torch.ones(2, device=device), torch.ones(2, device=device)
    scale()(x, None, y)
    assert (x._version, y._version) == (0, 1)
