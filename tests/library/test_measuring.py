"""The schedule, the collectors, and what a missing figure says."""

import re

import pytest

from harness import (
    by_kernel,
    cubin,
    edited_copy,
    rows,
    run,
    some,
    tool,
    toolkit,
    value,
    values,
    warnings,
)
from on_standin import WARPS, record


def sites(kernel, opcode):
    listing = run(toolkit("cuobjdump"), "-sass", "-fun", kernel, cubin("zoo.cu")).stdout
    return len(re.findall(rf"\b{opcode}\b", listing))


def shape_of(kernel):
    return by_kernel("run.db", "launch_shapes")[kernel]


def test_both_collectors_agree_with_the_code():
    names = ["k_spill", "k_array", "k_recurse", "k_param"]
    done = record("kernel k_spill ns=70000", *[f"launch {name} times=5" for name in names])
    assert warnings(done) == []
    for name in names:
        shape = shape_of(name)
        loads, stores = sites(name, "LDL") * WARPS, sites(name, "STL") * WARPS
        for source in ("counter", "sass", "local"):
            keys = ["loads", "stores", "load_sectors", "store_sectors"]
            assert [shape[f"{source}_{key}"] for key in keys] == [
                loads,
                stores,
                4 * loads,
                4 * stores,
            ]
        assert (shape["timed_launches"], shape["achieved_occupancy"]) == (3, WARPS)
    spill = by_kernel("run.db")["k_spill"]
    assert (spill["mean_ns"], spill["est_total_ns"], spill["l1_hit_pct"]) == (70000, 350000, 75)
    assert (spill["registers"], spill["missing_reason"]) == (32, None)


def test_resources_come_from_the_code_and_not_the_trace():
    record("launch k_call; launch k_array; launch k_recurse")
    usage = run(toolkit("cuobjdump"), "-res-usage", cubin("zoo.cu")).stdout
    for name, kernel in some(by_kernel("run.db")).items():
        registers, stack = re.search(rf"{name}:\s+REG:(\d+) STACK:(\d+)", usage).groups()
        assert (kernel["registers"], kernel["stack_bytes"]) == (int(registers), int(stack))
        assert kernel["stack_bounded"] == (name != "k_recurse")
    assert by_kernel("run.db")["k_call"]["registers"] < 16


def test_patches_by_what_the_code_holds_and_not_its_stack():
    record("repeat 3 launch k_recurse; launch k_call; launch k_clean")
    kernels = by_kernel("run.db")
    assert (kernels["k_recurse"]["stack_bytes"], kernels["k_recurse"]["counts_source"]) == (
        0,
        "sass",
    )
    assert (kernels["k_call"]["calls"], kernels["k_clean"]["calls"]) == (WARPS, 0)
    assert (kernels["k_clean"]["counts_source"], kernels["k_clean"]["verdict"]) == (
        "counters",
        "none",
    )


@pytest.mark.parametrize(
    "launch, theoretical, limiter, step",
    [
        ("k_clean block=256", 50, "registers", (62.5, 48, None)),
        ("k_spill block=256", 100, "warps", (None, None, None)),
        ("k_call block=32", 50, "blocks", (None, None, None)),
        ("k_call block=256 shared=100000", 25, "shared_memory", (37.5, None, 76800)),
    ],
)
def test_theoretical_occupancy(launch, theoretical, limiter, step):
    record(f"launch {launch}")
    columns = "next_occupancy, next_registers, next_shared_bytes"
    sql = f"SELECT theoretical_occupancy, occupancy_limiter, {columns} FROM launch_shapes"
    assert values("run.db", sql) == [(theoretical, limiter, *step)]


def test_counts_are_weighted_by_launches():
    record("launch k_array grid=1 times=3; launch k_array grid=5 times=9")
    per_block = sites("k_array", "LDL") * 2
    assert by_kernel("run.db")["k_array"]["local_loads"] == per_block * (3 * 1 + 9 * 5) / 12


def test_more_shapes_than_one_batch_of_ranges():
    record("launch k_array grid=1 grow=1 times=300", flags=["--max-shapes", "300"])
    ratios = "SELECT DISTINCT 1.0 * local_loads / grid_x FROM launch_shapes"
    assert values("run.db", ratios) == [(sites("k_array", "LDL") * 2,)]


def test_one_launch_gives_counters_and_a_marked_time():
    record("launch k_spill; launch k_call")
    spill, call = (by_kernel("run.db")[name] for name in ("k_spill", "k_call"))
    assert (spill["counts_source"], spill["timed_launches"], spill["mean_ns"]) == (
        "counters",
        0,
        2000,
    )
    assert (call["calls"], call["verdict"], call["rerun_would_help"]) == (None, "not_measured", 1)
    assert "--rerun" in call["missing_reason"]


def test_a_rerun_adds_to_the_run():
    done = record("say once", "launch k_spill; launch k_call; launch k_clean", flags=["--rerun"])
    assert done.stdout == "once\nonce\n"
    assert values("run.db", "SELECT run_id, passes FROM run_info") == [(1, 2)]
    kernels = by_kernel("run.db")
    assert [kernel["launches"] for kernel in kernels.values()] == [1, 1, 1]
    assert (kernels["k_call"]["calls"], kernels["k_spill"]["counts_source"]) == (WARPS, "sass")
    assert (kernels["k_spill"]["achieved_occupancy"], kernels["k_clean"]["timed_launches"]) == (
        WARPS,
        1,
    )


def test_a_failed_program_is_not_rerun():
    assert (
        record("say once", "launch k_call", "exit 3", flags=["--rerun"], status=3).stdout
        == "once\n"
    )


def test_kernel_selects_what_is_measured():
    record("repeat 3 launch k_spill; launch k_array; launch k_clean", flags=["--kernel", "sp.l+$"])
    spill, array, clean = (by_kernel("run.db")[f"k_{name}"] for name in ("spill", "array", "clean"))
    assert spill["counts_source"] == "sass"
    assert (array["launches"], array["mean_ns"], array["local_loads"]) == (3, 2000, None)
    assert (array["verdict"], array["missing_reason"]) == (
        "not_measured",
        "not selected by --kernel",
    )
    assert (clean["local_loads"], clean["counts_source"]) == (0, "code")

    record("repeat 3 launch k_spill; launch k_array", flags=["--kernel", array["kernel_id"]])
    assert values("run.db", "SELECT kernel FROM kernel_summary WHERE local_loads") == [("k_array",)]


def test_skip_leaves_out_the_warm_up():
    record(
        "kernel k_spill ns=900000; launch k_spill times=2; launch k_array times=2",
        "kernel k_spill ns=5000; launch k_spill times=5",
        flags=["--skip", "2"],
    )
    spill, array = (by_kernel("run.db")[name] for name in ("k_spill", "k_array"))
    assert (spill["launches"], spill["mean_ns"], spill["counts_source"]) == (7, 5000, "sass")
    assert (array["local_loads"], array["missing_reason"]) == (
        None,
        "all its launches were within --skip",
    )


@pytest.mark.parametrize(
    "flags, kernel, source",
    [
        (["--sass", "never"], "k_spill", "counters"),
        (["--sass", "always"], "k_clean", "sass"),
        (["--counters", "never"], "k_spill", "sass"),
        (["--counters", "never", "--sass", "never"], "k_spill", None),
    ],
)
def test_collectors_can_be_chosen(flags, kernel, source):
    record(f"launch {kernel} times=5", flags=flags)
    found = by_kernel("run.db")[kernel]
    assert (found["counts_source"], found["mean_ns"]) == (source, 2000)
    assert (found["achieved_occupancy"] is None) == ("--counters" in flags)


@pytest.mark.parametrize(
    "kernel, idle, threads, limiter",
    [
        ("k_spill", 27, 5, "divergence"),
        ("k_spill", 16, 16, None),
        ("k_call", 27, None, None),  # So short that the trace's own instructions would show.
    ],
)
def test_divergence(kernel, idle, threads, limiter):
    record(f"kernel {kernel} idle={idle}", f"launch {kernel} grid=4096")
    row = by_kernel("run.db")[kernel]
    assert (row["active_threads"], row["other_limiter"]) == (threads, limiter)
    shown = tool("show", "run.db", kernel).stdout
    assert ("divergence: 5 of 32 threads are active" in shown) == bool(limiter)


def test_divergence_must_hold_even_if_the_shapes_without_counts_have_none():
    record("kernel k_spill idle=27", "launch k_spill grid=4096", "launch k_spill grid=4097 times=4")
    uncounted = "DELETE FROM counter_totals WHERE shape_no = 1"
    row = by_kernel(edited_copy("run.db", "part.db", uncounted))["k_spill"]
    assert (row["active_threads"], row["other_limiter"]) == (5, None)


def test_generic_accesses_that_reach_local_memory():
    work = ["kernel k_generic generic=1", "launch k_generic times=3"]
    record(*work, code="twin.cu")
    shape = shape_of("k_generic")
    assert shape["local_loads"] == shape["sass_loads"] == shape["counter_loads"] + WARPS
    generic = "SELECT count(*), sum(executed) FROM access_costs WHERE space = 'generic'"
    assert values("run.db", generic) == [(1, WARPS)]

    record("kernel k_call generic=1; launch k_call", flags=["--sass", "never"])
    shape = shape_of("k_call")
    assert (shape["counter_loads"], shape["local_load_sectors"]) == (0, 4 * WARPS)
    assert shape["local_loads"] is None


def test_sass_counts_of_zero_are_a_failure():
    record("launch k_spill times=9", STANDIN_ZERO=1)
    shape = shape_of("k_spill")
    assert (shape["counts_source"], shape["sass_loads"]) == ("counters", None)
    assert "counted no instruction" in shape["sass_reason"]


@pytest.mark.parametrize("times", [1, 3])
def test_traffic_by_cause_adds_up(times):
    names = ["k_spill", "k_array", "k_recurse", "k_param", "k_indirect", "k_trig"]
    record(*[f"launch {name} times={times}; launch {name} grid=7" for name in names])
    sums = "SELECT kernel, sum(loads), sum(stores), sum(sectors) FROM local_traffic GROUP BY 1"
    for name, *found in some(values("run.db", sums)):
        kernel = by_kernel("run.db")[name]
        sectors = kernel["local_load_sectors"] + kernel["local_store_sectors"]
        assert found == pytest.approx([kernel["local_loads"], kernel["local_stores"], sectors])
    causes = "SELECT DISTINCT cause FROM local_traffic WHERE kernel = 'k_indirect'"
    assert value("run.db", causes) == "call_save"


def test_unreadable_code_costs_only_its_causes():
    record("launch k_spill times=5", STANDIN_DAMAGE=1)
    kernel = by_kernel("run.db")["k_spill"]
    assert kernel["local_loads"] == sites("k_spill", "LDL") * WARPS
    assert (kernel["registers"], kernel["mean_ns"], kernel["calls"]) == (32, 2000, None)
    assert "could not be read" in kernel["missing_reason"]
    (traffic,) = rows("run.db", "SELECT * FROM local_traffic")
    assert (traffic["cause"], traffic["loads"]) == ("unknown", kernel["local_loads"])


@pytest.mark.parametrize(
    "variable, column",
    [("STANDIN_DROP", "dropped_records"), ("STANDIN_BAD_TIME", "bad_timestamps")],
)
def test_bad_records_are_counted_and_kept_out_of_the_mean(variable, column):
    record("launch k_clean times=30", flags=["--counters", "never"], **{variable: 3})
    kernel = by_kernel("run.db")["k_clean"]
    assert (kernel["launches"], kernel["timed_launches"], kernel["mean_ns"]) == (30, 20, 2000)
    assert value("run.db", f"SELECT {column} FROM run_info") == 10
