"""Kernels that can wait for the host or for a later launch. In pair.cu, the code of k_wait can."""

import re

import pytest

from harness import by_kernel, cubin, tool, warnings
from on_standin import WARPS, record

DEADLINE_MS = 600
FLAGS = ["--deadline-ms", DEADLINE_MS]
WAITS = "kernel k_wait waits_for=k_signal"
ROUND = "launch k_wait stream=1; launch k_signal stream=2; sync"
ZOO = f"load 1 {cubin('zoo.cu')}"


def pair(*commands, flags=(), **options):
    return record(*commands, flags=[*FLAGS, *flags], code="pair.cu", STANDIN_LOG=1, **options)


def held_rounds(done, least_ms):
    """How many spans between the program's `clock` lines took so long."""
    times = [int(ms) for ms in re.findall(r"^now (\d+)$", done.stdout, re.M)]
    assert len(times) > 2
    return sum(later - earlier >= least_ms for earlier, later in zip(times, times[1:]))


def assert_only_the_hold_is_left_out(kernel, launches):
    """Refusing to measure a later launch takes a moment too. Where the host makes that 100 us, the
    kernel that waited meanwhile is rightly marked, so marked and timed launches count together."""
    assert kernel["launches"] == launches
    assert kernel["timed_launches"] + kernel["marked_launches"] == launches - 1
    assert kernel["timed_launches"] and kernel["mean_ns"] < DEADLINE_MS * 1e6 / 10


HOST_FLAG = [
    "launch k_wait; launch k_signal; launch k_wait; launch k_signal; sync",
    "kernel k_wait waits_for=host",
    "repeat 3 launch k_wait; launch k_signal; release; sync",
]


def test_a_kernel_that_starts_to_wait_for_the_host_is_never_patched():
    done = pair(*HOST_FLAG, STANDIN_LARGE=1)
    kernel = by_kernel("run.db")["k_wait"]
    assert "patched k_wait" not in done.stderr and "can wait" in kernel["sass_reason"]
    assert (kernel["launches"], kernel["achieved_occupancy"]) == (5, WARPS)


def test_patching_it_would_hang():
    done = pair(*HOST_FLAG, flags=["--sass", "always"], status=1, STANDIN_LARGE=1)
    assert "would have hung" in done.stdout


def test_it_holds_the_program_once_and_that_time_is_left_out():
    done = pair(WAITS, f"repeat 10 clock now; {ROUND}", "clock now")
    assert held_rounds(done, DEADLINE_MS * 0.9) == 1
    waits, signals = (by_kernel("run.db")[name] for name in ("k_wait", "k_signal"))
    assert_only_the_hold_is_left_out(waits, 10)
    assert waits["achieved_occupancy"] is None
    assert "a kernel that can wait was running" in signals["missing_reason"]
    assert "k_wait can wait, and ran while measuring held" in tool("report", "run.db").stdout


def test_a_plain_launch_that_another_kernels_measurement_held_is_not_timed():
    pair("launch k_wait stream=1 times=4; sync", WAITS, ROUND)
    kernel = by_kernel("run.db")["k_wait"]
    assert (kernel["launches"], kernel["timed_launches"], kernel["mean_ns"]) == (5, 3, 2000)


def test_its_only_launch_has_no_time_if_that_was_all_a_hold():
    pair(WAITS, ROUND)
    kernel = by_kernel("run.db")["k_wait"]
    assert kernel["mean_ns"] is None and "held the program" in kernel["missing_reason"]


def test_waits_that_give_up_add_up_to_one_deadline():
    rounds = [
        f"clock now; launch k_wait stream=1; launch k_clean from=1 grid={grid} stream=2; "
        "launch k_signal stream=2; sync"
        for grid in range(1, 11)
    ]
    done = pair(ZOO, f"{WAITS} patience=240000000", *rounds, "clock now")
    assert 2 <= held_rounds(done, 220) <= 3
    assert by_kernel("run.db")["k_wait"]["mean_ns"] < 24e6


@pytest.mark.parametrize("stream", [1, 3])
def test_others_are_measured_once_it_has_ended(stream):
    done = pair(ZOO, WAITS, f"repeat 3 {ROUND}", f"launch k_spill from=1 stream={stream} times=3")
    assert warnings(done) == []
    assert by_kernel("run.db")["k_spill"]["counts_source"] == "sass"


def test_one_in_a_graph_holds_the_program_once_too():
    rounds = [
        f"clock now; graph launch stream=1; launch k_signal grid={grid} stream=2; sync"
        for grid in range(1, 6)
    ]
    graph = "graph begin stream=1; launch k_wait stream=1; graph end stream=1; graph instantiate"
    done = pair(WAITS, graph, *rounds, "clock now")
    assert held_rounds(done, DEADLINE_MS * 0.9) == 1
    assert_only_the_hold_is_left_out(by_kernel("run.db")["k_wait"], 5)


def test_another_threads_launch_is_not_patched_with_a_slow_kernel():
    done = pair(
        ZOO,
        "kernel k_spill ns=90000000; launch k_spill from=1 times=2; launch k_wait stream=2; sync",
        "thread sleep 100; launch k_wait stream=2",
        "launch k_spill from=1",
        "join",
    )
    assert re.findall(r"standin: patched (\w+)", done.stderr) == ["k_spill"]
    assert by_kernel("run.db")["k_spill"]["counts_source"] == "sass"


@pytest.mark.parametrize("shape, is_split", [("say chain", True), ("graph branch", False)])
def test_its_graph_is_split_only_if_no_nodes_run_together(shape, is_split):
    done = pair(
        "graph begin stream=1; launch k_wait stream=1; launch k_signal stream=1",
        f"graph end stream=1; {shape}; graph instantiate; graph launch times=3",
        flags=["--graphs", "split"],
    )
    assert ("not split" not in done.stderr) == is_split
    assert (by_kernel("run.db")["k_signal"]["achieved_occupancy"] == WARPS) == is_split
