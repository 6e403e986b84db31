"""A kernel's time is its own, and the first launches of a shape or a range have one."""

import pytest

from harness import by_kernel, cubin, tool, values, warnings
from on_standin import record

TIGHT = ["--overhead", "0.05"]
PRODUCER = "kernel k_clean ns=90000"
PAIR = "launch k_clean stream=1; launch k_empty stream=1 ex dependent"


@pytest.mark.parametrize("flags, pairs", [([], 20), (TIGHT, 3000)])
def test_a_dependent_launch_is_timed_from_the_end_of_the_kernel_ahead_of_it(flags, pairs):
    done = record(PRODUCER, f"repeat {pairs} {PAIR}", flags=flags)
    kernels = by_kernel("run.db")
    assert (kernels["k_clean"]["mean_ns"], kernels["k_empty"]["mean_ns"]) == (90000, 2000)
    assert kernels["k_empty"]["timed_launches"] > 10 and warnings(done) == []
    assert "dependent launch is timed from" in tool("report", "run.db").stdout


def test_a_dependent_launch_behind_an_untraced_kernel_is_not_timed():
    lead = "launch k_clean stream=1 times=3000"
    record(PRODUCER, lead, f"repeat 400 {PAIR}", flags=TIGHT)
    kernel = by_kernel("run.db")["k_empty"]
    assert kernel["marked_launches"] > 1
    assert kernel["timed_launches"] == 0 or kernel["mean_ns"] == 2000


def test_a_dependent_node_of_a_graph():
    record(
        PRODUCER,
        f"graph begin stream=1; {PAIR}; graph end stream=1; graph instantiate",
        "graph launch stream=1 times=5",
    )
    kernel = by_kernel("run.db")["k_empty"]
    assert (kernel["timed_launches"], kernel["mean_ns"]) == (5, 2000)


@pytest.mark.parametrize(
    "flags, start, stop",
    [
        (["--nvtx-range", "step"], "push step", "pop"),
        (["--start", "api"], "profile start", "profile stop"),
    ],
)
def test_the_launches_of_a_reopened_range_are_timed(flags, start, stop):
    record(
        f"kernel k_clean ns=30000; {start}; launch k_clean times=8; {stop}",
        "launch k_clean",
        f"kernel k_clean ns=900000; {start}; launch k_clean times=4; {stop}",
        flags=[*flags, "--counters", "never"],
    )
    kernel = by_kernel("run.db")["k_clean"]
    assert (kernel["launches"], kernel["timed_launches"]) == (12, 12)
    assert kernel["est_total_ns"] == 8 * 30000 + 4 * 900000


def test_a_range_that_opens_for_each_launch_keeps_to_the_budget():
    work = "repeat 5000 profile start; launch k_clean; profile stop; launch k_empty"
    record(work, flags=[*TIGHT, "--start", "api"])
    kernel = by_kernel("run.db")["k_clean"]
    assert kernel["launches"] == 5000 and 3 <= kernel["timed_launches"] < 2500


@pytest.mark.parametrize("launch", ["launch k_array stream=2", "graph launch stream=2"])
def test_launches_while_a_capture_keeps_the_trace_off_use_up_no_first_launches(launch):
    """The launch outside the range turns the trace off, with a gap of the budget still to come."""
    record(
        "graph begin stream=1; launch k_array stream=1; graph end stream=1; graph instantiate",
        "profile start; launch k_clean times=600; profile stop; launch k_clean; profile start",
        f"graph begin stream=1; {launch} times=5; graph end stream=1 slot=1",
        f"{launch} times=3",
        flags=[*TIGHT, "--start", "api", "--counters", "never", "--sass", "never"],
    )
    kernel = by_kernel("run.db")["k_array"]
    assert (kernel["launches"], kernel["timed_launches"]) == (8, 3)


@pytest.mark.parametrize("first_ns, later_ns", [(30000, 900000), (900000, 30000), (700000, 900000)])
def test_a_measured_launch_that_is_unlike_the_rest_keeps_its_own_time(first_ns, later_ns):
    record(
        f"kernel k_clean ns={first_ns}; launch k_clean",
        f"kernel k_clean ns={later_ns}; launch k_clean times=3",
    )
    kernel = by_kernel("run.db")["k_clean"]
    assert (kernel["timed_launches"], kernel["marked_launches"]) == (3, 1)
    assert kernel["est_total_ns"] == pytest.approx(first_ns + 3 * later_ns, rel=0.01)


def test_first_and_last_launches_include_untraced_ones_and_graphs():
    graph = "graph begin stream=1; launch k_call stream=1; graph end stream=1; graph instantiate"
    first = "launch k_spill; launch k_array times=20000"
    record(graph, first, "sleep 100; launch k_array; sleep 100; graph launch times=2000")
    spans = (
        "SELECT name, first_launch_ns, last_launch_ns FROM shapes JOIN kernels USING (kernel_key)"
    )
    first_ns, last_ns = ({row[0]: row[i] for row in values("run.db", spans)} for i in (1, 2))
    assert first_ns["k_call"] <= first_ns["k_spill"] <= last_ns["k_spill"] <= first_ns["k_array"]
    assert last_ns["k_spill"] + 8e7 < last_ns["k_array"] < last_ns["k_call"] - 8e7


def graph_of(*launches):
    captured = "; ".join(f"launch {launch} stream=1" for launch in launches)
    made = f"graph begin stream=1; {captured}; graph end stream=1; graph instantiate"
    return f"{made}; graph launch stream=1; graph launch stream=1; graph launch stream=1; sync"


def times_after_an_unload(before, after):
    """CUPTI gives k_array the name of k_one, whose module has gone."""
    gone = f"module 1 {cubin('shared_callee.cu')}; kernel k_one ns=1000; {before}; sync; unload 1"
    stale = "kernel k_array ns=7000 traced_as=k_one; kernel k_clean ns=3000"
    record(gone, f"module 1 {cubin('zoo.cu', '-DLIMIT=64')}", stale, after)
    return values("run.db", "SELECT kernel, launches, mean_ns FROM kernel_summary ORDER BY 1")


def test_a_launch_with_the_name_of_an_unloaded_kernel_keeps_its_time():
    times = times_after_an_unload("launch k_one from=1 times=3", "launch k_array from=1 times=5")
    assert times == [("k_array", 5, 7000), ("k_one", 3, 1000)]


@pytest.mark.parametrize("before", ["launch k_one from=1 times=3", graph_of("k_one from=1")])
def test_a_graphs_node_with_such_a_name_is_told_by_its_sizes(before):
    times = times_after_an_unload(before, graph_of("k_array from=1", "k_clean from=1"))
    assert times == [("k_array", 3, 7000), ("k_clean", 3, 3000), ("k_one", 3, 1000)]


def test_a_node_that_is_made_later_is_not_taken_for_it():
    after = f"{graph_of('k_array from=1')}; sleep 2; {graph_of('k_clean from=1')}"
    times = times_after_an_unload(graph_of("k_one from=1"), after)
    assert times == [("k_array", 3, 7000), ("k_clean", 3, 3000), ("k_one", 3, 1000)]


def test_two_such_nodes_of_one_size_get_no_time():
    after = "kernel k_clean ns=3000 traced_as=k_one; " + graph_of(
        "k_array from=1", "k_clean from=1"
    )
    times = times_after_an_unload(graph_of("k_one from=1"), after)
    assert times == [("k_array", 3, None), ("k_clean", 3, None), ("k_one", 3, 1000)]
