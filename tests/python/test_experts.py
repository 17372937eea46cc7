"""Products of groups, 4-bit weights and layers of experts, against PyTorch."""

import os
import subprocess
import sys

import pytest

import warptune as wt

torch = pytest.importorskip("torch")
functional = torch.nn.functional

from int4_checkpoints import int4_checkpoint  # noqa: E402


def integers(values):
    return torch.tensor(values, dtype=torch.int32)


def by_group(a, weights, sizes):
    """In float64, from weights of groups x N x K."""
    return torch.cat(
        [rows @ own.T for rows, own in zip(a.double().split(sizes), weights.double(), strict=True)]
    )


def close(result, wanted, slack=0.01):
    torch.testing.assert_close(
        result.double(), wanted.double(), rtol=slack, atol=slack * float(wanted.abs().max()) / 4
    )


def assert_all_passed_the_reference(name):
    entries = [
        each for kernel in wt.shipped_in_use() for each in kernel.table().entries() if each.kernel == name
    ]
    assert entries and [(each.config, each.rejected) for each in entries if each.rejected] == []
    assert "reference" in {each.checked for each in entries}


@pytest.mark.parametrize(
    ("sizes", "n", "k", "dtype"),
    [([0, 300, 1, 0, 47, 129], 200, 136, torch.bfloat16), ([0] * 130 + [3, 0, 20], 16, 8, torch.float16)],
)
def test_groups_may_be_empty_or_uneven(seeded, sizes, n, k, dtype):
    a, weights = (
        torch.randn(sum(sizes), k + 8, dtype=dtype)[:, 8:],
        torch.randn(len(sizes), n, k, dtype=dtype),
    )
    close(wt.gemm_grouped(a, weights.mT, integers(sizes)), by_group(a, weights, sizes))
    assert_all_passed_the_reference("gemm_grouped")


def test_rows_are_gathered_gated_and_scattered(seeded):
    sizes = [70, 0, 30]
    a, weights, bias = (torch.randn(*shape).bfloat16() for shape in ([9, 520], [3, 144, 520], [3, 144]))
    gather, scatter = torch.randint(9, [100]).int(), torch.randperm(100).int()
    out = wt.gemm_grouped(
        a,
        weights.mT,
        integers(sizes),
        gather=gather,
        scatter=scatter,
        bias=bias,
        activation="gelu",
        gated=True,
    )
    gate, up = (by_group(a[gather], weights, sizes) + bias.repeat_interleave(integers(sizes), 0)).chunk(2, -1)
    close(out[scatter], functional.gelu(gate) * up)


@pytest.mark.parametrize(
    ("given", "meant"), [([5, -3, 2**31 - 1, 9], [5, 0, 35, 0]), ([4, 0, 1, 6], [4, 0, 1, 6])]
)
def test_no_size_or_index_leads_out_of_bounds(seeded, given, meant):
    a, weights = torch.randn(40, 512).bfloat16(), torch.randn(4, 64, 512).bfloat16()
    gather, scatter = torch.arange(40).int(), torch.arange(40).int()
    gather[:2], scatter[2:4] = integers([-7, 40]), integers([40, -1])
    around = torch.full([42, 72], 7.0).bfloat16()
    wt.gemm_grouped(a, weights.mT, integers(given), gather=gather, scatter=scatter, out=around[1:-1, :64])
    wanted = torch.full([42, 72], 7.0).double()
    wanted[1 : 1 + sum(meant), :64] = by_group(a[: sum(meant)], weights, meant)
    wanted[1:3, :64], wanted[3:5] = 0, 7
    close(around, wanted)


def test_empty_products_are_empty_or_zero(seeded):
    a, weights = torch.ones(3, 8).bfloat16(), torch.ones(2, 8, 8).bfloat16()
    assert wt.gemm_grouped(a[:0], weights.mT, integers([0, 0])).shape == (0, 8)
    assert not wt.gemm_grouped(a[:, :0], weights[..., :0].mT, integers([1, 2])).any()


@pytest.mark.parametrize("whole_rows", [False, True])
def test_quantising_uses_the_range_of_e4m3(seeded, whole_rows):
    x = (torch.randn(37, 300) * torch.logspace(-3, 3, 300)).bfloat16()
    x[5] = 0
    values, scales = wt.quantize_fp8(x, whole_rows=whole_rows)
    assert scales.shape == (37, 1 if whole_rows else 3)
    spread = scales.repeat_interleave(300 if whole_rows else 128, 1)[:, :300]
    assert ((values.float() * spread - x.float()).abs() <= x.float().abs() / 16 + spread / 1024).all()
    assert values.float().abs().amax(1).tolist() == [448] * 5 + [0] + [448] * 31


@pytest.mark.parametrize(("of_a", "of_b"), [((70, 1), (1, 136)), ((1, 1), (1, 1)), ((70, 3), (1, 136))])
def test_fp8_takes_scales_for_rows_and_tensors(seeded, of_a, of_b):
    a, weight = (torch.randn(rows, 272).to(torch.float8_e4m3fn) for rows in (70, 136))
    a_scales, b_scales = torch.rand(of_a), torch.rand(of_b)
    spread = a_scales.repeat_interleave(128, 1)[:, :272] if of_a[1] > 1 else a_scales
    close(wt.gemm_fp8(a, a_scales, weight.T, b_scales), (a.double() * spread) @ weight.double().T * b_scales)


@pytest.mark.parametrize(("n", "gated"), [(200, False), (384, True)])
def test_groups_in_fp8_follow_their_scales(seeded, n, gated):
    sizes, k = [150, 0, 21], 400
    values, scales = wt.quantize_fp8(torch.randn(50, k) * torch.rand(50, 1))
    weights, own = torch.randn(3, n, k).to(torch.float8_e4m3fn), torch.rand(3, -(-n // 128), 4)
    gather = torch.randint(50, [171]).int()
    out = wt.gemm_grouped_fp8(values, scales, weights.mT, own.mT, integers(sizes), gather=gather, gated=gated)
    a = values.double() * scales.repeat_interleave(128, 1)[:, :k]
    wanted = by_group(
        a[gather],
        weights.double() * own.repeat_interleave(128, 1).repeat_interleave(128, 2)[:, :n, :k],
        sizes,
    )
    close(out, wanted[:, : n // 2] * wanted[:, n // 2 :] if gated else wanted)
    assert_all_passed_the_reference("gemm_grouped_fp8")


@pytest.mark.parametrize("k", [128, 1152])
def test_a_block_goes_through_high_and_low_tiles(seeded, k):
    if seeded == "cpu":
        pytest.skip("only a GPU's blocks take several tiles")
    sizes, n = [1, 300, 0, 129, 64, 200] * 8, 1664
    values, scales = wt.quantize_fp8(torch.randn(sum(sizes), k))
    weights, own = torch.randn(48, n, k).to(torch.float8_e4m3fn), torch.rand(48, n // 128, k // 128)
    a = values.float() * scales.repeat_interleave(128, 1)
    wide = weights.float() * own.repeat_interleave(128, 1).repeat_interleave(128, 2)
    close(wt.gemm_grouped_fp8(values, scales, weights.mT, own.mT, integers(sizes)), by_group(a, wide, sizes))
    assert_all_passed_the_reference("gemm_grouped_fp8")
    a, wide = a.bfloat16(), wide.bfloat16()
    close(wt.gemm_grouped(a, wide.mT, integers(sizes)), by_group(a, wide, sizes))
    assert_all_passed_the_reference("gemm_grouped")


@pytest.mark.parametrize(
    ("layout", "scale_depth", "has_zeros", "dtype", "rows"),
    [
        ("gptq", 128, True, torch.bfloat16, 1),
        ("gptq_v2", 1024, False, torch.float16, 130),
        ("awq", 32, True, torch.float16, 17),
        ("mxfp4", 32, False, torch.bfloat16, 5),
        ("mxfp4", 32, False, torch.float16, 5),
    ],
)
def test_4_bit_weights_come_from_each_layout(seeded, layout, scale_depth, has_zeros, dtype, rows):
    given, weights = int4_checkpoint(layout, [], 192, 1024, scale_depth, has_zeros)
    a, bias = torch.randn(rows, 1024, dtype=dtype), torch.randn(192, dtype=dtype)
    out = wt.gemm_int4(a, wt.reorder_int4(layout, *given, dtype=dtype), bias=bias)
    close(out, a.double() @ weights.double().T + bias, 0.02)
    assert_all_passed_the_reference("gemm_int4")


@pytest.mark.parametrize(("layout", "scale_depth"), [("gptq_v2", 64), ("mxfp4", 32)])
def test_4_bit_weights_may_be_in_groups(seeded, layout, scale_depth):
    given, weights = int4_checkpoint(layout, [3], 384, 576, scale_depth, True)
    a, sizes = torch.randn(45, 576).bfloat16(), [40, 0, 5]
    out = wt.gemm_int4(
        a, wt.reorder_int4(layout, *given, dtype=a.dtype), integers(sizes), activation="relu", gated=True
    )
    gate, up = by_group(a, weights, sizes).chunk(2, -1)
    close(out, gate.relu() * up, 0.03)


@pytest.mark.parametrize(("rows", "scale_depth"), [(16, 192), (7, 32)])
def test_few_rows_take_the_options_of_groups(seeded, rows, scale_depth):
    given, weights = int4_checkpoint("awq", [1], 384, 576, scale_depth, True)
    a, bias, out = torch.randn(3, 576).half(), torch.randn(1, 384).half(), torch.full((rows, 192), 7.0).half()
    gather, scatter, used = torch.randint(3, [rows]).int(), torch.randperm(rows).int(), rows - 2
    options = {"gather": gather, "scatter": scatter, "bias": bias, "activation": "relu", "gated": True}
    wt.gemm_int4(a, wt.reorder_int4("awq", *given), integers([used]), **options, out=out)
    gate, up = (a[gather].double() @ weights[0].double().T + bias).chunk(2, -1)
    close(out[scatter[:used]], (gate.relu() * up)[:used], 0.02)
    assert (out[scatter[used:]] == 7).all()
    assert_all_passed_the_reference("gemm_int4")


def test_what_does_not_fit_is_refused(seeded):
    given, _ = int4_checkpoint("awq", [2], 64, 128, 64, True)
    weights, a = wt.reorder_int4("awq", *given), torch.ones(4, 128).half()
    for problem, call in {
        "layout is one of": lambda: wt.reorder_int4("nf4", *given),
        "given_scales": lambda: wt.reorder_int4("gptq", *given),
        "sizes or groups == 1": lambda: wt.gemm_int4(a, weights),
        "SCALE_TYPE": lambda: wt.gemm_int4(a.bfloat16(), weights, integers([1, 3])),
        "sizes": lambda: wt.gemm_int4(a, weights, integers([4])),
        "top_k": lambda: wt.moe(a, a[:, :2].contiguous(), a.new_ones(2, 16, 128), a.new_ones(2, 128, 8), 3),
    }.items():
        with pytest.raises(wt.Error, match=problem):
            call()


@pytest.mark.parametrize(
    ("tokens", "experts", "top_k", "renormalize"), [(1, 40, 9, True), (150, 5, 2, False)]
)
def test_a_layer_of_experts_gives_the_same_bits_on_every_run(seeded, tokens, experts, top_k, renormalize):
    x, logits = torch.randn(tokens, 136).bfloat16(), torch.randn(tokens, experts)
    gate_up, down = (torch.randn(experts, *shape).bfloat16() / 8 for shape in ([144, 136], [136, 72]))
    shares, picks = logits.softmax(-1).topk(top_k)
    gate, up = (gate_up[picks].double() @ x.double()[:, None, :, None]).chunk(2, -2)
    products = (down[picks].double() @ (functional.silu(gate) * up))[..., 0]
    wanted = (products * (shares / shares.sum(-1, True) if renormalize else shares)[..., None]).sum(1)
    out = wt.moe(x, logits, gate_up, down, top_k, renormalize=renormalize)
    close(out, wanted, 0.02)
    assert all(wt.moe(x, logits, gate_up, down, top_k, renormalize=renormalize).equal(out) for _ in range(3))
    assert_all_passed_the_reference("moe")


def test_of_equal_experts_the_first_are_picked(seeded):
    x, logits = torch.ones(2, 8).half(), torch.tensor([[0, 0, 0, 0], [torch.nan, 1, -torch.inf, 1]]).half()
    gate_up = torch.ones(4, 16, 8).half() / 8
    down = torch.tensor([1, 2, 4, 8]).half()[:, None, None].repeat(1, 8, 8) / 8
    assert wt.moe(x, logits, gate_up, down, 2, activation="relu")[:, 0].tolist() == [1.5, 5]


def test_torch_compile_traces_experts(seeded):
    x, gate_up, down = (torch.randn(*shape).bfloat16() for shape in ([4, 64], [4, 64, 64], [4, 64, 32]))
    weights = wt.reorder_int4("awq", *int4_checkpoint("awq", [], 64, 64, 64, True)[0], dtype=x.dtype)

    sizes = integers([1, 0, 3, 0])

    def step(x):
        x = wt.gemm_grouped(wt.gemm_int4(x, weights), gate_up.mT, sizes)
        return wt.moe(x, x[:, :4].contiguous(), gate_up, down, 2)

    assert torch.compile(step, fullgraph=True, backend="aot_eager")(x).equal(step(x))


BUNDLED = """
import sys, torch, warptune as wt
torch.set_default_device(sys.argv[1])
if sys.argv[3] == "use":
    wt.use_for_shipped(wt.Bundle.load(sys.argv[2]))
x, weights, sizes = torch.ones(2, 64).half(), torch.ones(2, 64, 64).half(), torch.ones(2).int()
int4 = wt.reorder_int4("awq", torch.zeros(64, 8).int(), x[:1])
results = (
    wt.gemm_grouped(x, weights.mT, sizes),
    wt.gemm_grouped_fp8(*wt.quantize_fp8(x), weights.to(torch.float8_e4m3fn).mT, torch.ones(2, 1, 1), sizes),
    wt.gemm_int4(x, int4),
    wt.moe(x / 64, torch.ones(2, 2), weights, weights[..., :32].contiguous(), 1, activation="relu"),
)
print(*(round(each[0, 0].item()) for each in results))
wt.Bundle.join([kernel.bundle() for kernel in wt.shipped_in_use()]).save(sys.argv[2])
"""


def test_a_bundle_serves_them_with_no_compiler(seeded, tmp_path):
    bare = {"CUDA_HOME": "/nonexistent", "WARPTUNE_CACHE": str(tmp_path / "cache")}
    for mode, variables in ("make", {}), ("use", bare):
        command = [sys.executable, "-c", BUNDLED, seeded, tmp_path / "experts.wtb", mode]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
        assert done.stdout == "64 64 -512 32\n", done.stderr
