"""Programs in each framework give the same results, and their kernels are measured."""

import os
import re
import site
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import RELEASE, rows, run, tool_json, value, values
from on_gpu import TOOL, keep, needs_gpu, python, record

pytestmark = needs_gpu

WHEELS = list(RELEASE.glob("spillscope-*.whl"))
COVERED = """
    SELECT total(est_total_ns * (achieved_occupancy IS NOT NULL AND local_loads IS NOT NULL))
           / total(est_total_ns) FROM launch_shapes
"""


def start_bare(command):
    """Beside the recorded run, since most of the time goes to imports."""
    return ThreadPoolExecutor().submit(lambda: run(*command).stdout)


def test_training():
    command = python("train.py", 2, needs="torch")
    bare = start_bare(command)
    assert record(*command).stdout.split()[-1] == bare.result().split()[-1]
    keep("run.db", "train.db")
    assert value("run.db", COVERED) > 0.95 and os.path.getsize("run.db") < 5e6
    report = run(TOOL, "report", "run.db").stdout.splitlines()
    assert len(report) <= 40 and max(map(len, report)) <= 132
    kernels = tool_json("report", "run.db")
    assert {"PyTorch", "cuBLAS"} <= {kernel["vendor"] for kernel in kernels}
    assert [kernel["kernel"] for kernel in kernels if not kernel["origin"]] == []


@pytest.mark.skipif(not WHEELS, reason="`./dev wheel` has not made one")
def test_the_wheel_records_with_the_cupti_of_pip():
    script = python("train.py", 2, needs="torch")[1:]
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    own = Path("venv/bin").resolve()
    run(sys.executable, "-m", "pip", "--python", own / "python", "install", "--no-index", *WHEELS)
    (packages,) = Path("venv").glob("lib/python3*/site-packages")
    (packages / "torch.pth").write_text("\n".join(site.getsitepackages()))
    no_toolkit = {"CUDA_HOME": "/nonexistent"}
    run(own / "spillscope", "record", "-o", "run.db", "--", own / "python", *script, env=no_toolkit)
    assert value("run.db", COVERED) > 0.95
    assert "-packages/nvidia/" in value("run.db", "SELECT cupti_path FROM run_info")


@pytest.mark.parametrize(
    "name, needs, kernel",
    [
        ("torch_compile", "torch", "triton_%"),
        ("torch_workers_and_profiler", "torch", "%elementwise%"),
        ("triton_autotuner", "triton", "tuned"),
        ("cupy_then_torch", "cupy", "cupy_mix"),
        ("numba", "numba", "%numba_bins%"),
    ],
)
def test_same_results(name, needs, kernel):
    command = python("frameworks.py", name, needs=needs)
    bare = start_bare(command)
    if name == "triton_autotuner":
        bare.result()
    done = record(*command)
    assert done.stdout == bare.result()
    assert ("CUPTI" in done.stderr) == ("profiler" in name), done.stderr
    assert values("run.db", "SELECT kernel FROM kernel_summary WHERE mean_ns IS NULL") == []
    assert rows(
        "run.db", "SELECT 1 FROM kernel_summary WHERE kernel LIKE ? AND launches >= 5", kernel
    )
    assert value("run.db", COVERED) > 0.95
    assert values("run.db", "SELECT kernel FROM kernel_summary WHERE unread_reason NOT NULL") == []
    if name == "cupy_then_torch":
        assert "-packages/nvidia/" in value("run.db", "SELECT cupti_path FROM run_info")


def test_the_choice_of_tritons_autotuner():
    printed = record(*python("frameworks.py", "triton_autotuner", needs="triton")).stdout
    report = run(TOOL, "report", "run.db").stdout
    (warps,) = re.findall(r"^\w{8} +tuned +(\d+) .* went on to use it$", report, re.M)
    assert f"num_warps: {warps}," in printed


def test_a_split_pytorch_graph():
    eager = record(*python("frameworks.py", "torch_eager", needs="torch"), output="eager.db").stdout
    command = python("frameworks.py", "torch_graph", needs="torch")
    assert record(*command, output="whole.db").stdout == eager
    assert record(*command, flags=["--graphs", "split"]).stdout == eager
    counts = """SELECT kernel, launches, instructions IS NOT NULL, local_loads, local_stores
                FROM kernel_summary WHERE launches >= 5 ORDER BY 1"""
    assert len(values("run.db", counts)) >= 4
    assert values("run.db", counts) == values("eager.db", counts)
    assert value("whole.db", COVERED) < 0.5


def test_a_split_jax_program():
    command = python("frameworks.py", "jax", needs="jax")
    steady = "--xla_gpu_autotune_level=0"
    graphs = {"XLA_FLAGS": f"{steady} --xla_gpu_graph_min_graph_size=1"}
    plain = {"XLA_FLAGS": f"{steady} --xla_gpu_enable_command_buffer="}
    bare = run(*command, env=graphs).stdout
    assert record(*command, env=plain, output="plain.db").stdout == bare
    assert record(*command, env=graphs, output="whole.db").stdout == bare
    assert record(*command, env=graphs, flags=["--graphs", "split"]).stdout == bare
    assert value("whole.db", "SELECT sum(graph_launches) FROM kernel_summary") > 0
    counts = "SELECT kernel, sum(launches), sum(local_loads) FROM kernel_summary GROUP BY 1"
    assert values("run.db", counts) == values("plain.db", counts)
    assert value("run.db", COVERED) > 0.95


def test_ranks():
    torchrun = python("frameworks.py", "cupy", needs="torch")
    torchrun[1:1] = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]
    record(*torchrun)
    launches = """SELECT rank, launches FROM kernel_summary JOIN run_info USING (run_id)
                  WHERE kernel = 'cupy_mix' ORDER BY 1"""
    assert values("run.db", launches) == [(0, 5), (1, 5)]
    assert "spread" in run(TOOL, "report", "run.db").stdout
