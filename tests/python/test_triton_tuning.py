"""Tuning adopted kernels. On the CPU, each has a CUDA twin; on a GPU, it runs as it is."""

import sys
import time
import warnings

import pytest

import warptune as wt

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")

from triton_kernels import add, adds_once, count, grid, shifted, splits, tuned  # noqa: E402
from triton_twins import fresh  # noqa: E402

from warptune.triton import adopt  # noqa: E402


def test_a_key_is_tuned_on_copies_checked_and_remembered(device, compiles):
    kernel, key = tuned(sizes=(8, 16, 32, 48)), ["n", fresh()]
    adopted = adopt(kernel, key=key)
    assert adds_once(adopted, 64, device) and adds_once(adopted, 64, device)
    (entry,) = adopted.kernel.table().entries()
    assert entry.checked == "consensus" and entry.compiler == f"Triton {triton.__version__}"
    assert {each.config["BLOCK"]: each.reason for each in entry.rejected} == {8: "wrong", 48: "compile"}
    assert adopted.best_config.kwargs["BLOCK"] == entry.config["BLOCK"]
    # Triton would not tune the key again, unless it is the original that is called.
    assert (list(adopted.cache.values()), kernel.cache) == ([adopted.best_config], {})
    constness = [each.target_is_const for each in adopted.kernel.signature(device).parameters]
    assert constness == [True, False, False]

    compiles.clear()
    assert adds_once(adopted, 128, device) and not compiles
    x = torch.ones(64, device=device)
    assert adopt(kernel, key=key).kernel.tune(x, x.clone(), 64, grid=grid).origin == "stored"


def test_a_binary_serves_only_calls_of_which_its_assumptions_hold(device):
    adopted = adopt(tuned(), key=fresh())
    for n, offset in [(64, 0), (64, 1), (63, 0), (1, 0), (64, 0), (65, 1)]:
        assert adds_once(adopted, n, device, offset)
    assert len(adopted.kernel.table().entries()) == 5


def test_a_known_call_runs_only_the_users_python(device):
    def even(arguments):
        return arguments["n"] % 32 == 0

    def hook(arguments):
        pass

    configs = [triton.Config({"BLOCK": size}, pre_hook=hook) for size in (16, 32)]
    adopted = adopt(triton.autotune(configs, ["n"])(triton.heuristics({"EVEN": even})(add)))
    x, y = torch.ones(2, 64, device=device)
    adopted[grid](x, y, 64)
    ran = []
    sys.setprofile(lambda frame, event, _: ran.append(frame.f_code.co_name) if event == "call" else None)
    try:
        adopted[grid](x, y, 64)
    finally:
        sys.setprofile(None)
    assert set(ran) == {"even", "hook", "grid"} and ran.count("even") == 1
    assert (y == 3).all()


def test_a_plain_kernel_gets_a_space_and_a_bucket(device):
    adopted = adopt(add, space={"BLOCK": [16, 32], "num_warps": [1, 2]}, key=["pow2(n)", fresh()])
    assert all(adds_once(adopted, n, device) for n in (80, 96, 128))
    (entry,) = adopted.kernel.table().entries()
    assert len(entry.candidates) == 4
    # What a call gives is not tuned.
    assert adds_once(adopted, 128, device, BLOCK=64)
    assert sorted(len(each.candidates) for each in adopted.kernel.table().entries()) == [2, 4]


def test_a_space_widens_an_autotuners_own(device):
    kernel = tuned()
    adopted = adopt(kernel, configs=[{"BLOCK": 64}], space={"num_warps": [1]}, key=fresh())
    x = torch.ones(64, device=device)
    found = adopted.kernel.tune(x, x.clone(), 64, grid=grid).candidates
    assert {(each.config["BLOCK"], each.config["num_warps"]) for each in found} == {
        (size, warps) for size in (16, 32, 64) for warps in (1, 4)
    }
    assert len(kernel.configs) == 2


def test_a_reference_overrules_the_majority_and_sees_the_constants(device):
    def reference(x, y, EVEN):
        return x + y + 1 + EVEN

    x = torch.rand(64, device=device)
    result = adopt(tuned(sizes=(16, 32, 8)), key=fresh(), reference=reference).kernel.tune(
        x, x.clone(), 64, grid=grid
    )
    assert (result.config["BLOCK"], result.checked) == (8, "reference")


def test_a_disagreement_is_only_a_warning(device):
    x, y = torch.ones(2, 64, device=device)
    with pytest.warns(wt.TuningWarning, match="no majority"):
        adopt(tuned(sizes=(8, 16)), key=fresh())[grid](x, y, 64)
    assert y[0] in (2, 3)


def test_the_miss_policy_holds(device):
    adopted = adopt(tuned(), key=["n", fresh()], on_miss="error")
    with pytest.raises(wt.TuningError, match="on_miss is error"):
        adds_once(adopted, 64, device)
    adopted.kernel.on_miss("nearest")
    assert adds_once(adopted, 64, device) and adds_once(adopted, 64, device)
    assert adopted.kernel.misses().calls == 2 and not adopted.kernel.table().entries()


def test_pruning_rules_out_configurations_for_each_key(device):
    def fitting(configs, named, **keywords):
        return [each for each in configs if 16 <= each.kwargs["BLOCK"] <= named["n"]]

    adopted = adopt(
        tuned(sizes=(8, 64, 32, 16), prune_configs_by={"early_config_prune": fitting}), key=["n", fresh()]
    )
    assert adds_once(adopted, 32, device) and adds_once(adopted, 64, device)
    tried = [
        sorted(each.config["BLOCK"] for each in entry.candidates)
        for entry in adopted.kernel.table().entries()
    ]
    assert sorted(tried) == [[16, 32], [16, 32, 64]]

    # C++ cannot prune, so there another key is an error. Python can.
    bundle, x = adopted.kernel.bundle(), torch.ones(64, device=device)
    wt.Kernel.load(bundle)(x, x.clone(), 32, grid=grid)
    with pytest.raises(wt.TuningError, match="on_miss is error"):
        wt.Kernel.load(bundle)(x, x.clone(), 48, grid=grid)
    adopted.kernel.use(bundle)
    assert adds_once(adopted, 48, device) and adopted.best_config.kwargs["BLOCK"] in (16, 32)


def test_a_hook_prepares_each_launch_and_a_later_variant_may_write_more(device):
    adopted = splits(lambda arguments: arguments["out"].zero_())
    x, out, log = (
        torch.ones(64, device=device),
        torch.full((1,), 100.0, device=device),
        torch.ones(1, device=device),
    )
    for _ in range(3):
        adopted[lambda meta: (meta["SPLIT"],)](x, out, log, 48)
        assert out == 48
    assert len(adopted.kernel.table().entries()[0].candidates) == 3
    adopted.kernel.launch({"SPLIT": 4}, x, out, log, 48, grid=(4,))
    assert out == 48


@pytest.mark.filterwarnings("ignore:.*writes more than the first")
def test_background_tuning_starts_again_if_a_later_variant_writes_more(device):
    adopted = splits(lambda arguments: arguments["out"].zero_(), on_miss="background")
    x, (out, log) = torch.ones(64, device=device), torch.zeros(2, 4, device=device)
    deadline = time.monotonic() + 120
    while not adopted.kernel.table().entries() and time.monotonic() < deadline:
        adopted[lambda meta: (meta["SPLIT"],)](x, out, log, 48)
        assert out[0] == 48
        time.sleep(0.02)
    assert len(adopted.kernel.table().entries()) == 1


def test_reset_to_zero_clears_on_a_keys_first_call_as_in_triton(device):
    adopted = splits(sizes=(2, 4), reset_to_zero=["out"])
    x, out, log = (
        torch.ones(64, device=device),
        torch.full((1,), 100.0, device=device),
        torch.ones(1, device=device),
    )
    for n, expected in [(48, 48), (48, 96), (32, 32)]:
        adopted[lambda meta: (meta["SPLIT"],)](x, out, log, n)
        assert out == expected


def test_writes_past_a_view_stay_off_the_callers_memory(device):
    x, y = torch.ones(2, 100_000, device=device)
    adopt(tuned(sizes=(512, 1024)), key=fresh())[grid](x[:4], y[:4], 100_000)
    assert (y == 2).all()


def test_writes_through_loaded_addresses_are_tuned_in_place_with_tritons_hooks(device):
    configs = [triton.Config({"V": each}) for each in (1, 2)]
    adopted = adopt(triton.autotune(configs, [], restore_value=["counts"])(count), key=fresh())
    target, counts = torch.zeros(1, device=device), torch.zeros(2, device=device)
    addresses = torch.tensor([target.data_ptr()], device=device)
    adopted[(1,)](addresses, counts[:1])
    assert (target, counts[0]) == (5, 1)
    assert [(len(each.candidates), each.checked) for each in adopted.kernel.table().entries()] == [
        (2, "none")
    ]
    # Triton would not tune again for another alignment, so neither may we.
    adopted[(1,)](addresses, counts[1:])
    assert counts[1] == 1 and len(adopted.kernel.table().entries()) == 1


def test_a_changed_global_or_function_is_seen(device, compiles, monkeypatch):
    adopted = adopt(add)
    assert adds_once(adopted, 64, device, BLOCK=64)
    bundle = adopted.kernel.bundle()
    for change in [
        lambda patch: patch.setattr("triton_kernels.OFFSET", triton.language.constexpr(1)),
        lambda patch: patch.setitem(vars(shifted), "_src", shifted.src.replace("+", "-")),
    ]:
        with monkeypatch.context() as patch:
            change(patch)
            compiles.clear()
            adds_once(adopted, 64, device, BLOCK=64)
            assert compiles
            with pytest.raises(wt.TuningError, match="has changed"):
                adds_once(adopt(add, bundle=bundle), 64, device, BLOCK=64)
    assert adds_once(adopt(add, bundle=bundle), 64, device, BLOCK=64)


def test_another_triton_makes_a_winner_stale(device, monkeypatch):
    key, x = fresh(), torch.ones(64, device=device)
    adopt(tuned(), key=key).kernel.tune(x, x.clone(), 64, grid=grid)
    monkeypatch.setattr(triton, "__version__", triton.__version__ + "1")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wt.TuningWarning)
        assert adopt(tuned(), key=key).kernel.tune(x, x.clone(), 64, grid=grid).origin == "tuned"


@pytest.mark.parametrize("is_tuned", [False, True])
def test_torch_compile_takes_it_for_a_triton_kernel(device, monkeypatch, is_tuned):
    # Without a GPU, PyTorch would not look for one.
    monkeypatch.setattr("torch.utils._triton.has_triton", lambda: True)
    adopted, constants = (adopt(tuned(restore_value=["y"])), {}) if is_tuned else (adopt(add), {"BLOCK": 32})

    @torch.compile(fullgraph=True, backend="inductor" if device == "cuda" else "eager")
    def model(x):
        y = x + 1
        # Inductor fills in no defaults, for Triton's own kernels either.
        adopted[grid](x, y, 64, EVEN=False, **constants)
        return y

    assert (model(torch.ones(64, device=device)) == 3).all()


def test_side_streams_and_graphs(torch_gpu):
    adopted, (x, y) = adopt(tuned()), torch.ones(2, 64, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        adopted[grid](x, y, 64)
    side.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        adopted[grid](x, y, 64)
    graph.replay()
    assert (y == 3).all()


def test_torch_compile_works_with_every_kernel_adopted(torch_gpu):
    # Inductor tunes on the caller's data.
    kernel = tuned(restore_value=["y"])

    def model(x):
        y = x.sin() + 1
        kernel[grid](x, y, 64, EVEN=False)
        return y * 2

    x = torch.rand(64, device="cuda")
    wt.triton.install()
    try:
        torch.testing.assert_close(model(x), 2 * (x.sin() + 1 + x))
        torch.testing.assert_close(torch.compile(model, fullgraph=True)(x), model(x))
    finally:
        wt.triton.uninstall()
