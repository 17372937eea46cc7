"""The steps between a model's products, against PyTorch."""

import math

import pytest

import warptune as wt

torch = pytest.importorskip("torch")
functional = torch.nn.functional


@pytest.mark.parametrize(
    ("interleaved", "rotated", "index"), [(False, 80, torch.int32), (True, 32, torch.int64)]
)
def test_rotary_append_rotates_and_fills_only_its_slots(seeded, interleaved, rotated, index):
    q, k, v = torch.randn(5, 7, 80, dtype=torch.bfloat16).split([3, 2, 2], 1)
    angles = torch.rand(9, rotated // 2) * 6
    positions, slots = (torch.tensor(each, dtype=index) for each in ([8, 0, 3, 9, -1], [5, -1, 11, 0, 12]))
    k_cache, v_cache = torch.full((2, 3, 2, 4, 80), 7, dtype=torch.bfloat16).transpose(2, 3)

    def turned(x):
        listed = ((positions >= 0) & (positions < 9))[:, None]
        turns = torch.polar(torch.ones(1), angles[positions.clamp(0, 8)] * listed)[:, None]
        pairs = x[..., :rotated].float().unflatten(-1, (-1, 2) if interleaved else (2, -1))
        result = torch.view_as_real(torch.complex(*pairs.unbind(-1 if interleaved else -2)) * turns)
        return torch.cat(
            [(result if interleaved else result.mT).flatten(-2).to(x.dtype), x[..., rotated:]], -1
        )

    wanted = torch.full((2, 12, 2, 80), 7, dtype=torch.bfloat16)
    wanted[:, [5, 11, 0]] = torch.stack([turned(k), v])[:, [0, 2, 3]]
    cos_sin = torch.cat([angles.cos(), angles.sin()], 1)
    out = wt.rotary_append(q, k, v, positions, cos_sin, slots, k_cache, v_cache, interleaved=interleaved)
    torch.testing.assert_close(out, turned(q))
    torch.testing.assert_close(torch.stack([k_cache, v_cache]).flatten(1, 2), wanted)
    own = q.contiguous()
    wt.rotary_append(own, k, v, positions, cos_sin, slots, k_cache, v_cache, interleaved=interleaved, out=own)
    assert own.equal(out)


def test_rotary_append_takes_the_halves_of_one_cache_but_none_that_overlap(seeded):
    q, k, v = torch.randn(3, 2, 1, 64, dtype=torch.bfloat16)
    cache = torch.zeros(3, 2, 4, 1, 64, dtype=torch.bfloat16)
    unturned, slots = torch.tensor([[-1, -1], [9, 3]], dtype=torch.int32)
    shifted = cache.view(3, 8, 1, 64)
    for keys, values in cache.unbind(1), cache.unbind(1)[::-1]:
        wt.rotary_append(q, k, v, unturned, torch.ones(1, 64), slots, keys, values)
        assert keys.flatten(0, 1)[slots].equal(k) and values.flatten(0, 1)[slots].equal(v)
        assert cache.count_nonzero() == k.count_nonzero() + v.count_nonzero()
        for other in keys, shifted[:, 1:5], shifted[:, 3:7]:
            with pytest.raises(wt.ArgumentError, match="v_cache overlaps k_cache"):
                wt.rotary_append(q, k, v, unturned, torch.ones(1, 64), slots, keys, other)


@pytest.mark.parametrize(("width", "dtype"), [(576, torch.bfloat16), (1001, torch.float32)])
def test_add_rms_norm_adds_once(seeded, width, dtype):
    (x, residual), weight = torch.randn(2, 2, 3, width, dtype=dtype), torch.randn(width, dtype=dtype)
    total = x + residual
    y = wt.add_rms_norm(x, residual, weight, eps=0.5)
    assert residual.equal(total)
    torch.testing.assert_close(y, functional.rms_norm(total.float(), (width,), weight.float(), 0.5).to(dtype))


@pytest.mark.parametrize(("name", "half"), [("silu", 1536), ("gelu", 1027)])
def test_a_gated_activation_halves_its_rows(seeded, name, half):
    x = torch.randn(3, 2 * half, dtype=torch.float16)
    gate, up = x.float().chunk(2, -1)
    torch.testing.assert_close(wt.gated_activation(x, name), (getattr(functional, name)(gate) * up).half())
    with pytest.raises(wt.Error, match="width % 2"):
        wt.gated_activation(x[:, 1:], name)


@pytest.mark.parametrize(
    ("rows", "columns", "depth"), [(1, 70, 2056), (3, 6, 8), (7, 34, 576), (2, 10, 4096)]
)
def test_gemv_norms_projects_activates_and_adds(seeded, rows, columns, depth):
    x, weight = (torch.randn(count, depth + 8, dtype=torch.float16)[:, 8:] for count in (rows, columns))
    norm, bias, addend = (torch.randn(*shape).half() for shape in ([depth], [columns], [rows, columns // 2]))

    def close(result, wanted):
        torch.testing.assert_close(result.double(), wanted, rtol=2e-3, atol=2e-3)

    close(wt.gemv(x, weight), x.double() @ weight.double().T)
    # Its squares and its products with the norm's weights are past the range of half.
    x = x * 8192
    normed = functional.rms_norm(x.double(), [depth], norm.double(), 1e-5)
    gate, up = (normed @ weight.double().T + bias).chunk(2, -1)
    wanted = functional.silu(gate) * up + addend
    wt.gemv(x, weight, norm=norm, bias=bias, activation="silu", gated=True, addend=addend, out=addend)
    close(addend, wanted)
    entries = [entry for kernel in wt.shipped_in_use() for entry in kernel.table().entries()]
    assert {(entry.checked, len(entry.rejected)) for entry in entries if entry.kernel == "gemv"} == {
        ("reference", 0)
    }


@pytest.mark.parametrize(
    ("tokens", "interleaved", "rotated", "cache_type"),
    [(1, False, 40, torch.bfloat16), (5, True, 16, torch.bfloat16), (5, False, 24, torch.float8_e4m3fn)],
)
def test_gemv_rotary_append_is_the_two_in_turn(seeded, tokens, interleaved, rotated, cache_type):
    x, weight = torch.randn(tokens, 2048).bfloat16(), (torch.randn(7 * 40, 2048) / 45).bfloat16()
    given = {"norm": torch.randn(2048).bfloat16(), "bias": torch.randn(7 * 40).bfloat16()}
    positions, slots = torch.tensor([[8, 0, 3, 9, -1], [5, -1, 11, 0, 12]])[:, :tokens]
    indices = positions, torch.rand(9, rotated), slots
    options = {"interleaved": interleaved, "k_scale": 2.0, "v_scale": 0.5}
    ours, wanted = torch.full((2, 2, 3, 2, 4, 40), 7.0).to(cache_type).transpose(3, 4)
    q = wt.gemv_rotary_append(x, weight, *indices, *ours, **given, **options, constant_weights=True)
    qkv = wt.gemv(x, weight, **given).view(tokens, 7, 40).split([3, 2, 2], 1)
    torch.testing.assert_close(q, wt.rotary_append(*qkv, *indices, *wanted, **options), rtol=0.02, atol=0.03)
    step = 2 * torch.finfo(cache_type).eps
    torch.testing.assert_close(ours.float(), wanted.float(), rtol=step, atol=0.03)
    entries = [entry for kernel in wt.shipped_in_use() for entry in kernel.table().entries()]
    assert {
        (each.checked, len(each.rejected)) for each in entries if each.kernel == "gemv_rotary_append"
    } == {("reference", 0)}
    with pytest.raises(wt.Error, match="rotary_size"):
        wt.gemv_rotary_append(x, weight, positions, torch.rand(9, 20), slots, *ours)
    with pytest.raises(wt.Error, match="q_out"):
        wt.gemv_rotary_append(x, weight[:80], *indices, *ours)


def test_promises_of_constant_inputs_change_no_result(seeded):
    weight, cache = (torch.randn(512, 512) / 23).bfloat16(), torch.randn(2, 2, 200, 2, 64).bfloat16()
    start, lengths = torch.randn(2, 512).bfloat16(), torch.tensor([200, 3], dtype=torch.int32)

    def chain(promise):
        x = start
        for _ in range(3):
            x = wt.gemm(wt.gemv(x, weight, constant_weights=promise), weight.T, constant_b=promise)
            for _ in range(2):
                x = wt.attention_varlen(x.view(2, 8, 64), *cache, lengths=lengths, constant_indices=promise)
            x = x.flatten(1)
        return x

    assert chain(False).equal(chain(True))


def test_gemv_refuses_what_it_cannot_read(seeded):
    x, weight = torch.randn(1, 16).half(), torch.randn(16, 16).half()
    for problem, call in {
        "aligned": lambda: wt.gemv(x[:, :12], weight[:, :12]),
        "N %": lambda: wt.gemv(x, weight[:5], gated=True),
        "overlaps x": lambda: wt.gemv(x, weight, out=x),
    }.items():
        with pytest.raises(wt.Error, match=problem):
            call()
    assert wt.gemv(x[:0], weight).shape == (0, 16)


def test_greedy_sampling_takes_the_first_of_the_largest(seeded):
    logits = torch.randn(4, 9001, dtype=torch.bfloat16)
    logits[0, [9000, 77]], logits[1, 9000], logits[1, 5], logits[2], logits[3, 8] = (
        9,
        9,
        math.nan,
        -math.inf,
        math.inf,
    )
    assert wt.sample(logits, temperature=0).tolist() == [77, 9000, 0, 8]
    assert wt.sample(logits[1:], top_k=1).tolist() == [9000, 0, 8]


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [2, 8, 1, 4, 0, 5]),
        ({"temperature": 0.5}, [4, 64, 1, 16, 0, 25]),
        ({"top_k": 3}, [0, 8, 0, 4, 0, 5]),
        ({"top_p": 0.7}, [0, 8, 0, 4, 0, 5]),
        # The top p is taken of what the top k leaves.
        ({"top_k": 3, "top_p": 0.7}, [0, 8, 0, 0, 0, 5]),
    ],
)
def test_tokens_are_drawn_in_their_shares(seeded, options, shares):
    rows = 600 if seeded == "cpu" else 100_000
    logits = torch.tensor([2.0, 8, 1, 4, 0, 5]).log().repeat(rows, 1)
    wanted = rows * torch.tensor(shares) / sum(shares)
    counts = wt.sample(logits, seed=3, **options).bincount(minlength=6)
    assert ((counts - wanted).abs() <= 4 * wanted.sqrt()).all(), counts


def test_a_draw_follows_from_the_seed_the_counter_and_the_rows_own_options(seeded):
    logits, counters = torch.randn(8, 20_000, dtype=torch.bfloat16), torch.arange(8, dtype=torch.int32)
    first = wt.sample(logits, seed=1, counters=counters)
    assert first.equal(wt.sample(logits, seed=1, counters=counters))
    assert not first.equal(wt.sample(logits, seed=2, counters=counters))
    assert not first.equal(wt.sample(logits, seed=1, counters=counters + 1))
    top_k = torch.tensor([0, 5] * 4, dtype=torch.int32)
    mixed = wt.sample(logits, seed=1, counters=counters, top_k=top_k, top_p=torch.ones(8))
    assert mixed[::2].equal(first[::2])
    assert (logits.gather(1, mixed[:, None].long())[1::2, 0] >= logits.topk(5).values[1::2, -1]).all()


def test_torch_compile_traces_a_whole_step(seeded):
    qkv, cos_sin = torch.randn(2, 3, 64, dtype=torch.bfloat16), torch.rand(9, 64)
    positions, slots = torch.tensor([[3, 5], [3, 13]], dtype=torch.int32)
    caches, residual = torch.randn(2, 2, 8, 1, 64, dtype=torch.bfloat16), qkv[:, 0].clone()

    def step(k_cache, v_cache, residual):
        q = wt.rotary_append(*qkv.split(1, 1), positions, cos_sin, slots, k_cache, v_cache)
        x = wt.attention_varlen(q, k_cache, v_cache, lengths=positions + 1, scale=0.2)
        x = x + wt.attention_varlen(q, k_cache, v_cache)
        x = wt.gated_activation(wt.add_rms_norm(x.flatten(1), residual))
        x = wt.gemv(x, x.repeat(4, 1), activation="relu")
        return x, wt.sample(x, top_k=3, seed=1), k_cache, residual

    compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
    eager, traced = (run(*(each.clone() for each in (*caches, residual))) for run in (step, compiled))
    assert all(one.equal(other) for one, other in zip(eager, traced, strict=True))
