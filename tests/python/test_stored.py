"""One cache, table and bundle serve Python and the native command."""

import ast
import json
import pickle
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest
from support import AXPY, axpy

import warptune as wt

X = np.ones(8, np.float32)
SPEC = """
source = "axpy.cu"
key = ["n"]
grid = ["cdiv(n, 128 * ITEMS)"]
defines = { TYPE = "float" }
space = { ITEMS = [1, 2] }
arguments = { x = { size = "n" }, y = { size = "n" }, a = 2.0 }
"""


def command(*words, cwd):
    done = subprocess.run(
        [sys.executable, "-m", "warptune", *words, "--json"], cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def origin_in_command(kernel, n, cwd):
    return command("run", kernel, "--device=cpu", f"--shape=n={n}", cwd=cwd)["results"][0]["origin"]


def test_python_and_the_command_share_their_winners(tmp_path):
    (tmp_path / "axpy.cu").write_text(AXPY)
    (tmp_path / "axpy.toml").write_text(SPEC)
    options = {
        "key": "n",
        "grid": "cdiv(n, 128 * ITEMS)",
        "defines": {"TYPE": np.float32},
        "space": {"ITEMS": [1, 2]},
    }
    kernel = wt.Kernel(tmp_path / "axpy.cu", **options)
    assert kernel.tune(X, X.copy(), 2, 5).origin == "tuned"
    assert origin_in_command("axpy.toml", 5, tmp_path) == "stored"
    assert origin_in_command("axpy.toml", 6, tmp_path) == "tuned"
    assert kernel.tune(X, X.copy(), 2, 6).origin == "stored"

    kernel.table().save(tmp_path / "table.json")
    command("export", "axpy.toml", "--table=table.json", "-o", "axpy.wtb", cwd=tmp_path)
    assert wt.Kernel.load(tmp_path / "axpy.wtb").tune(X, X.copy(), 2, 6).origin == "stored"
    kernel.use(tmp_path / "table.json")
    assert wt.Kernel.load(tmp_path / "axpy.toml").tune(X, X.copy(), 2, 5).origin == "stored"


def test_a_bundle_runs_and_counts_its_misses(arrays, tmp_path):
    kernel, x, y = axpy(), arrays.of(X), arrays.of(X)
    kernel.tune(x, y, 1, 8)
    kernel.bundle().save(tmp_path / "axpy.wtb")
    bundle = wt.Bundle.load(tmp_path / "axpy.wtb")
    assert [(each.name, each.keys) for each in bundle.contents()] == [("axpy", 1)]
    shipped = wt.Kernel.load(bytes(bundle))
    shipped(x, y, 1, 8)
    shipped(x, y, 1, 7)
    assert arrays.host(y).tolist() == [3] * 7 + [2]
    assert [(each.key["n"], each.calls) for each in shipped.misses().keys] == [(7, 1)]
    shipped.on_miss("error")
    with pytest.raises(wt.TuningError, match="n=6"):
        shipped(x, y, 1, 6)


def test_a_table_gives_its_winners_to_another_kernel():
    first, second = axpy(key="n + 0"), axpy(key="n + 0", on_miss="error")
    first.tune(X, X.copy(), 1, 3)
    document = wt.Table.join([first.table(), axpy().table()]).to_json()
    second.use(wt.Table.from_json(document))
    assert second.prepare(X, X.copy(), 1, 3).config == first.table().entries()[0].config


def test_tables_and_bundles_can_be_pickled():
    kernel = axpy()
    kernel.tune(X, X.copy(), 1, 8)
    table, bundle = pickle.loads(pickle.dumps([kernel.table(), kernel.bundle()]))
    assert (table.to_json(), bytes(bundle)) == (kernel.table().to_json(), bytes(kernel.bundle()))
    assert "axpy" in repr(bundle) and "1 entries" in repr(table)
    with pytest.raises(TypeError, match="bundle"):
        pickle.dumps(kernel)


def test_damaged_files_are_refused(tmp_path):
    (tmp_path / "cut.wtb").write_bytes(b"warptune")
    for load in (wt.Bundle.load, wt.Table.load, wt.Kernel.load):
        with pytest.raises(wt.FileError, match="cut.wtb"):
            load(tmp_path / "cut.wtb")


def test_the_package_holds_a_whole_install(tmp_path):
    assert command("doctor", cwd=tmp_path)["version"] == wt.__version__ == version("warptune")
    assert (wt.prefix() / "lib/cmake/warptune/warptuneConfig.cmake").exists()
    assert (wt.prefix() / "share/doc/warptune/notices/llvm.txt").exists()
    assert wt.device_info("cpu").arch == "cpu"


def test_the_stubs_declare_the_native_module():
    def compare(declarations, native):
        declared = {each.name: each for each in declarations if hasattr(each, "name")}
        declared |= {
            each.target.id: each
            for each in declarations
            if isinstance(each, ast.AnnAssign) and not each.value
        }
        present = {name for name in vars(native) if not name.startswith("__")}
        assert {name for name in declared if not name.startswith("__")} == present
        for name, each in declared.items():
            if isinstance(each, ast.ClassDef):
                compare(each.body, getattr(native, name))

    compare(ast.parse((wt.prefix() / "_core.pyi").read_text()).body, wt._core)
    assert (wt.prefix() / "py.typed").exists()
