"""A collector that fails leaves nothing behind, and costs the others nothing."""

import pytest

from harness import by_kernel, values, warnings
from on_standin import WARPS, record

WORK = ["repeat 8 launch k_spill; launch k_array", "leftovers within=5000"]
RECOVERS = ["sleep 1500", "launch k_clean times=4"]


def test_eager_patching_that_fails_halfway_is_undone_and_the_launch_is_patched_lazily():
    done = record("launch k_spill times=3", "leftovers", "launch k_spill times=9", STANDIN_LARGE=1)
    kernel = by_kernel("run.db")["k_spill"]
    assert "patched code" not in done.stdout and warnings(done) == []
    assert (kernel["timed_launches"], kernel["mean_ns"], kernel["counts_source"]) == (
        10,
        2000,
        "sass",
    )


@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize(
    "function",
    """RangeProfilerEnable RangeProfilerSetConfig RangeProfilerStart RangeProfilerPushRange
    RangeProfilerDecodeData ProfilerHostConfigAddMetrics RangeProfilerGetCounterDataSize
    SassMetricsSetConfig SassMetricsEnable SassMetricsGetDataProperties SassMetricsFlushData
    SassMetricsDisable ActivityDisable""".split(),
)
def test_a_failure_leaves_nothing_on_and_no_wrong_figure(function, times):
    record(*WORK[:1], output="truth.db")
    failure = {"STANDIN_FAIL": f"cupti{function}:999", "STANDIN_FAIL_TIMES": times}
    done = record(*WORK, **failure)
    assert done.stdout == "left: nothing\n"
    kernels, truth = by_kernel("run.db"), by_kernel("truth.db")
    assert len(kernels) == 2
    for name, kernel in kernels.items():
        for key in ("launches", "mean_ns", "achieved_occupancy", "local_loads", "calls"):
            is_right = kernel[key] == truth[name][key]
            assert is_right or (kernel[key] is None and kernel["missing_reason"]), key


@pytest.mark.parametrize("function", ["RangeProfilerPopRange", "RangeProfilerStop"])
def test_a_call_that_ends_a_measurement_is_tried_again(function):
    done = record(*WORK, STANDIN_FAIL=f"cupti{function}:999", STANDIN_FAIL_TIMES=2)
    assert done.stdout == "left: nothing\n" and warnings(done) == []
    assert values("run.db", "SELECT DISTINCT achieved_occupancy FROM kernel_summary") == [(WARPS,)]


def test_patching_that_cannot_be_ended_is_said_and_ended_later():
    failure = {"STANDIN_FAIL": "cuptiSassMetricsDisable:999", "STANDIN_FAIL_TIMES": 3}
    done = record("launch k_spill times=3", "leftovers", *RECOVERS, **failure)
    assert done.stdout == "left: patched code\n" and "may stay patched" in done.stderr
    assert by_kernel("run.db")["k_clean"]["mean_ns"] == 2000


@pytest.mark.parametrize("launches", [5, 30])
@pytest.mark.parametrize("stays_slow", [0, 1])
def test_a_kernel_that_stays_slow_is_noticed(stays_slow, launches):
    done = record(
        "kernel k_spill ns=50000", f"launch k_spill times={launches}", STANDIN_STAY_SLOW=stays_slow
    )
    said = [line for line in warnings(done) if "k_spill has taken 10 times as long" in line]
    assert len(said) == len(warnings(done)) == stays_slow


def test_nothing_more_is_patched_after_that():
    work = ["kernel k_spill ns=50000; launch k_spill times=30; sleep 400", "launch k_array times=5"]
    record(*work, STANDIN_STAY_SLOW=1)
    kernel = by_kernel("run.db")["k_array"]
    assert kernel["mean_ns"] == 2000 and "stayed slow" in kernel["sass_reason"]


@pytest.mark.parametrize("function", ["RangeProfilerEnable", "SassMetricsSetConfig"])
def test_a_retry_brings_sass_metrics_back(function):
    failure = {"STANDIN_FAIL": f"cupti{function}:26", "STANDIN_FAIL_TIMES": 1}
    record("repeat 40 launch k_spill; sleep 50", **failure)
    kernel = by_kernel("run.db")["k_spill"]
    assert (kernel["achieved_occupancy"], kernel["counts_source"]) == (WARPS, "sass")


@pytest.mark.parametrize("function, times", [("RangeProfilerEnable", 1), ("SassMetricsEnable", 2)])
def test_a_context_where_a_collector_fails_costs_the_others_nothing(function, times):
    record(
        "context new; context use 2; launch k_spill times=5",
        "context use 0; launch k_spill times=5; launch k_array times=5",
        STANDIN_FAIL=f"cupti{function}:999",
        STANDIN_FAIL_TIMES=times,
    )
    sql = "SELECT launches, achieved_occupancy, counts_source FROM kernel_summary ORDER BY kernel"
    assert values("run.db", sql) == [(5, WARPS, "sass"), (10, WARPS, "sass")]


def test_a_context_without_an_id_loses_only_the_times_of_its_graphs():
    done = record(
        "graph begin stream=1; launch k_call stream=1; graph end stream=1; graph instantiate",
        "graph launch times=2; launch k_spill times=3",
        STANDIN_FAIL="cuptiGetContextId:999",
    )
    assert "cuptiGetContextId failed" in warnings(done)[0]
    sql = "SELECT launches, launches_exact, mean_ns FROM kernel_summary ORDER BY kernel"
    assert values("run.db", sql) == [(2, 1, None), (3, 1, 2000)]


def test_a_context_that_ends_while_the_counters_are_being_read_keeps_their_memory():
    """The reset gives up waiting after 10 s. The sanitizers see a session that is freed early."""
    record(
        "launch k_clean; sleep 600",
        "reset; sleep 2000",
        flags=["--deadline-ms", "50"],
        STANDIN_DELAY="cuptiProfilerHostEvaluateToGpuValues:11500",
    )
    assert by_kernel("run.db")["k_clean"]["achieved_occupancy"] == WARPS
