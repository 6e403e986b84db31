"""Causes and calls, as the source says they must be."""

import struct
from pathlib import Path

import pytest

from expected import CAUSES, FAULTS, REFERENCE
from harness import (
    ARCHITECTURES,
    WORKLOADS,
    by_kernel,
    compiled,
    cubin,
    program,
    tool,
    tool_json,
    value,
    values,
)

CALLS = "SELECT callee, kind FROM call_costs WHERE kernel = ? ORDER BY 1"


def inspect(path):
    tool("inspect", "-qf", "-o", "static.db", path)


def causes(kernel):
    return {cause for (cause,) in values("static.db", CAUSES, kernel)}


def checked_build(source, arch, *flags):
    """With the flags of test_decoder.py, so that both share one compilation."""
    return compiled(source, "-cubin", "-Xptxas", "-v", "-lineinfo", *flags, arch=arch)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_the_zoo(arch):
    inspect(checked_build("zoo.cu", arch))
    assert REFERENCE["zoo"]
    for kernel, (cause, _) in REFERENCE["zoo"].items():
        # Where a multiprocessor holds under 2,048 threads, the launch bounds are ignored.
        if kernel == "k_spill" and by_kernel("static.db")[kernel]["registers"] > 32:
            cause = None
        assert causes(kernel) == ({cause} if cause else set()), kernel
    assert values("static.db", CALLS, "k_indirect") == [(None, "indirect")]
    assert values("static.db", CALLS, "k_recurse") == [("fib(int)", "direct")] * 2


@pytest.mark.parametrize("linking", [[], ["-rdc=true", "-dlink"]])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_code_that_is_easy_to_misread(arch, linking):
    inspect(checked_build("tricky.cu", arch, *linking))
    kernels = by_kernel("static.db")
    assert {kind for _, kind in values("static.db", CALLS, "k_divide")} == {"helper"}
    assert (kernels["k_divide"]["calls"], kernels["k_divide"]["verdict"]) == (0, "none")
    assert (causes("k_print"), values("static.db", CALLS, "k_print")) == (
        {"call_args"},
        [("vprintf", "system")],
    )
    assert values("static.db", CALLS, "k_system") == [
        ("__assertfail", "system"),
        ("malloc", "system"),
    ]
    assert causes("k_sines") == {"math"}
    assert (causes("k_alloca") <= {"array"}, kernels["k_alloca"]["stack_bounded"]) == (True, 0)
    assert values("static.db", CALLS, "k_jump") == []
    assert (kernels["k_jump"]["registers_set_by"], causes("k_jump")) == (
        "hardware_limit",
        {"spill"},
    )
    targets = [row["callee"] for row in tool_json("calls", "static.db", "k_pointer")]
    assert targets == [None, "thrice(float)", "twice(float)"]

    assert causes("k_shared_frame") == {"array", "param_copy", "spill", "call_args"}
    lines = tool_json("show", "--table", "lines", "static.db", "k_shared_frame")
    source = enumerate((WORKLOADS / "tricky.cu").read_text().splitlines(), 1)
    marked = [line for line in source if line[1].endswith(("// array", "// param_copy"))]
    assert marked
    for number, text in marked:
        found = {row["cause"] for row in lines if row["line"] == f"tricky.cu:{number}"}
        assert found - {"spill"} == {text.split()[-1]}


@pytest.mark.parametrize("name", FAULTS)
def test_faults(name):
    inspect(program(name))
    assert FAULTS[name]
    for fault, expected in FAULTS[name].items():
        assert causes(f"{fault}_fault") == expected, fault
        assert causes(f"{fault}_cure") == ({"math"} if fault == "slow_sine" else set()), fault


def test_a_callee_sets_the_registers_under_rdc_and_not_with_lto():
    inspect(program("cures_rdc"))
    fault, cure = (by_kernel("static.db")[f"hungry_callee_{side}"] for side in ("fault", "cure"))
    assert (fault["registers"], fault["registers_set_by"], cure["registers"]) == (100, "callee", 80)
    (callee,) = tool_json("calls", "--registers", "static.db", "hungry_callee_fault")
    assert (callee["callee"], callee["registers"]) == ("far_hungry(float const*, int)", 100)
    (live,) = tool_json("calls", "static.db", "many_live_fault")
    assert (
        0 < live["caller_saved_bytes"] <= by_kernel("static.db")["many_live_fault"]["stack_bytes"]
    )

    inspect(program("cures_lto"))
    assert by_kernel("static.db")["hungry_callee_fault"]["registers"] == 80
    assert values("static.db", "SELECT DISTINCT verdict FROM kernel_summary") == [("none",)]


def test_what_set_the_registers():
    inspect(cubin("tricky.cu", arch="sm_90a"))
    setters = {name: row["registers_set_by"] for name, row in by_kernel("static.db").items()}
    assert [setters[name] for name in ("k_budget", "k_shared_frame", "k_divide")] == [
        "setmaxnreg",
        "maxnreg",
        "compiler",
    ]
    inspect(cubin("zoo.cu"))
    assert by_kernel("static.db")["k_spill"]["registers_set_by"] == "launch_bounds"


def test_loop_depth():
    inspect(program("cures"))
    depth = "SELECT max(loop_depth) FROM access_costs WHERE kernel = ?"
    faults = ["by_reference_fault", "hot_spill_fault", "not_unrolled_fault"]
    assert [value("static.db", depth, fault) for fault in faults] == [0, 1, 2]


def test_a_compiler_that_leaves_no_marks_gives_unknown():
    image = cubin("twin.cu").read_bytes()
    version = bytes([4, 0x37, 4, 0])  # The head of the attribute that gives the compiler's version.
    at = 0
    while (at := image.find(version, at) + 4) >= 4:
        image = image[:at] + struct.pack("<I", 124) + image[at + 4 :]
    Path("old.cubin").write_bytes(image)
    inspect("old.cubin")
    assert causes("k_clean") == {"unknown"}
    assert "leaves no marks" in tool("show", "static.db", "k_clean").stdout
    assert "leaves no marks" in tool("check", "static.db", "--max-spills", "0", status=3).stdout


def test_a_stack_that_the_linker_cannot_know():
    inspect(checked_build("zoo.cu", "sm_90", "-rdc=true", "-dlink"))
    kernel = by_kernel("static.db")["k_recurse"]
    assert (kernel["stack_bytes"], kernel["stack_bounded"]) == (None, 0)
    assert "unknown to the compiler: unbounded" in tool("show", "static.db", "k_recurse").stdout
