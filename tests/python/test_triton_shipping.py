"""Bundles, ranges and captures of adopted kernels. On the CPU, each has a CUDA twin."""

import json
import subprocess

import pytest
from support import run_python

import warptune as wt

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")

from triton_kernels import add, adds_once, grid, tuned  # noqa: E402
from triton_twins import fresh  # noqa: E402

from warptune.triton import adopt  # noqa: E402


def test_a_heuristic_of_the_configuration_holds_in_a_bundle_too(device):
    heuristics = triton.heuristics(
        {"EVEN": lambda given: given["n"] % given["BLOCK"] == 0 and given["n"] > 0}
    )
    adopted = adopt(tuned(heuristics(add), sizes=(32, 64)), key=fresh())
    assert all(adds_once(adopted, n, device) for n in (64, 96, 48, 128))
    plain, (x, y) = wt.Kernel.load(adopted.kernel.bundle()), torch.ones(2, 256, device=device)
    for n in (192, 160, 80):
        y.zero_()
        plain(x, y, n, grid=grid)
        assert y.sum() == n


def test_a_heuristic_of_the_call_guards_its_binary_in_a_bundle(device):
    adopted = adopt(triton.heuristics({"BLOCK": lambda given: triton.next_power_of_2(given["n"])})(add))
    assert adds_once(adopted, 32, device) and adds_once(adopted, 60, device)
    plain, x = wt.Kernel.load(adopted.kernel.bundle(), "add", {"BLOCK": 32}), torch.ones(64, device=device)
    plain(x, x.clone(), 20, grid=1)
    with pytest.raises(wt.Error, match="constraint"):
        plain(x, x.clone(), 48, grid=1)


def test_a_bundle_serves_python_with_no_compiler_and_unseen_arguments_with_a_general_variant(
    device, compiles
):
    adopted = adopt(tuned())
    assert adds_once(adopted, 64, device)
    served = adopt(tuned(), bundle=adopted.kernel.bundle())
    compiles.clear()
    assert all(
        adds_once(served, n, device, offset) for n, offset in [(64, 0), (128, 0), (63, 0), (1, 0), (64, 1)]
    )
    assert served.kernel.misses().calls == 4 and not compiles
    with pytest.raises(wt.TuningError, match="it has none with EVEN=True"):
        adds_once(served, 64, device, EVEN=True)


def test_a_bundle_of_a_wider_space_serves_a_kernel_without_it(device):
    adopted = adopt(add, space={"BLOCK": [16, 32]})
    assert adds_once(adopted, 64, device)
    assert adds_once(adopt(add, bundle=adopted.kernel.bundle()), 128, device)


def test_a_range_is_tuned_across_what_triton_assumes(device):
    adopted = adopt(tuned(), key=["pow2(n)", fresh()], extents={"x": "n", "y": "n"}, on_miss="nearest")
    assert adds_once(adopted, 64, device)
    adopted.kernel.tune_range({"n": (1, 200)}, grid=grid, probes=8, device=device)
    assert all(adds_once(adopted, n, device) for n in (1, 2, 16, 77, 192))
    assert adopted.kernel.misses().calls == 1
    served = adopt(tuned(), bundle=adopted.kernel.bundle(), on_miss="error")
    assert all(adds_once(served, n, device) for n in (1, 32, 199))


def test_a_capture_is_tuned_and_exported_with_no_python(device, tmp_path):
    run_python(
        f"""
        import os; os.environ["WARPTUNE_CAPTURE"] = "calls.wtc"
        import pytest, triton_kernels as own, triton_twins
        if {device == "cpu"}:
            triton_twins.use_twins(pytest.MonkeyPatch(), own.TWINS)
        adopted = own.adopt(own.tuned(sizes=(16, 8, 32, 64)), key=["n", "123"], on_miss="nearest")
        assert own.adds_once(adopted, 64, "{device}")
        x, out, log = (own.torch.full((64,), value, device="{device}") for value in (1.0, 0.0, 0.0))
        own.splits(on_miss="nearest")[lambda meta: (meta["SPLIT"],)](x, out, log, 48)
        """,
        cwd=tmp_path,
    )

    def command(*words):
        done = subprocess.run(
            [wt.prefix() / "bin/warptune", *words], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    results = json.loads(command("tune", "calls.wtc", "--device", device, "-o", "t.json", "--json"))[
        "results"
    ]
    assert sorted(len(each["candidates"]) + len(each["rejected"]) for each in results) == [3, 4]
    assert any(each["config"].get("BLOCK") == 8 for result in results for each in result["rejected"])
    command("report", "t.json", "-o", "report.html")
    command("export", "calls.wtc", "--table", "t.json", "-o", "k.wtb")
    served = adopt(tuned(sizes=(16, 8, 32, 64)), bundle=tmp_path / "k.wtb")
    assert adds_once(served, 64, device) and served.kernel.misses().calls == 0
    assert adds_once(served, 63, device, offset=1)
