"""`sweep` against the stand-in, with real PTX and a real compiler."""

import os
import shutil
import signal
import subprocess

import pytest

from harness import (
    DATA,
    TOOL,
    by_kernel,
    compiled,
    cubin,
    edited_copy,
    refusal,
    rows,
    tool,
    tool_json,
    values,
    whole_environment,
)
from on_standin import APP, environment

SLOW_SPILLS = "kernel k_spill ns=100000 per_access=10000"
WORK = [SLOW_SPILLS, "launch k_spill block=256 times=5"]


def fatbin(source="zoo.cu", **options):
    return compiled(source, "-fatbin", "--compress-mode=size", **options)


def call(code, work, flags, loader="load"):
    return ["-f", "-o", "sweep.db", *flags, "--", APP, "device 0", f"{loader} 0 {code}", *work]


def sweep(*flags, work=WORK, code=None, loader="load", **variables):
    table = tool_json(
        "sweep", *call(code or fatbin(), work, flags, loader), env=environment(**variables)
    )
    assert not [name for name in os.listdir() if name.startswith("spillscope-")]
    return {(row["kernel"], row["register_limit"] or row["variant"]): row for row in table}


@pytest.mark.parametrize("source", ["fatbin", "lineinfo cubin", "PTX", "no ptxas"])
def test_each_source_of_ptx_equals_a_rebuild(source):
    code = {"lineinfo cubin": cubin("zoo.cu"), "PTX": compiled("zoo.cu", "-ptx")}.get(source)
    hidden = {"PATH": "/nowhere", "CUDA_HOME": "/nowhere", "LD_LIBRARY_PATH": APP.parent / "driver"}
    table = sweep(
        "--regs",
        "40,64",
        code=code,
        loader="load" if source == "fatbin" else "module",
        **(hidden if source == "no ptxas" else {}),
    )
    tool("inspect", "-q", "-o", "rebuilt.db", cubin("zoo.cu", "-DLIMIT=40"))
    rebuilt, swept = by_kernel("rebuilt.db")["k_spill"], table["k_spill", 40]
    assert (swept["registers"], swept["stack_bytes"]) == (
        rebuilt["registers"],
        rebuilt["stack_bytes"],
    )
    assert (table["k_spill", "control"]["registers"], table["k_spill", "control"]["speedup"]) == (
        32,
        1,
    )
    assert [row["line_to_write"] for row in table.values()] == [None, None, "__maxnreg__(64)"]
    assert values(
        "sweep.db", "SELECT variant, register_limit, local_loads > 0 FROM register_sweep"
    ) == [("control", None, 1), ("limit", 40, 1), ("limit", 64, 0)]


def test_limits_are_each_kernels_steps_and_fit_its_largest_block():
    work = [*WORK, "launch k_clean block=256 times=5; launch k_clean block=1024", "launch k_call"]
    table = sweep("--kernel", "spill|clean", "--smem-spill", work=work)
    assert [limit for kernel, limit in table if kernel == "k_spill"] == [
        "control",
        32,
        40,
        48,
        64,
        80,
        128,
        255,
        "smem_spill",
    ]
    assert [limit for kernel, limit in table if kernel == "k_clean"] == [
        "control",
        32,
        40,
        48,
        64,
        "smem_spill",
    ]
    assert len(table) == 15 and table["k_spill", 32]["reason"] == "it did not change the code"
    assert [key for key, row in table.items() if row["is_winner"]] == [("k_spill", 64)]
    assert rows("sweep.db", "SELECT 1 FROM local_traffic WHERE cause = 'spill_shared'")
    assert [row["launches"] for row in tool_json("report", "sweep.db", "k_spill")] == [5]

    table = sweep("--regs", "128", work=work)
    assert (
        "1024 threads allows 64" in table["k_clean", 128]["reason"]
        and table["k_spill", 128]["is_winner"]
    )


def test_what_cannot_be_swept_costs_the_others_nothing():
    work = [
        "launch k_budget block=384 times=3; launch k_shared_frame times=3",
        f"load 1 {compiled('twin.cu', '-cubin')}",
        "launch k_clean from=1",
    ]
    table = sweep("--regs", "96", work=work, code=cubin("tricky.cu", arch="sm_90a"))
    assert (
        "setmaxnreg" in table["k_budget", 96]["reason"]
        and "no PTX" in table["k_clean", 96]["reason"]
    )
    assert table["k_shared_frame", 96]["registers"] > 32
    assert values(
        "sweep.db", "SELECT DISTINCT registers FROM kernel_summary WHERE kernel = 'k_budget'"
    ) == [(168,)]


@pytest.mark.parametrize(
    "change, flag",
    [
        ("exit 3", "exit status changed to 3"),
        ("raise 9", "killed by signal 9"),
        ("sleep 60000", "passed its deadline"),
        ("launch k_spill grid=9", "other kernels or shapes"),
        ("launch k_call", "other kernels or shapes"),
    ],
)
def test_a_run_that_behaves_otherwise_is_flagged_and_cannot_win(change, flag):
    table = sweep(
        "--regs", "64,40", "--timeout", "3", work=[*WORK, f"if k_spill registers=62 {change}"]
    )
    assert flag in table["k_spill", 64]["reason"]
    assert [key for key, row in table.items() if row["is_winner"]] == [("k_spill", 40)]


def test_a_difference_within_the_noise_has_no_winner():
    table = sweep("--regs", "64", work=["kernel k_spill ns=100000 per_access=10", WORK[1]])
    assert table["k_spill", 64]["speedup"] > 1.02 and not table["k_spill", 64]["is_winner"]


def test_a_lucky_control_widens_the_noise():
    controls = "run_id IN (SELECT run_id FROM runs WHERE variant = 'control')"
    edited_copy(
        DATA / "sweep.db", "noisy.db", f"UPDATE shapes SET timed_ns = timed_ns * 2 WHERE {controls}"
    )
    assert "times as fast" in tool("report", DATA / "sweep.db").stdout
    assert "times as fast" not in tool("report", "noisy.db").stdout


def test_through_the_users_build():
    shutil.copy(cubin("zoo.cu"), "code")
    shutil.copy(cubin("zoo.cu", "-DLIMIT=40"), "at 40")
    shutil.copy(cubin("zoo.cu"), "at 24")
    table = sweep("--regs", "24,40,64", "--build", "echo building; cp 'at {}' code", code="code")
    assert (table["k_spill", 40]["registers"], table["k_spill", 40]["is_winner"]) == (40, 1)
    assert (
        "did not apply" in table["k_spill", 24]["reason"]
        and table["k_spill", 64]["reason"] == "the build failed"
    )


def test_ctrl_c_keeps_the_finished_runs():
    work = [*WORK, "if k_spill registers=62 say ready", "if k_spill registers=62 sleep 60000"]
    command = [TOOL, "sweep", *call(fatbin(), work, ["--regs", "40,64,128"])]
    variables = whole_environment(environment())
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as sweeper:
        sweeper.stdout.readline()
        sweeper.send_signal(signal.SIGINT)
        printed, progress = sweeper.communicate(timeout=30)
    assert (sweeper.returncode, os.listdir()) == (-signal.SIGINT, ["sweep.db"])
    assert "winner" in printed and "run 4 of 5: at most 64 registers" in progress
    assert values("sweep.db", "SELECT register_limit FROM register_sweep") == [(None,), (40,)]


def test_nothing_to_sweep():
    assert "launched no kernel" in refusal("sweep", "-o", "sweep.db", "true")
    assert "no kernel matches" in refusal(
        "sweep", *call(fatbin(), WORK, ["--kernel", "nope"]), env=environment()
    )
