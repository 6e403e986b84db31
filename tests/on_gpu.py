"""Runs real CUDA programs, with the build that has no sanitizers."""

import csv
import functools
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import RELEASE, WORKLOADS, run

TOOL = RELEASE / "bin/spillscope"
LIBRARY = RELEASE / "lib/libspillscope.so"


@functools.cache
def capability():
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    if not shutil.which(query[0]):
        return None
    return subprocess.run(query, capture_output=True, text=True).stdout.partition("\n")[0]


needs_gpu = pytest.mark.skipif(capability() != "9.0", reason="no sm_90 GPU (H100 or H200)")


def record(*command, flags=(), output="run.db", **options):
    return run(TOOL, "record", "-qf", "-o", output, *flags, "--", *command, **options)


def sweep(*command, flags=(), **options):
    """The table, and what the program printed."""
    call = [TOOL, "sweep", "-f", "-o", "sweep.db", "--format", "json", *flags, "--", *command]
    printed, bracket, table = run(*call, **options).stdout.partition("[\n")
    return json.loads(bracket + table), printed.splitlines()


def at(table, kernel, variant):
    """`variant` is a limit, or a name."""
    (row,) = [
        r for r in table if (r["kernel"], r["register_limit"] or r["variant"]) == (kernel, variant)
    ]
    return row


def injected(**variables):
    return {"CUDA_INJECTION64_PATH": LIBRARY, "SPILLSCOPE_OUTPUT": "run.db", **variables}


def python(script, *arguments, needs):
    if not importlib.util.find_spec(needs):
        pytest.skip(f"{needs} is not installed")
    return [sys.executable, WORKLOADS / script, *arguments]


def event_times(program, runner=run):
    """Nanoseconds a launch, from the program's own CUDA events."""
    printed = runner(program, env={"EVENTS": 1}).stdout
    return {name: int(ns) for name, ns in re.findall(r"events (\w+) (\d+)", printed)}


def nsight_compute(metrics, *command):
    """Each kernel's first launch."""
    if not shutil.which("ncu"):
        pytest.skip("Nsight Compute is not installed")
    options = ["--clock-control", "none", "--csv", "--print-units", "base"]
    only_first = ["--filter-mode", "per-launch-config", "--launch-count", "1"]
    printed = run("ncu", *options, *only_first, "--metrics", ",".join(metrics), *command).stdout
    found = {}
    for row in csv.DictReader(line for line in printed.splitlines() if line.startswith('"')):
        figure = float(row["Metric Value"].replace(",", ""))
        found.setdefault(row["Kernel Name"], {}).setdefault(row["Metric Name"], figure)
    return found


def keep(path, name):
    """Copies a recording to the folder that SPILLSCOPE_TEST_KEEP names, if any."""
    if "SPILLSCOPE_TEST_KEEP" in os.environ:
        shutil.copyfile(path, Path(os.environ["SPILLSCOPE_TEST_KEEP"]) / name)
