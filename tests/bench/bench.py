"""Overhead beside Nsight's, and the tool's own speed.

    bench.py [--rounds N] [--without WAY] [--timeout SECONDS] [PART...]

Each round runs every way once, in turn, and says so on standard error.
A figure of spillscope's counts only if that recording has
time, occupancy and local traffic for 95% of the GPU time; `covered` is the least of the rounds.
"""

import argparse
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from harness import (
    DATA,
    RELEASE,
    WORKLOADS,
    program,
    toolkit,
    toolkit_root,
    value,
    whole_environment,
)
from synthetic import as_rank, with_kernels

TOOL = RELEASE / "bin/spillscope"
METRICS = [
    "sm__warps_active.avg.pct_of_peak_sustained_active",
    *(f"smsp__inst_executed_op_local_{kind}.sum" for kind in ("ld", "st")),
    *(
        f"l1tex__t_sectors_pipe_lsu_mem_local_op_{kind}.sum"
        for kind in ("ld", "st", "ld_lookup_miss")
    ),
]
SASS_METRICS = [
    f"smsp__sass_{name}.sum"
    for name in (
        "inst_executed",
        "inst_executed_op_local_ld",
        "inst_executed_op_local_st",
        "sectors_mem_local",
        "thread_inst_executed_pred_on",
    )
]
OPTIONS = argparse.Namespace()
COVERED = """
    SELECT 100 * total(est_total_ns * (achieved_occupancy + local_loads IS NOT NULL))
           / total(est_total_ns)
    FROM kernel_summary
"""


def find_nsys():
    places = [f"{stars}host/target-linux-x64/nsys" for stars in ("*/", "*/*/", "*/*/*/")]
    beside_ncu = [
        path
        for root in ("/opt", "/usr/local")
        for place in places
        for path in Path(root).glob(place)
    ]
    return shutil.which("nsys") or next(iter(beside_ncu), None)


def prefixes(metrics=METRICS):
    nsys = find_nsys()
    ncu = [
        "ncu",
        "--clock-control",
        "none",
        "--filter-mode",
        "per-launch-config",
        "--launch-count",
        "1",
    ]
    return {
        "bare": [],
        "CUPTI alone": ["env", f"CUDA_INJECTION64_PATH={RELEASE}/tests/libcupti_alone.so"],
        "spillscope": [TOOL, "record", "-qf", "-o", "bench.db", "--"],
        "Nsight Systems": nsys
        and [
            nsys,
            "profile",
            "-t",
            "cuda",
            "-s",
            "none",
            "--cpuctxsw=none",
            "--cuda-graph-trace=node",
            "-f",
            "true",
            "-o",
            "bench",
        ],
        "Nsight Compute": shutil.which("ncu") and [*ncu, "--metrics", ",".join(metrics)],
    }


def measure(command, **variables):
    """What it printed, its wall time in seconds, and its peak memory in MB.

    The peak is never below this script's own, which a child inherits.
    """
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            env=whole_environment(variables),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        deadline = threading.Timer(OPTIONS.timeout, os.killpg, [process.pid, signal.SIGKILL])
        deadline.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            deadline.cancel()
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        printed = log.read()
    if seconds >= OPTIONS.timeout:
        sys.exit(
            f"{command} took over {OPTIONS.timeout} s; raise --timeout. It printed:\n{printed}"
        )
    # The nsys inside Nsight Compute records, and then fails to write its report.
    if process.returncode and "nsys" not in str(command[0]):
        sys.exit(f"{command} failed:\n{printed}")
    return printed, seconds, usage.ru_maxrss / 1024


def spread(figures):
    median = statistics.median(figures)
    return f"{median:.4g} ({min(figures):.4g} to {max(figures):.4g}, n={len(figures)})"


def compare(title, command, pattern, rounds, once=(), without=(), metrics=METRICS):
    """The figure is the number that `pattern` finds, or else the wall time."""
    ways = {
        name: prefix
        for name, prefix in prefixes(metrics).items()
        if prefix is not None and name not in [*without, *OPTIONS.without]
    }
    figures, covered = {name: [] for name in ways}, []
    for number in range(rounds):
        for name, prefix in ways.items():
            if number == 0 or name not in once:
                printed, seconds, _ = measure([*prefix, *command])
                found = re.search(pattern or "", printed)
                assert found, f"under {name} it printed: {printed}"
                assert name != "CUPTI alone" or "instructions" in printed, "it read no counters"
                figures[name].append(float(found[1]) if pattern else seconds)
                print(f"  {name}: {figures[name][-1]:.4g}, in {seconds:.1f} s", file=sys.stderr)
        covered.append(value("bench.db", COVERED))
    print(
        f"{title}; covered {min(covered):.1f}%, database {os.path.getsize('bench.db') / 1e6:.2f} MB"
    )
    bare = statistics.median(figures["bare"])
    for name, own in figures.items():
        median = statistics.median(own)
        print(
            f"  {name:15} {spread(own):40} {median / bare:.3f} x  {median - bare:+.3g}", flush=True
        )


def train(rounds):
    command = [sys.executable, WORKLOADS / "train.py", 100]
    compare(
        "train.py 100, ms a step",
        command,
        r"([\d.]+) ms/step",
        rounds,
        once=["Nsight Compute", "Nsight Systems"],
    )


def train_long(rounds):
    command = [sys.executable, WORKLOADS / "train.py", 1000]
    compare(
        "train.py 1000, ms a step",
        command,
        r"([\d.]+) ms/step",
        rounds,
        without=["Nsight Compute"],
        once=["Nsight Systems"],
    )


def launches(rounds):
    compare(
        "a million empty launches, us each",
        [program("zoo"), 0, 10**6],
        r"us/launch (\S+)",
        rounds,
        without=["Nsight Compute"],
    )


def zoo(rounds):
    compare(
        "zoo 5, wall seconds",
        [program("zoo"), 5],
        None,
        rounds,
        without=["Nsight Systems"],
        metrics=METRICS + SASS_METRICS,
    )


def graph(rounds):
    compare(
        "a graph of 500 nodes, us a replay",
        [program("hazards"), "graph_replay", 400],
        r"us/replay (\S+)",
        rounds,
        without=["Nsight Compute", "CUPTI alone"],
    )


def memory(_rounds):
    for grid, variables in [("fixed", {}), ("changing", {"ZOO_GRID": "1"})]:
        for count in (10**4, 10**7):
            peak = measure([*prefixes()["spillscope"], program("zoo"), 0, count], **variables)[2]
            assert value("bench.db", "SELECT launches FROM kernel_summary") == count + 10
            print(
                f"{count} launches, {grid} grid: peak {peak:.0f} MB,",
                f"database {os.path.getsize('bench.db') / 1e6:.2f} MB",
                flush=True,
            )


def time_tool(title, rounds, *commands):
    results = [[measure(command)[1] for command in commands] for _ in range(rounds)]
    for command, seconds in zip(commands, zip(*results)):
        measure(["time", "-f", "%M", "-o", "peak", *command])
        print(
            f"{title}: {Path(command[0]).name} {spread(seconds)} s,",
            f"peak {int(Path('peak').read_text()) / 1024:.0f} MB",
            flush=True,
        )


def tool(rounds):
    bare = with_kernels(DATA / "train.db", "bare.db", 10000)
    measure([TOOL, "merge", "-o", "large.db", bare])
    time_tool("report on 10,000 kernels", rounds, [TOOL, "report", "large.db"])
    time_tool("the same without its kept summary, as after a kill", rounds, [TOOL, "report", bare])
    ranks = [as_rank(DATA / "train.db", f"rank{rank}.db", rank) for rank in range(1000)]
    for count in (250, 1000):
        time_tool(
            f"merge of {count} ranks", rounds, [TOOL, "merge", "-f", "-o", "all.db", *ranks[:count]]
        )
    for cublas in sorted(toolkit_root().glob("lib64/libcublas.so.*"))[:1]:
        time_tool(
            "cuBLAS for sm_90",
            rounds,
            [TOOL, "inspect", "--arch", "sm_90", "-f", "-o", "static.db", cublas],
            [toolkit("cuobjdump"), "-res-usage", "-arch", "sm_90", cublas],
        )


def main():
    parts = {
        part.__name__: part for part in (tool, zoo, launches, graph, memory, train, train_long)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--without", action="append", default=[], help="such as 'Nsight Compute'")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for each run")
    arguments = parser.parse_args(namespace=OPTIONS)
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"unknown parts: {' '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.parts or parts:
            if name == "tool" or shutil.which("nvidia-smi"):
                parts[name](arguments.rounds)
            else:
                print(f"{name}: skipped, as there is no GPU")


if __name__ == "__main__":
    main()
