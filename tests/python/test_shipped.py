import os

import numpy as np
import pytest
from support import ROOT, run_python

import warptune as wt

pytestmark = pytest.mark.filterwarnings("ignore:.*is held back")


@pytest.fixture
def normal(on_torch):
    torch, device = on_torch
    torch.manual_seed(0)
    return lambda *shape: torch.randn(shape, device=device).to(torch.bfloat16)


def assert_close(values, expected):
    assert values.shape == expected.shape
    assert (values.double() - expected).abs().max() <= 0.02 * expected.abs().max()


def test_gemm_follows_its_operands_strides(normal):
    a, weight, bias = normal(2, 24, 48)[..., :40], normal(16, 40), normal(16)
    expected = a.double() @ weight.double().T
    assert_close(wt.gemm(a, weight.T, bias=bias), expected + bias.double())
    wide = normal(24, 32)
    assert wt.gemm(a[0], weight.T, out=wide[:, 16:]).data_ptr() == wide[:, 16:].data_ptr()
    assert_close(wide[:, 16:], expected[0])
    stored_by_columns = a[0].T.contiguous().T
    fused = wt.gemm(
        stored_by_columns, weight.T.contiguous(), activation="relu", epilogue="x * data[0]", data=bias.float()
    )
    assert_close(fused, expected[0].relu() * bias[0].item())


def test_gemm_scales_adds_gates_and_widens(on_torch, normal):
    torch, _ = on_torch
    a, weight, residual = normal(2, 12, 40), normal(32, 40), normal(2, 12, 32)
    product = a.double() @ weight.double().T
    assert_close(wt.gemm(a, weight.T, addend=residual), product + residual.double())
    assert_close(
        wt.gemm(a, weight.T, alpha=0.5, beta=2, out=residual.clone()), product / 2 + 2 * residual.double()
    )
    gate, up = product.chunk(2, -1)
    assert_close(wt.gemm(a, weight.T, activation="silu", gated=True), torch.nn.functional.silu(gate) * up)
    for wide in (wt.gemm(a, weight.T, fp32_out=True), wt.gemm(a.float(), weight.float().T, tf32=True)):
        assert wide.dtype == torch.float32
        assert (wide - product).abs().max() < 1e-4
    assert wt.gemm(a.half(), weight.half().T).dtype == torch.float16
    compiled = torch.compile(
        lambda x: (
            wt.gemm(x, weight.T, alpha=2, addend=residual),
            wt.gemm(x, weight.T, gated=True, fp32_out=True),
        ),
        fullgraph=True,
        backend="aot_eager",
    )
    added, gated = compiled(a)
    assert_close(added, 2 * product + residual.double())
    assert gated.dtype == torch.float32
    assert_close(gated, gate * up)
    with pytest.raises(wt.ArgumentError, match="beta needs an addend"):
        wt.gemm(a, weight.T, beta=1)


def test_gemm_folds_leading_axes_into_rows_where_it_can(normal):
    a, weight = normal(6, 3, 56), normal(24, 56)
    for rows in (a[:, :1], a[:, :2]):
        assert_close(wt.gemm(rows, weight.T), rows.double() @ weight.double().T)
    assert_close(wt.gemm(weight, a.mT), weight.double() @ a.double().mT)
    keys = [
        entry.key
        for kernel in wt.shipped_in_use()
        for entry in kernel.table().entries()
        if entry.key.get("K") == 56
    ]
    assert {(key["pow2(batch)"], key["pow2(M)"]) for key in keys} == {(1, 8), (8, 2), (8, 32)}


def test_gemm_fp8(on_torch, normal):
    torch, _ = on_torch
    a, weight = (normal(rows, 256).to(torch.float8_e4m3fn) for rows in (8, 136))
    a_scales, scales = normal(8, 2).float(), normal(2, 2).float()
    left = a.double() * a_scales.repeat_interleave(128, 1)
    right = weight.double() * scales.repeat_interleave(128, 0).repeat_interleave(128, 1)[:136]
    assert_close(wt.gemm_fp8(a, a_scales, weight.T, scales.T), left @ right.T)


def test_rows(on_torch, normal):
    torch, device = on_torch
    x, weight, bias = normal(2, 3, 48)[..., :40], normal(40), normal(40)
    functions, exact = torch.nn.functional, x.double()
    assert_close(wt.softmax(x), exact.softmax(-1))
    assert_close(
        wt.layer_norm(x, weight, bias), functions.layer_norm(exact, [40], weight.double(), bias.double())
    )
    assert_close(wt.rms_norm(x, eps=1), functions.rms_norm(exact, [40], eps=1))
    labels = torch.tensor([[0, 39, -100], [1, 2, 3]], device=device)
    assert_close(wt.cross_entropy(x, labels), functions.cross_entropy(exact.mT, labels, reduction="none"))


def test_attention(on_torch, normal):
    torch, _ = on_torch
    q, (k, v) = normal(1, 20, 4, 64).transpose(1, 2), normal(2, 1, 2, 20, 64)
    expected = torch.nn.functional.scaled_dot_product_attention(
        q.double(), k.double(), v.double(), is_causal=True, enable_gqa=True
    )
    assert_close(wt.attention(q, k, v, causal=True), expected)


def test_the_output_is_of_the_inputs_framework(arrays):
    y = wt.softmax(arrays.of([[0, 0], [0, -np.inf]]))
    assert arrays.host(y).tolist() == [[0.5, 0.5], [1, 0]]


def test_a_row_kernel_may_work_in_place_and_autograd_is_told(on_torch):
    torch, device = on_torch
    x = torch.zeros(2, device=device)
    loss = (x * torch.ones_like(x, requires_grad=True)).sum()
    assert wt.softmax(x, out=x).tolist() == [0.5, 0.5]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def half(*shape):
    return np.zeros(shape, np.float16)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: wt.gemm(half(2, 3), half(2, 3)), "so K is 2, but a has 3"),
        (lambda: wt.gemm(half(2, 6)[:, ::2], half(3, 2)), "a has the strides .* must be contiguous along K"),
        (lambda: wt.gemm(half(2, 3), half(3, 2), bias=half(3)), r"bias has the shape \[3\], so N is 3"),
        (
            lambda: wt.gemm(half(2, 3), half(3, 2), out=half(2, 2).T),
            "c has the strides .* contiguous along N",
        ),
        (lambda: wt.gemm(half(2, 3), half(3, 2), activation="tanh"), "activation is one of"),
        (lambda: wt.gemm(np.zeros((2, 3)), np.zeros((3, 2))), "a must hold bf16 or f16, but holds f64"),
        (lambda: wt.gemm(a := half(2, 2), half(2, 2), out=a), "c overlaps a"),
        (
            lambda: wt.gemm(half(2, 2), half(2, 2), epilogue="data[row]", data=half(4)[::2]),
            "data has the strides",
        ),
        (lambda: wt.softmax(np.zeros(4, np.complex64)), "x holds complex numbers"),
        (lambda: wt.softmax(half(2, 4), out=np.broadcast_to(half(4), (2, 4))), "share their memory"),
        (lambda: wt.softmax(half(4, 4).T), "must be contiguous"),
        (lambda: wt.softmax(half(4, 4, 4)[:, :2]), "evenly spaced"),
        (lambda: wt.cross_entropy(half(2, 4), np.zeros(2, np.int32)), "labels must hold i64, but holds i32"),
        (lambda: wt.softmax([1.0]), "a tensor is needed"),
        (lambda: wt.rms_norm(half(2, 4), half(8)[::2]), "weight has the strides .* must be contiguous"),
        (
            lambda: wt.attention(half(1, 1, 2, 8), half(1, 1, 2, 4), half(1, 1, 2, 4)),
            "so head_size is 4, but q has 8",
        ),
    ],
)
def test_tensors_that_do_not_fit_are_refused(call, message):
    with pytest.raises(wt.ArgumentError, match=message):
        call()


def test_what_was_used_can_be_bundled_and_run_with_no_toolkit(tmp_path):
    use = "import numpy as np, warptune as wt; x = np.zeros((2, 2), np.float32)\n"
    run_python(
        use + "wt.softmax(x); wt.Bundle.join(k.bundle() for k in wt.shipped_in_use()).save('a.wtb')",
        cwd=tmp_path,
    )
    run = use + "wt.use_for_shipped(wt.Bundle.load('a.wtb')); print(wt.softmax(x).sum())"
    assert run_python(run, cwd=tmp_path, env=os.environ | {"CUDA_HOME": "/nonexistent"}) == "2.0\n"


def test_a_bundle_of_version_1_serves_with_no_toolkit(on_torch):
    code = f"""
        import torch, warptune as wt
        wt.use_for_shipped(wt.Bundle.load({str(ROOT / "tests/data/formats/shipped/v1.wtb")!r}))
        x = torch.full((1, 2, 16, 64), 2, dtype=torch.bfloat16, device={on_torch[1]!r})
        results = wt.gemm(x, x[0, 0].T), wt.rms_norm(x, x[0, 0, 0]), wt.attention(x, x, x)
        print([each.unique().item() for each in results])
    """
    assert run_python(code, env=os.environ | {"CUDA_HOME": "/nonexistent"}) == "[256.0, 2.0, 2.0]\n"
