"""Each call is made through Triton and through warptune, on a GPU that only records.

test_triton_launches.py runs this in a process of its own.
"""

import collections
import re
import struct
import types

import pytest
import recorded_gpu
import torch
import triton
import triton.language as tl
from recorded_gpu import OnGpu
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor as GluonDescriptor
from triton.tools.tensor_descriptor import TensorDescriptor

import warptune as wt
from warptune.triton import adopt

Pair = collections.namedtuple("Pair", "tensor step")


def gpu(*shape, dtype=torch.float32, offset=0):
    return OnGpu(torch.zeros(*shape, dtype=dtype)[offset:])


def machine_code(image):
    """The bytes of the sections that hold instructions."""
    start, count = struct.unpack_from("<Q", image, 40)[0], struct.unpack_from("<H", image, 60)[0]
    sections = [struct.unpack_from("<8xQ8xQQ", image, start + 64 * index) for index in range(count)]
    return [image[offset : offset + size] for flags, offset, size in sections if flags & 4]


def launched(kernel, grid, *arguments, **keywords):
    recorded_gpu.launches.clear()
    kernel[grid](*arguments, **keywords)
    (launch,) = recorded_gpu.launches
    launch.image = machine_code(launch.image)
    assert launch.image
    return launch


def assert_alike(kernel, adopted, grid, *arguments, **keywords):
    """Twice, since a known call takes another path."""
    theirs = launched(kernel, grid, *arguments, **keywords)
    for _ in range(2):
        assert launched(adopted, grid, *arguments, **keywords) == theirs
    assert wt.triton.status()[-1].causes == []
    return theirs


@triton.jit(do_not_specialize=["seed"], do_not_specialize_on_alignment=["step"])
def scale(x, y, bias, n, step, seed, wide: tl.int64, factor=2.0, negate=False, BLOCK: tl.constexpr = 64):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i * step, i < n) * factor + seed + wide
    if bias is not None:
        value += tl.load(bias + i, i < n)
    tl.store(y + i, tl.where(negate, -value, value), i < n)


def test_each_call_gets_the_code_and_the_bytes_that_triton_would_give_it():
    adopted, x, y = adopt(scale), gpu(64), gpu(64)
    codes = [
        assert_alike(scale, adopted, *call).image
        for call in [
            ((2,), x, y, None, 32, 1, 1, 1),
            ((2,), x, y, None, 33, 16, 16, 16),
            ((2, 3, 4), gpu(64, offset=1), y, x, 1, 2, 3, 5, 0.25, True),
            ([5], gpu(64, dtype=torch.bfloat16), y, None, 2**31, -16, 2**63, -1, 3),
            ((2,), triton.reinterpret(x, tl.int32), y, None, 32, 1, 1, 1),
            ((2,), triton.reinterpret(x, tl.uint8), y, None, 32, 1, 1, 1),
        ]
    ]
    assert len({str(each) for each in codes}) == 6
    # The same code serves, and only the bytes change.
    assert assert_alike(scale, adopted, (7,), y, x, None, 48, 1, 9, 3).image == codes[0]


def test_keywords_options_and_a_grid_function_keep_their_meaning():
    def grid(meta):
        return triton.cdiv(meta["n"], meta["BLOCK"]), int(meta["factor"]), meta["x"].shape[0]

    launch = assert_alike(
        scale, adopt(scale), grid, gpu(5), gpu(5), n=1000, wide=0, seed=0, step=1, bias=None, BLOCK=256,
        num_warps=8, maxnreg=64, launch_pdl=True, launch_cooperative_grid=True,
    )  # fmt: skip
    assert (launch.grid, launch.block) == ([4, 2, 5], [256, 1, 1])
    assert launch.attributes == {"pdl": (1,), "cooperative": (1,)}


@triton.jit
def double(value):
    return 2 * value


@triton.jit
def combine(
    out, pairs, sizes, half: tl.float16, FUNCTION: tl.constexpr, TYPE: tl.constexpr, SHAPE: tl.constexpr
):
    total = tl.zeros(SHAPE, TYPE) + half
    for index in tl.static_range(len(pairs)):
        total += tl.load(pairs[index].tensor + tl.arange(0, SHAPE[0]) * pairs[index].step)
    tl.store(out + tl.arange(0, SHAPE[0]), FUNCTION(total) + sizes[0] + sizes[1])


def test_tuples_and_constants_of_any_kind_are_passed():
    adopted = adopt(combine)
    for step in (1, 7):
        pairs = (Pair(gpu(32), step), Pair(gpu(32, offset=2), 32))
        assert_alike(
            combine, adopted, (1,), gpu(32), pairs, (5, tl.constexpr(3)), 0.1, double, tl.float32, (32,)
        )


@triton.jit
def product(a, b, c, n, BLOCK: tl.constexpr):
    """A cluster shares its tiles, and the kernel makes a descriptor of its own in scratch memory."""
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [BLOCK, BLOCK])
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, n, 64):
        total = tl.dot(a.load([0, k]), b.load([k, 0]), total)
    out.store([0, 0], total.to(tl.float16))


def descriptors(n, block, **options):
    a, b = (gpu(n, n, dtype=torch.float16) for _ in range(2))
    return TensorDescriptor.from_tensor(a, [block, 64], **options), TensorDescriptor.from_tensor(
        b, [64, block]
    )


@pytest.mark.parametrize("num_ctas", [1, 2])
def test_descriptors_scratch_shared_memory_and_clusters_travel_in_a_bundle(num_ctas):
    adopted, c = adopt(product), gpu(256, 256, dtype=torch.float16)
    for n in (128, 256):
        call = ((n // 64,), *descriptors(n, 128, padding="nan"), c, n, 128)
        launch = assert_alike(product, adopted, *call, num_ctas=num_ctas)
    assert launch.grid[0] == 4 * num_ctas and launch.shared_bytes > 48 * 1024 and launch.has_scratch[0]
    assert launch.attributes == ({"cluster": (2, 1, 1)} if num_ctas == 2 else {})

    # As C++ would call it, with each descriptor as its tensor, its shape and its strides.
    plain = wt.Kernel.load(adopted.kernel.bundle())
    recorded_gpu.launches.clear()
    plain(*(part for each in call[1:3] for part in (each.base, *each.shape, *each.strides)), c, 256, grid=4)
    assert machine_code(recorded_gpu.launches[0].image) == launch.image
    recorded_gpu.launches[0].image = launch.image
    assert recorded_gpu.launches == [launch]


def test_a_hook_sets_each_configurations_descriptors():
    def set_blocks(arguments):
        arguments["a"].block_shape = [arguments["BLOCK"], 64]
        arguments["b"].block_shape = [64, arguments["BLOCK"]]

    configs = [triton.Config({"BLOCK": size}, pre_hook=set_blocks) for size in (64, 128)]
    adopted = adopt(triton.autotune(configs, ["n"])(product), on_miss="nearest")
    a, b = descriptors(128, 1)
    call = (lambda meta: (128 // meta["BLOCK"],), a, b, gpu(128, 128, dtype=torch.float16), 128)
    ours = launched(adopted, *call)
    assert ours == launched(triton.autotune(configs[:1], ["n"])(product), *call)
    assert adopted.best_config is configs[0]


# Later releases of Triton renamed it.
async_load = getattr(hopper.tma, "async_load", None) or hopper.tma.async_copy_global_to_shared


@gluon.jit
def copy_tile(source, out, LAYOUT: gl.constexpr):
    tile = gl.allocate_shared_memory(source.dtype, source.block_type.shape, source.layout)
    barrier = gl.allocate_shared_memory(gl.int64, [1], hopper.mbarrier.MBarrierLayout())
    hopper.mbarrier.init(barrier, count=1)
    hopper.mbarrier.expect(barrier, source.block_type.nbytes)
    async_load(source, [0], barrier, tile)
    hopper.mbarrier.wait(barrier, 0)
    gl.store(out + gl.arange(0, 128, LAYOUT), tile.load(LAYOUT))


def test_gluon_is_adopted_and_a_layout_is_known_by_its_value(monkeypatch):
    def call():
        layout = gl.NVMMASharedLayout.get_default_for([128], gl.float32)
        source = GluonDescriptor.from_tensor(gpu(256), [128], layout)
        return (1,), source, gpu(128), gl.BlockedLayout([1], [32], [4], [0])

    adopted = adopt(copy_tile)
    assert_alike(copy_tile, adopted, *call())
    pointers = [each for each in adopted.kernel.signature("cuda:0").parameters if each.kind == "pointer"]
    assert [each.target_is_const for each in pointers] == [True, False]
    monkeypatch.setattr(wt.triton._adoption.Adoption, "_miss", None)
    launched(adopted, *call())


def test_a_launch_returns_what_stands_for_tritons_compiled_kernel():
    compiled = adopt(scale)[(1,)](gpu(64), gpu(64), None, 32, 1, 1, 1, num_warps=2)
    assert compiled.metadata.num_warps == 2 and compiled.n_spills == 0
    assert re.search(r"\.entry scale", compiled.asm["ptx"])


def test_an_empty_grid_launches_nothing():
    adopted = adopt(scale)
    recorded_gpu.launches.clear()
    for blocks in (0, 0, 3):
        adopted[(blocks,)](gpu(0), gpu(0), None, 0, 1, 1, 1)
    assert [each.grid[0] for each in recorded_gpu.launches] == [3]


def test_what_cannot_be_taken_runs_through_triton_with_one_warning():
    adopted, call = (
        adopt(scale),
        ((1,), types.SimpleNamespace(dtype=torch.int32, data_ptr=lambda: 4096), gpu(64), None, 32, 1, 1, 1),
    )
    with pytest.warns(
        wt.TuningWarning, match="scale runs through Triton, because .* x is a SimpleNamespace"
    ) as seen:
        for _ in range(3):
            assert launched(adopted, *call) == launched(scale, *call)
    assert len([each for each in seen if each.category is wt.TuningWarning]) == 1
    assert seen[-1].filename == __file__
    launched(adopted, (1,), gpu(64), *call[2:])
    assert wt.triton.status()[-1] == wt.triton.Status("scale", True, ["its argument x is a SimpleNamespace"])


def test_a_wrapper_that_is_not_known_keeps_its_own_way(monkeypatch):
    class Doubling(triton.KernelInterface):
        fn = scale

        def run(self, *arguments, grid, warmup):
            return scale.run(*arguments, grid=(2 * grid[0],), warmup=warmup)

    adopted, call = adopt(Doubling()), (gpu(64), gpu(64), None, 32, 1, 1, 1)
    with pytest.warns(wt.TuningWarning, match="not known, Doubling"):
        launched(adopted, (1,), *call)
    monkeypatch.setattr(wt.triton._adoption.Adoption, "_miss", None)
    assert launched(adopted, (2,), *call).grid == [4, 1, 1]


def test_a_profilers_hook_sees_each_launch():
    adopted, call, seen = adopt(scale), ((1,), gpu(64), gpu(64), None, 32, 1, 1, 1), []
    launched(adopted, *call)
    triton.knobs.runtime.launch_enter_hook.add(seen.append)
    try:
        with pytest.warns(wt.TuningWarning, match="profiler"):
            launched(adopted, *call)
    finally:
        triton.knobs.runtime.launch_enter_hook.remove(seen.append)
    launched(adopted, *call)
    assert len(seen) == 1


def test_a_callers_mistake_raises_tritons_own_error():
    adopted, call = adopt(scale), (gpu(64), gpu(64), None, 32, 1, 1, 1)
    with pytest.raises(triton.CompilationError, match="power of 2"):
        adopted[(1,)](*call, BLOCK=48)
    with pytest.raises(TypeError, match="wide"):
        adopted[(1,)](*call[:-1])
    with pytest.raises(KeyError, match="warps"):
        adopted[(1,)](*call, warps=2)
    with pytest.raises(ZeroDivisionError):
        adopted[lambda meta: 1 // 0](*call)


def test_install_adopts_kernels_that_exist_already_until_it_is_undone():
    call = ((1,), gpu(64), gpu(64), None, 32, 1, 1, 1)
    theirs, before = launched(scale, *call), len(wt.triton.status())
    wt.triton.install()
    try:
        assert launched(scale, *call) == theirs
    finally:
        wt.triton.uninstall()
    assert wt.triton.status()[before:] == [wt.triton.Status("scale", True, [])]
    assert scale[(1,)].__name__ == "<lambda>"
