"""One decoding step of a Llama with random weights, in a graph: the launches of examples/llama, at any batch.

The peer is PyTorch with cuBLAS and FlashInfer. Arguments pick the models. Needs those and a GPU.
"""

import functools
import sys
from typing import Any, NamedTuple

import flashinfer
import torch
from python_gpu_time import compare, copy_bytes_per_us, report

import warptune

HEADS, KV_HEADS, VOCABULARY, PAGE = 32, 8, 128256, 16


class Model(NamedTuple):
    width: int
    inner: int
    layers: int
    context: int
    batches: tuple[int, ...]


MODELS = {"1b": Model(2048, 8192, 16, 512, (1,)), "8b": Model(4096, 14336, 32, 4096, (1, 16, 64))}
normal = functools.partial(torch.randn, device="cuda", dtype=torch.bfloat16)
gemv = functools.partial(warptune.gemv, constant_weights=True)
gemm = functools.partial(warptune.gemm, constant_b=True)


class Step:
    def __init__(self, model: Model, weights: list[list[Any]], head: Any, batch: int) -> None:
        self.weights, self.head, self.size = weights, head, model.width // HEADS
        self.input, self.norm = normal(batch, model.width), 1 + normal(model.width) / 8
        pages = model.context // PAGE
        self.caches = [normal(2, batch * pages, PAGE, KV_HEADS, self.size) for _ in weights]
        self.table = torch.randperm(batch * pages, device="cuda").int().view(batch, pages)
        self.lengths = torch.full((batch,), model.context, device="cuda", dtype=torch.int32)
        self.positions, self.slots = self.lengths - 1, self.table[:, -1] * PAGE + PAGE - 1
        angles = torch.rand(model.context, self.size // 2, device="cuda")
        self.cos_sin = torch.cat([angles.cos(), angles.sin()], 1)
        self.rows = torch.arange(batch + 1, device="cuda", dtype=torch.int32)
        self.pages = self.table.flatten(), self.rows * pages, torch.full_like(self.lengths, PAGE)
        scratch = torch.zeros(256 << 20, dtype=torch.uint8, device="cuda")
        self.wrapper = flashinfer.BatchDecodeWithPagedKVCacheWrapper(scratch, use_tensor_cores=True)
        table, starts, last = self.pages
        self.wrapper.plan(starts, table, last, HEADS, KV_HEADS, self.size, PAGE, q_data_type=head.dtype)

    def split(self, qkv: Any) -> Any:
        return qkv.unflatten(1, (-1, self.size)).split([HEADS, KV_HEADS, KV_HEADS], 1)

    def attend(self, q: Any, keys: Any, values: Any) -> Any:
        return warptune.attention_varlen(
            q, keys, values, lengths=self.lengths, table=self.table, constant_indices=True
        ).flatten(1)

    def ours_for_one(self) -> Any:
        x, rotary = self.input.clone(), (self.positions, self.cos_sin, self.slots)
        for (qkv, out, gate_up, down), cache in zip(self.weights, self.caches, strict=True):
            q = warptune.gemv_rotary_append(x, qkv, *rotary, *cache, norm=self.norm, constant_weights=True)
            gemv(self.attend(q, *cache), out, addend=x, out=x)
            gemv(gemv(x, gate_up, norm=self.norm, activation="silu", gated=True), down, addend=x, out=x)
        logits = gemv(x, self.head, norm=self.norm)
        warptune.sample(logits, temperature=0)
        return logits

    def ours(self) -> Any:
        residual, rotary = self.input.clone(), (self.positions, self.cos_sin, self.slots)
        x = warptune.rms_norm(residual, self.norm)
        for (qkv, out, gate_up, down), cache in zip(self.weights, self.caches, strict=True):
            q, k, v = self.split(gemm(x, qkv.T))
            x = self.attend(warptune.rotary_append(q, k, v, *rotary, *cache), *cache)
            x = warptune.add_rms_norm(gemm(x, out.T), residual, self.norm)
            x = gemm(x, gate_up.T, activation="silu", gated=True)
            x = warptune.add_rms_norm(gemm(x, down.T), residual, self.norm)
        logits = gemm(x, self.head.T)
        warptune.sample(logits, temperature=0)
        return logits

    def peer(self) -> Any:
        residual = self.input.clone()
        x = flashinfer.rmsnorm(residual, self.norm, 1e-5, enable_pdl=True)
        for (qkv, out, gate_up, down), (keys, values) in zip(self.weights, self.caches, strict=True):
            q, k, v = self.split(x @ qkv.T)
            flashinfer.apply_rope_with_cos_sin_cache_inplace(
                self.positions, q.flatten(1), k.flatten(1), self.size, self.cos_sin
            )
            flashinfer.append_paged_kv_cache(
                k, v, self.rows[:-1], self.positions, (keys, values), *self.pages
            )
            x = self.wrapper.run(q, (keys, values)).flatten(1) @ out.T
            flashinfer.fused_add_rmsnorm(x, residual, self.norm, 1e-5, enable_pdl=True)
            x = flashinfer.silu_and_mul(x @ gate_up.T, enable_pdl=True) @ down.T
            flashinfer.fused_add_rmsnorm(x, residual, self.norm, 1e-5, enable_pdl=True)
        logits = x @ self.head.T
        logits.argmax(-1)
        return logits


def cases_of(name: str) -> list[dict[str, Any]]:
    model, cases = MODELS[name], []
    width, inner = model.width, model.inner
    shapes = (
        (width // HEADS * (HEADS + 2 * KV_HEADS), width),
        (width, width),
        (2 * inner, width),
        (width, inner),
    )
    weights = [[normal(rows, depth) / depth**0.5 for rows, depth in shapes] for _ in range(model.layers)]
    head = normal(VOCABULARY, width) / width**0.5
    weight_bytes = head.nbytes + sum(each.nbytes for layer in weights for each in layer)
    for batch in model.batches:
        step = Step(model, weights, head, batch)
        ours = step.ours_for_one if batch == 1 else step.ours
        case = compare(f"llama_step/{name}x{batch}", ours, {"pytorch": step.peer}, slack=0.1, rounds=16)
        cases.append(case | {"weights_vs_copy": weight_bytes / case["real_time"] / copy_bytes_per_us()})
        del step, ours
    return cases


if __name__ == "__main__":
    # As for a bundle. `gemm` would otherwise follow its estimates.
    warptune.set_default_on_miss("tune")
    report([case for name in sys.argv[1:] or MODELS for case in cases_of(name)])
