import itertools

import pytest
from support import axpy, run_python

import warptune as wt

_operators = itertools.count()


def test_parameters_and_older_releases_are_taken(on_torch):
    torch, device = on_torch

    class WithoutExchange(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    x = torch.nn.Parameter(torch.ones(4, device=device))
    y = torch.zeros(4, device=device)
    kernel = axpy(reference=lambda x, y: x + y)
    kernel(x, y, 1, 4)
    kernel(x.as_subclass(WithoutExchange), y.as_subclass(WithoutExchange), 1, 4)
    assert y.tolist() == [2] * 4


def test_a_tensor_with_no_memory_is_refused(on_torch):
    torch, device = on_torch
    for tensor in (torch.ones(4, device="meta"), torch.ones(4, device=device).to_sparse()):
        with pytest.raises(wt.ArgumentError, match="memory"):
            axpy()(tensor, torch.ones(4, device=device), 1, 4)


def test_memory_that_holds_other_values_than_it_seems_is_refused(on_torch):
    torch, device = on_torch
    kernel = wt.Kernel("__global__ void look(const void* x) {}", grid=1)
    conjugate = torch.ones(4, dtype=torch.complex64, device=device).conj()
    for tensor in (conjugate, conjugate.imag, conjugate.imag[0]):
        with pytest.raises(wt.ArgumentError, match="resolve_conj"):
            kernel(tensor)
    with pytest.raises(wt.ArgumentError, match="as uint8"):
        kernel(torch.empty(4, dtype=torch.float8_e4m3fnuz, device=device))


def test_an_operator_meets_pytorchs_own_checks(on_torch):
    torch, device = on_torch
    operator = axpy(key="phase").torch_op(f"tests::axpy{next(_operators)}", hints="phase", device=device)
    x = torch.ones(8, device=device)
    assert set(torch.library.opcheck(operator, (x, x.clone(), 2.0, 8, 3)).values()) == {"SUCCESS"}


def test_torch_compile_traces_an_operator_and_the_shipped_kernels(on_torch):
    torch, device = on_torch
    kernel = axpy(grid=())
    operator = kernel.torch_op(
        f"tests::axpy{next(_operators)}", grid=lambda c: wt.cdiv(c["n"], 128 * c["ITEMS"]), device=device
    )

    @torch.compile(fullgraph=True, dynamic=True, backend="inductor" if device == "cuda" else "aot_eager")
    def model(x):
        y = x.sin()
        operator(x, y, 2.0, x.numel())
        return wt.softmax(y) + 1

    for width in (300, 400):
        x = torch.randn(2, width, device=device)
        torch.testing.assert_close(model(x), (x.sin() + 2 * x).softmax(-1) + 1)
    assert sorted(entry.key["n"] for entry in kernel.table().entries()) == [600, 800]


def test_the_first_use_of_a_shipped_kernel_may_be_traced():
    pytest.importorskip("torch")
    code = """
        import torch, warptune
        softmax = torch.compile(warptune.softmax, fullgraph=True, backend="aot_eager")
        print(softmax(torch.zeros(2, 2, requires_grad=True)).sum().item())
    """
    assert run_python(code) == "2.0\n"


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_shipped_kernel_does_not_drop_a_gradient_in_silence(on_torch, is_compiled):
    torch, device = on_torch
    softmax = torch.compile(wt.softmax, fullgraph=True, backend="aot_eager") if is_compiled else wt.softmax
    x = torch.zeros(2, device=device, requires_grad=True)
    total = (softmax(x) + x).sum()
    assert total.item() == 1
    with pytest.raises(RuntimeError, match="forward only"):
        total.backward()


def test_a_reference_is_not_under_the_callers_autocast(on_torch):
    torch, device = on_torch
    x = torch.rand(4, 4, device=device)
    kernel = axpy(reference=lambda x: x @ torch.eye(4, device=device), tolerance=1e-6)
    with torch.autocast(device):
        assert kernel.tune(x, torch.zeros_like(x), 1, 16).checked == "reference"


def test_a_plain_call_breaks_the_graph_but_is_right(on_torch):
    torch, device = on_torch
    kernel = axpy(grid=())

    @torch.compile(backend="eager")
    def model(x):
        y = x + 1
        kernel(x, y, 2, x.numel(), grid=lambda config: wt.cdiv(x.numel(), 128 * config["ITEMS"]))
        return y + 1

    assert model(torch.ones(300, device=device)).unique().tolist() == [5]


def keep_busy(torch):
    """Holds the current stream up, so that a launch on any other would overtake it."""
    torch.cuda._sleep(200_000_000)


@pytest.mark.parametrize("is_current", [True, False])
def test_the_launch_is_ordered_on_a_side_stream(torch_gpu, is_current):
    torch, kernel = torch_gpu, axpy(reference=lambda x, y, a: y + a * x)
    x, y = torch.zeros(2, 1000, device="cuda")
    torch.cuda.synchronize()
    side = torch.cuda.Stream()
    for value in (1, 2):  # Cold, and then warm.
        with torch.cuda.stream(side):
            keep_busy(torch)
            x.fill_(value)
            if is_current:
                kernel(x, y, 1, 1000)
        if not is_current:
            kernel(x, y, 1, 1000, stream=side)
        side.synchronize()
    assert y.unique().tolist() == [3]
    assert kernel.table().entries()[0].checked == "reference"


def test_a_captured_graph_replays_after_its_kernel_is_gone(torch_gpu):
    torch, kernel = torch_gpu, axpy()
    x, y = torch.ones(2, 1000, device="cuda")
    a, b = torch.ones(2, 64, 4096, device="cuda", dtype=torch.bfloat16)
    assert kernel.prepare(x, y, 2, 1000).origin == "tuned"
    wt.gemm(a, b.T)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel(x, y, 2, 1000)
        product = wt.gemm(a, b.T)
    del kernel
    assert y.unique().tolist() == [1]
    x.fill_(5)
    a.fill_(2)
    graph.replay()
    graph.replay()
    assert (y.unique().tolist(), product.unique().tolist()) == ([21], [8192])


def test_a_miss_during_capture_warns_and_leaves_the_graph_valid(torch_gpu):
    torch, kernel = torch_gpu, axpy(space={"ITEMS": [4, 5]})
    x, y = torch.ones(2, 1000, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with pytest.warns(wt.TuningWarning, match="prepare"), torch.cuda.graph(graph):
        kernel(x, y, 2, 1000)
    graph.replay()
    assert y.unique().tolist() == [3]


def test_torch_compile_captures_its_own_graphs(torch_gpu):
    torch = torch_gpu
    operator = axpy().torch_op(f"tests::axpy{next(_operators)}")

    @torch.compile(fullgraph=True, mode="reduce-overhead")
    def model(x):
        y = x + 1
        operator(x, y, 2.0, x.numel())
        return y

    for value in range(1, 5):
        assert model(torch.full((1000,), float(value), device="cuda")).unique().tolist() == [3 * value + 1]


def test_memory_on_the_wrong_device_is_refused(torch_gpu):
    with pytest.raises(wt.ArgumentError, match="in the memory of the CPU, but the launch is on cuda:0"):
        axpy()(torch_gpu.ones(4), torch_gpu.ones(4, device="cuda"), 1, 4)


def test_a_tensor_map_takes_its_tensors_shape(torch_gpu):
    if not wt.device_info("cuda").supports_tensor_maps:
        pytest.skip("needs Hopper")
    source = r"""
    #include <cuda.h>
    __global__ void first_rows(const __grid_constant__ CUtensorMap map, float* out) {
      __shared__ alignas(128) float tile[ROWS * 8];
      __shared__ unsigned long long barrier;
      const unsigned to = __cvta_generic_to_shared(tile), at = __cvta_generic_to_shared(&barrier);
      asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(at));
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(at), "r"(ROWS * 32));
      asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                   "[%0], [%1, {0, 0}], [%2];"
                   ::"r"(to), "l"(&map), "r"(at) : "memory");
      asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }"
                   ::"r"(at) : "memory");
      for (int i = 0; i < 16; ++i) out[i] = tile[i];
    }"""
    kernel = wt.Kernel(source, space={"ROWS": [2, 4]}, block=1, grid=1, reference=lambda map: map[:2])
    x = torch_gpu.randn(4, 16, device="cuda")[:, :8]
    out = torch_gpu.zeros(2, 8, device="cuda")
    kernel(wt.TensorMap(x, box=["ROWS", 8], read_only=True), out)
    assert out.equal(x[:2])
