"""Reads what Triton has compiled."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import triton

from ..._external import ExternalBinary, ExternalParameter
from .ir import Accesses, find_accesses
from .releases import Declined
from .values import leaves, scalar_of

_LINE_INFORMATION = re.compile(r"//.*|^\s*\.(?:loc|file)\s.*|(?s:\.section\s+\.debug_.*)", re.MULTILINE)


def loaded(compiled: Any) -> Any:
    """As a launch through Triton would leave it, with `n_regs` and the like."""
    compiled._init_handles()
    return compiled


def read_compiled(compiled: Any) -> tuple[ExternalBinary, Accesses]:
    """The binary's pointers have no types yet, and all are to const."""
    facts = compiled.metadata
    if (getattr(facts, "tmem_size", None) or 0) > 512:
        raise Declined(f"it needs {facts.tmem_size} columns of tensor memory")
    maps = iter(facts.tensordesc_meta or ())
    parameters: list[ExternalParameter] = []
    for argument, kinds in compiled.src.signature.items():
        for name, kind in leaves(argument, kinds):
            if kind.startswith("tensordesc"):
                parameters += _descriptor_parameters(name, next(maps, None))
            elif kind.startswith("*"):
                parameters.append(ExternalParameter(name, "pointer", target_is_const=True))
            else:
                parameters.append(ExternalParameter(name, "scalar", scalar_of(kind)))
    pointers = [None if each.kind == "scalar" else each.name.removesuffix(".map") for each in parameters]
    # Gluon starts at the second level.
    ir = compiled.asm.get("ttir") or compiled.asm.get("ttgir")
    if ir is None:
        raise Declined("Triton keeps no IR, which would tell what the kernel writes")
    for name, size in {"scratch": facts.global_scratch_size, "profile": facts.profile_scratch_size}.items():
        parameters.append(ExternalParameter(f"triton.{name}", "scratch", scratch_bytes=size))
    compiler = f"Triton {triton.__version__}"
    code = "".join(_LINE_INFORMATION.sub("", compiled.asm["ptx"]).split())
    assembler_options = (facts.enable_fp_fusion, facts.ptx_options)
    binary = ExternalBinary(
        name=facts.name,
        image=compiled.asm["cubin"],
        parameters=parameters,
        threads=32 * facts.num_warps,
        shared_bytes=facts.shared,
        cluster_blocks=facts.num_ctas,
        cooperative=facts.launch_cooperative_grid,
        pdl=facts.launch_pdl,
        compiler=compiler,
        code=hashlib.sha256(f"{compiler} {assembler_options} {code}".encode()).hexdigest(),
    )
    return binary, find_accesses(ir, pointers)


def _descriptor_parameters(name: str, layout: Mapping[str, Any] | None) -> Iterator[ExternalParameter]:
    if layout is None or layout["fp4_padded"]:
        raise Declined(f"its descriptor {name} is no plain tensor map on this GPU")
    box = layout["block_size"]
    yield ExternalParameter(
        f"{name}.map", "tensor_map", box=box, swizzle_bytes=(0, 32, 64, 128)[layout["swizzle"]]
    )
    for part, scalar in (("shape", "i32"), ("stride", "i64")):
        yield from (ExternalParameter(f"{name}_{part}_{axis}", "scalar", scalar) for axis in range(len(box)))
