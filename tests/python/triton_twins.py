"""Lets adopted kernels be tuned with no GPU.

Triton still compiles each variant, and tells its parameters and what it writes. Only the image is replaced,
by that of a CUDA twin for the CPU. A twin is the body of a function of `i`, the program's number.
"""

import dataclasses
import itertools

import warptune as wt
from warptune.triton import _internals

TYPES = {"i32": "int", "i64": "long long", "fp32": "float", "u1": "bool", "u8": "unsigned char"}
_fresh = itertools.count()


def fresh():
    """A key for which no winner is stored."""
    return str(next(_fresh))


def twin_of(compiled, body):
    source = compiled.src
    constants = {source.fn.arg_names[path[0]]: value for path, value in source.constants.items()}
    parameters = [
        f"{TYPES[kind.lstrip('*')]}{'*' * kind.startswith('*')} {name}"
        for name, kind in source.signature.items()
        if kind != "constexpr"
    ]
    # The twin can check what Triton assumed.
    assumed = [
        f"(long long){source.fn.arg_names[path[0]]} % 16"
        for path, each in source.attrs.items()
        if each and path[0] not in {each[0] for each in source.constants}
    ]
    return wt.Kernel(
        f"""__global__ void {compiled.name}({", ".join(parameters)}, void*, void*) {{
          if ({" || ".join(["false", *assumed])}) __trap();
          const int i = blockIdx.x;
          if (threadIdx.x == 0) {{ {body} }}
        }}""",
        defines={name: "nullptr" if value is None else value for name, value in constants.items()},
    ).compile("cpu")[0]


def use_twins(monkeypatch, bodies):
    """Returns the list of the constants of each variant that is compiled."""
    build, read, compiles = _internals.Stack.build, _internals.read_compiled, []

    def read_twin(compiled):
        binary, accesses = read(compiled)
        twin = twin_of(compiled, bodies[compiled.name])
        compiles.append(
            {compiled.src.fn.arg_names[path[0]]: each for path, each in compiled.src.constants.items()}
        )
        return dataclasses.replace(
            binary, image=twin.image, symbol=twin.symbol, threads=32, shared_bytes=0
        ), accesses

    monkeypatch.setattr(_internals.Stack, "build", lambda *given: build(*given[:-1], "sm_90a"))
    monkeypatch.setattr(_internals, "read_compiled", read_twin)
    return compiles
