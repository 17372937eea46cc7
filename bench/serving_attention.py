"""The families decode, decode_latent, attention_varlen and attention_wide. Arguments pick among them.

Needs PyTorch, FlashInfer and a GPU.
"""

import functools
import itertools
import random
import sys
from collections.abc import Iterator
from typing import Any

import flashinfer
import torch
from python_gpu_time import Call, compare, report
from torch.nn import attention, functional

import warptune

HEADS, KV_HEADS = 32, 8
normal = functools.partial(torch.randn, device="cuda", dtype=torch.bfloat16)
integers = functools.partial(torch.tensor, device="cuda", dtype=torch.int32)


def scratch() -> Any:
    return torch.zeros(256 << 20, dtype=torch.uint8, device="cuda")


def starts_of(counts: list[int]) -> Any:
    return integers([0, *itertools.accumulate(counts)])


def ragged(count: int, longest: int) -> list[int]:
    """Spread over the octaves from 64 up."""
    draw = random.Random(count)
    return [round(64 * (longest / 64) ** draw.random()) for _ in range(count)]


def cudnn(q: Any, k: Any, v: Any, causal: bool = False) -> Call:
    def call() -> Any:
        with attention.sdpa_kernel(attention.SDPBackend.CUDNN_ATTENTION):
            return functional.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)

    return call


def decode_case(name: str, lengths: list[int]) -> dict[str, Any]:
    pages = [-(-each // 16) for each in lengths]
    table, table_starts = torch.randperm(sum(pages), device="cuda").int(), starts_of(pages)
    q, (k, v), counts = (
        normal(len(lengths), HEADS, 128),
        normal(2, sum(pages), 16, KV_HEADS, 128),
        integers(lengths),
    )
    wrapper = flashinfer.BatchDecodeWithPagedKVCacheWrapper(scratch(), use_tensor_cores=True)
    wrapper.plan(table_starts, table, (counts - 1) % 16 + 1, HEADS, KV_HEADS, 128, 16, q_data_type=q.dtype)
    peers: dict[str, Call] = {"flashinfer": lambda: wrapper.run(q, (k, v))}
    if len(set(lengths)) == 1:
        dense = (
            each[table].view(len(lengths), -1, KV_HEADS, 128).transpose(1, 2).contiguous() for each in (k, v)
        )
        peers["cudnn"] = cudnn(q[:, :, None], next(dense), next(dense))
    return compare(
        f"decode/{name}",
        lambda: warptune.attention_varlen(q, k, v, lengths=counts, table=table, table_starts=table_starts),
        peers,
    )


def decode() -> Iterator[dict[str, Any]]:
    for batch, keys in (1, 8192), (1, 65536), (16, 4096), (64, 4096), (128, 2048):
        yield decode_case(f"{batch}x{keys}", [keys] * batch)
    for batch, longest in (16, 32768), (128, 8192):
        yield decode_case(f"{batch}_up_to_{longest}", ragged(batch, longest))


def decode_latent() -> Iterator[dict[str, Any]]:
    batch, keys, page_size, scale = 128, 4096, 64, 192**-0.5
    cache, lengths = normal(batch * keys // page_size, page_size, 1, 576), integers([keys] * batch)
    table = torch.randperm(len(cache), device="cuda").int().view(batch, -1)
    for heads in 16, 128:
        q, wrapper = normal(batch, heads, 576), flashinfer.mla.BatchMLAPagedAttentionWrapper(scratch())
        starts = starts_of([1] * batch), starts_of([keys // page_size] * batch)
        wrapper.plan(
            *starts, table.flatten(), lengths, heads, 512, 64, page_size, False, scale, q.dtype, q.dtype
        )
        ours = functools.partial(
            warptune.attention_varlen, q, cache, cache[..., :512], lengths=lengths, table=table, scale=scale
        )
        peer = functools.partial(wrapper.run, *q.split(512, -1), *cache[:, :, 0].split(512, -1))
        yield compare(f"decode_latent/{batch}x{keys}x{heads}", ours, {"flashinfer": peer})


def fa3(q: Any, k: Any, v: Any, starts: Any, causal: bool) -> Call:
    wrapper = flashinfer.BatchPrefillWithRaggedKVCacheWrapper(scratch(), backend="fa3")
    wrapper.plan(starts, starts, q.shape[1], k.shape[1], q.shape[2], causal=causal, q_data_type=q.dtype)
    return lambda: wrapper.run(q, k, v)


def attention_varlen() -> Iterator[dict[str, Any]]:
    for batch, longest in (8, 16384), (48, 2048):
        lengths = ragged(batch, longest)
        q, (k, v), starts = (
            normal(sum(lengths), HEADS, 128),
            normal(2, sum(lengths), KV_HEADS, 128),
            starts_of(lengths),
        )
        ours = functools.partial(
            warptune.attention_varlen, q, k, v, q_starts=starts, kv_starts=starts, causal=True
        )
        yield compare(f"attention_varlen/{batch}_up_to_{longest}", ours, {"fa3": fa3(q, k, v, starts, True)})


def attention_wide() -> Iterator[dict[str, Any]]:
    length = 16384
    packed = normal(3, length, 8, 256)
    q, k, v = packed[:, None].transpose(2, 3)
    for causal in False, True:
        packed_call = fa3(packed[0], packed[1], packed[2], starts_of([length]), causal)
        peers = {"fa3": lambda call=packed_call: call().transpose(0, 1), "cudnn": cudnn(q, k, v, causal)}
        ours = functools.partial(warptune.attention, q, k, v, causal=causal)
        yield compare(f"attention_wide/1x8x{length}x256{'_causal' * causal}", ours, peers, rounds=20)  # type: ignore[arg-type]


if __name__ == "__main__":
    families = {each.__name__: each for each in (decode, decode_latent, attention_varlen, attention_wide)}
    report([case for name in sys.argv[1:] or families for case in families[name]()])
