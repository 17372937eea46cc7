"""What is learnt of a Triton kernel without running it: what it writes, and what its heuristics say."""

import itertools
import types

import pytest

import warptune as wt

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")

import triton.language as tl  # noqa: E402

from warptune.triton import adopt  # noqa: E402
from warptune.triton._internals import Dependencies  # noqa: E402
from warptune.triton._trace import Opaque, Traced, Untraceable, trace  # noqa: E402


@triton.jit
def scatter(a, b, c, n):
    """The indices are loaded, and only read."""
    tl.store(c + tl.load(b), tl.load(a))


@triton.jit
def walk(a, b, c, n):
    """A loop carries the pointers that it reads beside the one that it writes."""
    for _ in range(n):
        tl.store(b, tl.load(a) + tl.load(c))
        a, b, c = a + 1, b + 1, c + 1


@triton.jit
def swap(a, b, c, n):
    for _ in range(n):
        tl.store(a, tl.load(c))
        a, b = b, a


@triton.jit
def either(a, b, c, n):
    target = a
    if tl.load(b) > 0:
        target = c + tl.load(b)
    tl.atomic_max(target, n)


@triton.jit
def until(a, b, c, n):
    target = c
    while tl.load(a) < n:
        tl.atomic_cas(target, 0, 1)
        target = b


@triton.jit(noinline=True)
def put(target, value):
    tl.store(target, value)


@triton.jit
def call(a, b, c, n):
    put(b + 1, tl.load(a) + tl.load(c))


@triton.jit
def describe(a, b, c, n):
    source = tl.make_tensor_descriptor(a, [n, 32], [32, 1], [8, 32])
    tl.make_tensor_descriptor(c, [n, 32], [32, 1], [8, 32]).store([0, 0], source.load([0, 0]))


@triton.jit
def assembly(a, b, c, n):
    value = tl.inline_asm_elementwise("ld.global.b32 $0, [$1];", "=r,l", [a], tl.int32, False, 1)
    tl.inline_asm_elementwise(
        "\n\tst.global.b32 [$1], $2; mov.b32 $0, 0;", "=r,l,r", [c, tl.load(b)], tl.int32, False, 1
    )
    tl.store(c, value)


@triton.jit
def gather(a, b, c, n):
    tl.store(c, tl.load(tl.load(a).to(tl.int64).to(tl.pointer_type(tl.int32))))


@triton.jit
def indirect(a, b, c, n):
    tl.store(tl.load(a).to(tl.int64).to(tl.pointer_type(tl.int32)), n)


WRITTEN = {
    "c": [scatter, describe, assembly, gather],
    "b": [walk, call],
    "ab": [swap],
    "ac": [either],
    "bc": [until],
    "abc": [indirect],
}


@pytest.mark.parametrize(
    "kernel, written",
    [(each, names) for names, kernels in WRITTEN.items() for each in kernels],
    ids=lambda each: getattr(each, "__name__", each),
)
def test_only_what_may_be_written_is_not_const(kernel, written):
    adopted = adopt(kernel).kernel
    adopted.declare("sm_90a", *torch.zeros(3, 4, dtype=torch.int32), 5)
    pointers = adopted.signature("cpu").parameters[:3]
    assert "".join(each.name for each in pointers if not each.target_is_const) == written


def test_compiling_and_exporting_need_no_gpu():
    adopted = adopt(walk, space={"num_warps": [2, 8]}).kernel
    with pytest.raises(wt.OptionError, match="call or declare it first"):
        adopted.compile("sm_80")
    for dtype in (torch.float32, torch.float16):
        adopted.declare("sm_80", *torch.zeros(3, 16, dtype=dtype), 32)
    (binary,) = adopted.compile("sm_90a", {"num_warps": 8})
    assert binary.image.startswith(b"\x7fELF") and binary.arch.startswith("sm_90")
    items = adopted.bundle().contents()
    assert [(each.name, each.defines["a.type"], each.archs, each.variants) for each in items] == [
        ("walk", spelling, ["sm_80"], 2) for spelling in ("__half", "float")
    ]


LIMITS = types.SimpleNamespace(most=7, unused=1)
TYPE = tl.int32
dtype = "shares its name with an attribute"


@triton.jit
def bounded(a, b, c, n):
    tl.store(a, tl.minimum(n, LIMITS.most).to(TYPE).to(a.dtype.element_ty))


def test_a_kernel_is_told_by_what_it_uses_and_by_nothing_else(monkeypatch):
    digests = [Dependencies(bounded).digest]
    for scope, name, value, counts in [
        (vars(LIMITS), "unused", 2, False),
        (globals(), "dtype", "another", False),
        (globals(), "n", 5, False),
        (vars(LIMITS), "most", 8, True),
        (globals(), "TYPE", tl.int64, True),
    ]:
        monkeypatch.setitem(scope, name, value)
        digests.append(Dependencies(bounded).digest)
        assert (digests[-1] != digests[-2]) == counts, name


def test_mistakes_in_adopting_are_named():
    for make, message in [
        (lambda: adopt(print), "takes a @triton.jit function"),
        (lambda: adopt(walk, flags=["-O2"]), "takes no option 'flags'"),
        (lambda: adopt(walk, on_miss="never"), "on_miss takes"),
        (lambda: adopt(walk, space={"A": range(10**12)}), "from 1 to 4096"),
        (lambda: adopt(walk).kernel.bundle(), "nothing to bundle"),
    ]:
        with pytest.raises(wt.OptionError, match=message):
            make()


def test_other_releases_of_triton_are_named(monkeypatch):
    monkeypatch.setattr(triton, "__version__", "3.7.1")
    with pytest.warns(wt.TuningWarning, match="tested with Triton 3.6 and 3.9, and this is 3.7"):
        adopt(walk)
    monkeypatch.setattr(triton, "__version__", "3.10.0")
    with pytest.raises(wt.OptionError, match="Triton 3.10 is not supported"):
        adopt(walk).kernel.declare("sm_90a", *torch.zeros(3, 4), 5)


@pytest.mark.parametrize(
    "heuristic",
    [
        lambda given: given["m"] % (given["BLOCK"] * 2) == 0,
        lambda given: given["m"] % 4 == 0 and given["n"] > 3 or not given["m"],
        lambda given: min(max(triton.next_power_of_2(given["n"]), 4), 16),
        lambda given: triton.cdiv(7 - given["m"], -given["BLOCK"]) if given["x"] is not None else 0,
    ],
)
def test_a_traced_heuristic_means_the_same_to_the_library(heuristic):
    traced = trace(heuristic, {"m": Traced("m"), "n": Traced("n"), "BLOCK": 4, "x": Opaque()})
    source = "__global__ void k(int* out, int m, int n, int value = 0) { *out = value; }"
    kernel, out = (
        wt.Kernel(source, grid=1, defaults={"value": traced.text}),
        torch.zeros(1, dtype=torch.int32),
    )
    for m, n in itertools.product((-8, 0, 3, 8, 12), (1, 3, 5, 100)):
        kernel(out, m, n)
        assert (
            out.item() == traced.value({"m": m, "n": n}) == heuristic({"m": m, "n": n, "BLOCK": 4, "x": out})
        )


@pytest.mark.parametrize(
    "heuristic",
    [
        lambda given: given["x"].shape[0],
        lambda given: hasattr(given["x"], "shape"),
        lambda given: [1, 2][given["n"]],
        lambda given: {1: 2}.get(given["n"]),
        lambda given: f"{given['n']}",
        lambda given: next(each for each in itertools.count() if each > given["n"]),
    ],
)
def test_what_symbols_cannot_follow_is_refused(heuristic):
    with pytest.raises(Untraceable):
        trace(heuristic, {"n": Traced("n"), "x": Opaque()})
