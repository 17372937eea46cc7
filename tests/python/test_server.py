"""Tuning in a process that is short of memory, loses its helpers or cannot save."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from support import axpy, run_python, start_python

import warptune as wt


def children(name):
    pids = " ".join(path.read_text() for path in Path("/proc/self/task").glob("*/children")).split()
    return [int(pid) for pid in pids if name in Path(f"/proc/{pid}/cmdline").read_text()]


def test_a_reference_that_runs_out_of_memory_only_puts_tuning_off(arrays):
    errors = [MemoryError()]

    def reference(x, y):
        if errors:
            raise errors.pop()
        return x + y

    kernel, x, y = axpy(reference=reference), arrays.of([1] * 4), arrays.of([0] * 4)
    with pytest.warns(wt.TuningWarning, match="left to a later call"):
        kernel(x, y, 1, 4)
    assert kernel.table().entries() == []
    kernel(x, y, 1, 4)
    assert arrays.host(y).tolist() == [2] * 4
    assert kernel.table().entries()[0].checked == "reference"


def test_tuning_draws_on_pytorchs_pool(torch_gpu):
    torch = torch_gpu
    x, y = torch.ones(2, 2**26, device="cuda")
    axpy()(x[:4], y[:4], 1, 4)
    torch.empty(torch.cuda.mem_get_info()[0] - 2**27, dtype=torch.uint8, device="cuda")
    before = torch.cuda.memory_allocated()
    try:
        assert axpy().tune(x, y, 1, 2**26).measured == 2
        assert torch.cuda.memory_allocated() == before
    finally:
        torch.cuda.empty_cache()


def test_a_gpu_that_is_really_full_still_runs_the_call(torch_gpu):
    torch = torch_gpu
    kernel = axpy()
    x, y = torch.ones(2, 2**26, device="cuda")
    kernel(x[:4], y[:4].clone(), 1, 4)
    torch.cuda.empty_cache()
    held = torch.empty(torch.cuda.mem_get_info()[0] - 2**27, dtype=torch.uint8, device="cuda")
    try:
        with pytest.warns(wt.TuningWarning, match="left to a later call"):
            kernel(x, y, 1, 2**26)
    finally:
        del held
        torch.cuda.empty_cache()
    assert bool((y == 2).all())
    assert kernel.tune(x, y, 1, 2**26).rejected == []


def test_a_worker_that_is_killed_costs_no_candidate_for_good():
    x = np.ones(4, np.float32)
    options = {"space": {"ITEMS": [1, 2, 4, 8]}, "key": "n + 1000", "worker": True}
    kernel = axpy(**options)

    def kill_once(progress):
        if progress.done == 2:
            killed.extend(children("worker"))
            for pid in killed:
                os.kill(pid, signal.SIGKILL)

    killed = []
    kernel.on_progress(kill_once)
    assert all(each.transient for each in kernel.tune(x, x.copy(), 1, 4).rejected)
    assert killed
    assert len(axpy(**options).tune(x, x.copy(), 1, 4).candidates) == 4


def test_ctrl_c_stops_the_walk_of_a_huge_space():
    process = start_python("""
        import os, signal
        import numpy as np
        from support import axpy
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def never(config):
            if config["D8"] == 9:
                os.kill(os.getpid(), signal.SIGINT)
            return False
        space = {"ITEMS": [1]} | {f"D{digit}": range(10) for digit in range(9)}
        try:
            axpy(space=space, where=never)(*np.ones((2, 4), np.float32), 1, 4)
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert process.communicate(timeout=120)[0] == "stopped\n"


def test_an_axis_of_a_trillion_values_is_refused():
    with pytest.raises(wt.OptionError, match="ITEMS"):
        axpy(space={"ITEMS": range(10**12)})


def test_a_capture_that_cannot_be_saved_at_exit_is_reported(tmp_path):
    process = start_python(
        """
        import numpy as np
        from support import axpy
        axpy(space={"ITEMS": [1]})(*np.ones((2, 4), np.float32), 1, 4)
        """,
        env=os.environ | {"WARPTUNE_CAPTURE": str(tmp_path)},
    )
    assert "not being captured" in process.communicate(timeout=120)[1]
    assert process.returncode == 0


def test_closed_standard_streams_are_not_given_to_a_helper():
    run_python(
        """
        import os
        import numpy as np
        from support import axpy
        for stream in (0, 1, 2):
            os.close(stream)
        kernel = axpy(defines={"CLOSED": 1}, worker=True)
        kernel.on_progress(lambda progress: sys.modules["ctypes"].CDLL(None).dprintf(1, b"text"))
        assert kernel.tune(*np.ones((2, 4), np.float32), 1, 4).measured == 2
        """
    )
