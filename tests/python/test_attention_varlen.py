"""attention_varlen, in every configuration that suits a call, against PyTorch in double precision."""

import itertools
import math

import pytest

import warptune as wt

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*is held back")


def integers(values):
    return torch.tensor(values, dtype=torch.int32)


def starts_of(counts):
    return integers([0, *itertools.accumulate(counts)])


def wide(*shape, dtype=torch.bfloat16):
    """Wide enough that a few keys dominate, and one that is missed or let in shows."""
    return (torch.rand(shape) * 6 - 3).to(dtype)


def expected(q, keys, values, counts, *, causal=False, window=0, change=None, sinks=None):
    """The output and the log-sum-exp. `keys` and `values` have a tensor for each sequence."""
    outs, logs = [], []
    for index, (own, k, v) in enumerate(zip(q.flatten(0, -3).split(counts), keys, values, strict=True)):
        k, v = (each.double().repeat_interleave(q.shape[-2] // k.shape[1], 1) for each in (k, v))
        scores = torch.einsum("qhd,khd->hqk", own.double(), k) / math.sqrt(q.shape[-1])
        key, query = torch.arange(len(k)), torch.arange(len(k) - len(own), len(k))[:, None]
        scores = change(scores, index, query, key) if change else scores
        scores = scores.masked_fill(
            (key > query) & causal | (key <= query - window) & (window > 0), -math.inf
        )
        log = scores.logsumexp(-1) if sinks is None else scores.logsumexp(-1).logaddexp(sinks[:, None])
        outs.append(torch.einsum("hqk,khd->qhd", (scores - log[..., None]).exp().nan_to_num(), v))
        logs.append(log.T)
    return torch.cat(outs), torch.cat(logs)


def check(wanted, q, k, v, **options):
    """Tuning checks every other configuration against the kernel's own reference, and must reject none."""
    lse = torch.empty(q.shape[:-1])
    out = wt.attention_varlen(q, k, v, lse=lse, **options)
    step = 2**-7 if q.dtype == torch.bfloat16 else 2**-10
    torch.testing.assert_close(out.flatten(0, -3).double(), wanted[0], atol=3 * step, rtol=step)
    torch.testing.assert_close(lse.flatten(0, -2).double(), wanted[1], atol=1e-3, rtol=1e-4)
    entries = [entry for kernel in wt.shipped_in_use() for entry in kernel.table().entries()]
    entries = [entry for entry in entries if entry.kernel == "attention_varlen"]
    assert entries and [each.detail for entry in entries for each in entry.rejected] == []
    assert {entry.checked for entry in entries} == {"reference"}


class Cache:
    """Shuffled pages, with NaN wherever no key lies."""

    def __init__(self, lengths, page_size, heads, sizes=(64, 64), dtype=torch.bfloat16, heads_first=False):
        width = -(-max(lengths) // page_size)
        self.lengths, self.table = (
            integers(lengths),
            torch.randperm(len(lengths) * width).int().view(-1, width),
        )
        self.keys, self.values = (
            [wide(each, heads, size, dtype=dtype) for each in lengths] for size in sizes
        )
        self.k, self.v = (self.pool(each, page_size, heads_first) for each in (self.keys, self.values))

    def pool(self, sequences, page_size, heads_first):
        pool = torch.full((self.table.numel(), page_size, *sequences[0].shape[1:]), math.nan)
        for pages, rows in zip(self.table, sequences, strict=True):
            places = torch.arange(len(rows))
            pool[pages[places // page_size], places % page_size] = rows.float()
        pool = pool.to(sequences[0].dtype)
        return pool.transpose(1, 2).contiguous().transpose(1, 2) if heads_first else pool

    def check(self, q, counts, rules=None, **options):
        rules = {name: options[name] for name in ("causal", "window", "sinks") if name in options} | (
            rules or {}
        )
        wanted = expected(q, self.keys, self.values, counts, **rules)
        check(wanted, q, self.k, self.v, **{"lengths": self.lengths, "table": self.table} | options)


RAGGED = [700, 1, 0, 33, 64, 129]


@pytest.mark.parametrize(("page_size", "heads_first"), [(1, False), (16, True), (48, False)])
def test_decoding_reads_ragged_sequences_from_their_pages(seeded, page_size, heads_first):
    Cache(RAGGED, page_size, 2, heads_first=heads_first).check(wide(6, 6, 64), [1] * 6)


def test_one_long_sequence_and_many_short_ones_are_shared_out(seeded):
    Cache([3000], 16, 1).check(wide(1, 4, 64), [1])
    lengths = [index * 7 % 90 for index in range(70)]
    Cache(lengths, 16, 1).check(wide(70, 4, 64), [1] * 70)


def test_a_few_queries_see_up_to_their_own_keys(seeded):
    cache = Cache([300, 2, 70], 16, 1)
    cache.check(wide(3, 3, 7, 64), [3] * 3, causal=True)
    cache.check(wide(5, 7, 64), [3, 0, 2], causal=True, q_starts=starts_of([3, 0, 2]), max_q_length=3)


def test_the_page_table_may_be_packed(seeded):
    cache, pages = Cache(RAGGED, 16, 2), [-(-each // 16) for each in RAGGED]
    packed = torch.cat([row[:count] for row, count in zip(cache.table, pages, strict=True)])
    cache.check(wide(6, 6, 64), [1] * 6, table=packed, table_starts=starts_of(pages))


def test_keys_may_be_fp8_under_half_queries(seeded):
    cache, q = Cache([200, 37], 16, 1, dtype=torch.float8_e4m3fn), wide(2, 4, 64, dtype=torch.float16)
    cache.keys, cache.values = (
        [each.float() / 2 for each in cache.keys],
        [each.float() / 4 for each in cache.values],
    )
    cache.check(q, [1, 1], k_scale=0.5, v_scale=0.25)


@pytest.mark.parametrize(("heads", "page_size", "queries"), [(16, 64, 1), (128, 16, 1), (16, 1, 9)])
def test_latent_values_are_the_start_of_their_keys(seeded, heads, page_size, queries):
    if seeded == "cpu" and heads * queries > 16:
        pytest.skip("it would take the same code")
    cache = Cache([450, 65], page_size, 1, sizes=(576, 8))
    cache.values, cache.v = [each[..., :512] for each in cache.keys], cache.k[..., :512]
    cache.check(wide(2, queries, heads, 576), [queries] * 2, causal=True)


@pytest.mark.parametrize("sizes", [(40, 40), (192, 128), (256, 256)])
def test_prefill_takes_packed_sequences(seeded, sizes):
    counts = [70, 0, 1, 131]
    k, v = (wide(sum(counts), 1, size) for size in sizes)
    q, starts = wide(sum(counts), 2, sizes[0]), starts_of(counts)
    wanted = expected(q, k.split(counts), v.split(counts), counts, causal=True)
    check(wanted, q, k, v, q_starts=starts, kv_starts=starts, causal=True)


@pytest.mark.parametrize("counts", [[1, 1, 1], [70, 9, 40]])
def test_a_window_and_sinks_hold_on_a_paged_cache(seeded, counts):
    options = {"q_starts": starts_of(counts), "max_q_length": max(counts), "causal": True}
    cache, q = Cache([300, 5, 40], 16, 1), wide(sum(counts), 2, 64)
    cache.check(q, counts, **options)
    cache.check(q, counts, **options, window=100, sinks=torch.tensor([9.0, -math.inf]))


def test_values_before_a_window_may_hold_anything(seeded):
    cache = Cache([300, 200], 16, 1)
    cache.v[cache.table[:, :2]] = cache.v[cache.table[0, 2:13]] = math.nan
    cache.check(wide(2, 2, 64), [1, 1], causal=True, window=90)
    cache.check(wide(2, 40, 2, 64), [40, 40], causal=True, window=50)


def test_many_tiles_are_each_taken_once_under_a_negative_scale(torch_gpu):
    with torch.device("cuda"):
        counts = [index * 37 % 300 for index in range(50)]
        cache = Cache([count + 21 for count in counts], 8, 6)
        q, starts = wide(sum(counts), 18, 64), starts_of(counts)
        cache.check(q, counts, {"change": lambda x, *_: -x}, q_starts=starts, causal=True, scale=-0.125)


def test_a_cap_an_expression_and_a_bias_change_the_scores_in_that_order(seeded):
    cache, slopes, bias = Cache([90, 50], 16, 1), torch.tensor([0.1, 0.02]), torch.randn(1, 2, 40, 90)

    def change(scores, index, query, key):
        capped = 4 * (scores / 4).tanh()
        return capped - slopes[:, None, None] * (query - key).abs() + index + bias[0, :, :, : len(key)]

    score = "x - data[head] * abs(query - key) + sequence"
    cache.check(wide(2, 40, 2, 64), [40, 40], {"change": change}, cap=4, score=score, data=slopes, bias=bias)


def test_a_mask_hides_keys_of_a_dense_cache(seeded):
    q, (k, v), mask = (
        wide(2, 1, 4, 64),
        wide(2, 2, 2, 100, 64).transpose(2, 3),
        torch.rand(2, 1, 1, 100) < 0.5,
    )
    mask[1] = False
    wanted = expected(q, k, v, [1, 1], change=lambda x, index, *_: x.masked_fill(~mask[index], -math.inf))
    check(wanted, q, k, v, bias=mask)


def test_indices_out_of_range_stay_in_bounds(seeded):
    cache, q = Cache([64, 64, 64, 64], 16, 1), wide(4, 4, 64)
    cache.lengths[:2] = integers([2**31 - 1, -5])
    cache.table[2:, 1] = integers([-1, 2**31 - 1])
    for rows in cache.keys, cache.values:
        rows[1] = rows[1][:0]
        rows[2][16:32] = rows[3][16:32] = 0
    cache.check(q, [1] * 4)
    out = torch.full((6, 4, 64), 7, dtype=q.dtype)
    for most in (3, 100):
        starts = integers([-9, 1, 1, 2**31 - 1, 2])
        options = {"lengths": cache.lengths, "table": cache.table, "max_q_length": most}
        wt.attention_varlen(q, cache.k, cache.v, q_starts=starts, out=out[1:5], **options)
        assert (out[[0, 5]] == 7).all()


def test_what_does_not_fit_is_refused(seeded):
    cache, q = Cache([20, 20], 16, 2), wide(2, 4, 64)
    for problem, call in {
        "KV_TYPE": lambda: wt.attention_varlen(q.half(), cache.k, cache.v, table=cache.table),
        "heads % kv_heads": lambda: wt.attention_varlen(q[:, :3], cache.k, cache.v, table=cache.table),
        "table_rows": lambda: wt.attention_varlen(
            q, cache.k, cache.v, lengths=cache.lengths, table=cache.table[:1]
        ),
        "aligned": lambda: wt.attention_varlen(q[..., 1:57], cache.k[..., :56], cache.v, table=cache.table),
        "lengths": lambda: wt.attention_varlen(
            q, cache.k, cache.v, lengths=cache.lengths.long(), table=cache.table
        ),
    }.items():
        with pytest.raises(wt.Error, match=problem):
            call()
    assert wt.attention_varlen(q[:0], cache.k, cache.v, table=cache.table[:0]).shape == (0, 4, 64)


def test_one_graph_serves_a_growing_batch(torch_gpu):
    with torch.device("cuda"):
        cache, q = Cache([900, 900, 900], 16, 2), wide(3, 8, 64)

        def step():
            return wt.attention_varlen(q, cache.k, cache.v, lengths=cache.lengths, table=cache.table)

        step()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            out = step()
        for lengths in ([1, 0, 17], [900, 3, 450]):
            cache.lengths.copy_(integers(lengths))
            graph.replay()
            keys, values = (
                [rows[:count] for rows, count in zip(each, lengths, strict=True)]
                for each in (cache.keys, cache.values)
            )
            torch.testing.assert_close(
                out.double(), expected(q, keys, values, [1] * 3)[0], atol=0.03, rtol=0.01
            )
