"""A sweep's figures against real rebuilds."""

import json
import shutil

import pytest

from harness import WORKLOADS, by_kernel, program, rows, run, some, toolkit
from on_gpu import TOOL, at, event_times, keep, needs_gpu, python, record, sweep

pytestmark = needs_gpu

RERUN = ["--method", "rerun"]
LIMITS = [32, 40, 48, 64, 128]


def test_the_zoo_against_rebuilds():
    table, _ = sweep(
        program("zoo"),
        30,
        flags=[*RERUN, "--regs", ",".join(map(str, LIMITS)), "--smem-spill", "--variants", "limit"],
    )
    keep("sweep.db", "sweep.db")
    for limit in LIMITS:
        record(program("zoo", f"-DLIMIT={limit}"), 30, flags=["--sass", "never"])
        for name, rebuilt in some(by_kernel("run.db")).items():
            swept = at(table, name, limit)
            for key in ("registers", "stack_bytes", "local_loads", "local_stores"):
                assert swept[key] == rebuilt[key], (name, limit)
            print(name, limit, f"{swept['mean_ns'] / rebuilt['mean_ns']:.3f}")
            assert swept["mean_ns"] == pytest.approx(rebuilt["mean_ns"], rel=0.05), (name, limit)
    winner, tight = at(table, "k_spill", 64), at(table, "k_spill", 32)
    assert winner["is_winner"] and winner["speedup"] > 20
    assert winner["achieved_occupancy"] < 0.6 * tight["achieved_occupancy"]
    assert winner["line_to_write"] == "__maxnreg__(64)"
    rebuilt = event_times(program("zoo", "-DLIMIT=64"))["k_spill"]
    assert rebuilt == pytest.approx(winner["mean_ns"], rel=0.05)
    shared = "SELECT kernel FROM local_traffic WHERE cause = 'spill_shared' AND kernel = 'k_spill'"
    assert rows("sweep.db", shared)


def test_the_driver_compiles_where_there_is_no_ptxas():
    flags = ["--regs", "64", "--kernel", "k_spill", "--variants", "limit"]
    table, _ = sweep(
        program("zoo"), 3, flags=flags, env={"PATH": "/nowhere", "CUDA_HOME": "/nowhere"}
    )
    assert at(table, "k_spill", 64)["speedup"] > 20


def test_identical_code_has_no_winner():
    """Through --build, so that the rule is not helped by knowing that the code is the same."""
    for _ in range(10):
        table, _ = sweep(
            program("zoo"), 5, flags=["--regs", "255", "--build", "true {}", "--sass", "never"]
        )
        assert len(table) == 18 and not any(row["is_winner"] for row in table)
        for row in table[1::2]:
            assert row["shipped_ns"] - row["mean_ns"] < row["noise_ns"], row


@pytest.mark.parametrize(
    "script, needs, kernel, limit, is_faster",
    [
        (["triton_softmax.py"], "triton", "softmax", 40, False),
        (["frameworks.py", "cupy"], "cupy", "cupy_mix", 64, True),
    ],
)
def test_frameworks(script, needs, kernel, limit, is_faster):
    table, printed = sweep(
        *python(*script, needs=needs), flags=[*RERUN, "--regs", limit, "--variants", "limit"]
    )
    assert len(printed) == 3 + is_faster and len(set(printed)) == 1
    row = at(table, kernel, limit)
    print(row)
    assert row["registers"] <= limit and row["reason"] is None
    assert (row["local_loads"] == 0, row["speedup"] > 2, row["is_winner"]) == (is_faster,) * 3


def test_a_program_is_swept_through_its_build():
    shutil.copy(program("rdc"), "rdc")
    sources = f"{WORKLOADS}/rdc_main.cu {WORKLOADS}/rdc_helper.cu"
    build = f"{toolkit('nvcc')} -arch=sm_90 -O3 -rdc=true -maxrregcount={{}} {sources} -o rdc"
    table, _ = sweep("./rdc", flags=["--regs", "40", "--build", build])
    assert at(table, "k_far", 40)["registers"] <= 40 < at(table, "k_far", 40)["shipped_registers"]


def test_diff_shows_what_lto_does_to_calls():
    record(program("rdc"), output="rdc.db")
    record(program("rdc_lto"), output="lto.db")
    keep("lto.db", "rdc_lto.db")
    changes = json.loads(run(TOOL, "diff", "--format", "json", "rdc.db", "lto.db").stdout)
    far = {
        row["figure"]: (row["before"], row["after"]) for row in changes if row["kernel"] == "k_far"
    }
    assert far["calls"] == (2097152, 1048576) and far["call_save_accesses"] == (4194304, 0)


def test_doctor():
    assert "failed" not in run(TOOL, "doctor").stdout
