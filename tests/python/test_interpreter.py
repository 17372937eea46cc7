"""Threads, signals, imports, garbage collection and exit."""

import gc
import signal
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import axpy, run_python, start_python

import warptune as wt

X = np.ones(4, np.float32)


def test_other_threads_run_while_one_tunes():
    kernel = wt.Kernel("__global__ void two(float* x) { *x = 2; }", space={"FRESH": range(4)}, grid=1)
    tuning = threading.Thread(target=kernel.tune, args=[X.copy()])
    moments = [time.monotonic()]
    tuning.start()
    while tuning.is_alive():
        time.sleep(0.001)
        moments.append(time.monotonic())
    assert len(kernel.table().entries()) == 1
    assert max(np.diff(moments)) < (moments[-1] - moments[0]) / 2


def test_threads_that_meet_one_key_tune_it_once():
    kernel = axpy(grid=(), where=lambda config: True, reference=lambda x, y: x + y)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: kernel.tune(X, X.copy(), 1, 4, grid=lambda config: 1), range(8)))
    assert [each.origin for each in results].count("tuned") == 1


def test_ctrl_c_stops_tuning_and_leaves_the_kernel_usable():
    process = start_python("""
        import signal
        import numpy as np, warptune as wt
        from support import axpy
        signal.signal(signal.SIGINT, signal.default_int_handler)
        kernel = axpy(space={"ITEMS": [1], "MANY": range(2000)}, search=wt.Search(strategy="exhaustive"))
        x, y = np.ones(4, np.float32), np.zeros(4, np.float32)
        kernel.signature("cpu")
        try:
            print("tuning", flush=True)
            kernel(x, y, 1, 4)
        except KeyboardInterrupt:
            print("stopped", y.sum(), flush=True)
        kernel.launch({"ITEMS": 1, "MANY": 0}, x, y, 1, 4)
        print(y.sum())
    """)
    try:
        assert process.stdout.readline() == "tuning\n"
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=10)[0] == "stopped 0.0\n4.0\n"
    finally:
        process.kill()


def test_progress_is_reported_and_can_cancel():
    kernel, seen = axpy(), []

    def cancel(progress):
        seen.append((progress.done, progress.total))
        raise TimeoutError

    kernel.on_progress(cancel)
    with pytest.raises(TimeoutError):
        kernel(X, X.copy(), 1, 4)
    assert seen == [(1, 2)]


def test_a_cycle_through_a_callback_is_collected():
    class Model:
        def __init__(self):
            self.kernel = axpy(reference=self.reference, where=self.fits)

        def reference(self, x, y):
            return x + y

        def fits(self, config):
            return True

    model = Model()
    gc.collect()
    model.kernel(X, X.copy(), 1, 4)
    watched = weakref.ref(model)
    del model
    gc.collect()
    assert watched() is None


def test_a_kernel_may_be_collected_by_its_own_background_tuning():
    assert "done" in run_python("""
        import gc, threading
        import numpy as np
        from support import axpy
        # This thread might otherwise collect the kernel first, and so end its tuning.
        gc.disable()
        dropped, collected = threading.Event(), threading.Event()
        def collect(progress):
            dropped.wait()
            gc.collect()
            collected.set()
        cycle = [axpy(on_miss="background")]
        cycle.append(cycle)
        cycle[0].on_progress(collect)
        cycle[0](*np.ones((2, 4), np.float32), 1, 4)
        del cycle
        dropped.set()
        print("done" if collected.wait(60) else "hung")
    """)


def test_exit_is_clean_while_threads_tune_and_launch():
    assert "exiting" in run_python("""
        import threading, time
        import numpy as np
        from support import axpy
        x = np.ones(4, np.float32)
        def launch(kernel=axpy(grid=(), space={"ITEMS": [1]})):
            while True:
                kernel(x, x.copy(), 1, 4, grid=lambda config: 1)
        threading.Thread(target=launch, daemon=True).start()
        slow = lambda config: time.sleep(0.001) or True
        kernel = axpy(space={"ITEMS": [1], "LATE": range(100)}, where=slow, on_miss="background")
        kernel(x, x.copy(), 1, 4)
        print("exiting")
    """)


def test_importing_needs_no_framework_and_no_driver():
    assert (
        run_python("""
        import warptune
        warptune.Kernel("__global__ void nothing() {}")
        loaded = open("/proc/self/maps").read()
        print(list({"torch", "numpy", "cupy"} & set(sys.modules)), "libcuda" in loaded, "LLVM" in loaded)
    """)
        == "[] False False\n"
    )


@pytest.mark.parametrize("imports", ["triton, warptune", "warptune, triton"])
def test_triton_compiles_in_the_same_process(tmp_path, imports):
    pytest.importorskip("triton")
    (tmp_path / "store.py").write_text(
        "import triton\nimport triton.language as tl\n@triton.jit\ndef store(x):\n    tl.store(x, 1.0)\n"
    )
    code = f"""
        import {imports}, os
        os.environ["TRITON_CACHE_DIR"] = "cache"
        from store import store
        from support import axpy
        source = triton.compiler.ASTSource(store, {{"x": "*fp32"}})
        theirs = triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32)).asm["ptx"]
        print(".entry store" in theirs, ".entry" in axpy().compile("sm_90a")[0].ptx)
    """
    assert run_python(code, cwd=tmp_path) == "True True\n"
