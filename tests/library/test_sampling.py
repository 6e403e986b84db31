"""PC samples: when they are taken, whose they are, and that they harm nothing."""

import itertools
import subprocess
import threading

import pytest

from harness import (
    by_kernel,
    compiled,
    cubin,
    tool,
    tool_json,
    value,
    values,
    warnings,
    whole_environment,
)
from on_standin import WARPS, app, injected, record, turn_at_the_counters

AUTO, FIRST = ["--sampling", "auto"], ["--sampling", "first"]
UNPATCHED = [*AUTO, "--sass", "never"]
LONG = "kernel k_spill ns=300000000"
BRIEF = "kernel k_spill ns=5000000; kernel k_array ns=5000000; kernel k_clean ns=5000000"
SAMPLED = """SELECT name, samples > 0, reason_code FROM sampled_kernels JOIN kernels
             USING (kernel_key) ORDER BY 1"""
CHARGED = """SELECT (SELECT total(samples) FROM site_samples)
                  + (SELECT total(return_samples + other_samples) FROM function_samples)"""
SAMPLE_COLUMNS = ["samples", "charged_samples"]
GRAPH = "graph begin stream=1; launch k_spill stream=1; graph end stream=1; graph instantiate"


def phases(done):
    """The period of each, as a power of two."""
    lines = [line for line in done.stderr.splitlines() if "sampling every" in line]
    return [int(line.split("^")[1].split()[0]) for line in lines]


def test_a_long_kernel_gets_the_counters_and_then_samples():
    done = record(LONG, "launch k_spill times=3", "sync", flags=AUTO, STANDIN_LOG=1)
    assert warnings(done) == [] and phases(done) == [18]
    assert values("run.db", SAMPLED) == [("k_spill", 1, None)]
    kernel = by_kernel("run.db")["k_spill"]
    assert (kernel["achieved_occupancy"], kernel["timed_launches"]) == (WARPS, 2)


def test_every_sample_is_stored_once_by_stall_and_once_by_code():
    record(BRIEF, "launch k_spill times=3", flags=FIRST)
    samples = value("run.db", "SELECT samples FROM sampled_kernels")
    sql = "SELECT stall, samples, idle_samples FROM stall_samples ORDER BY 1"
    (_, throttled, idle), (_, selected, selected_idle) = values("run.db", sql)
    # 15 ms on 132 multiprocessors at 2 GHz, less what rounding takes from each instruction.
    assert 0.95 < samples / (15e6 * 2 * 132 / 2**15) <= 1
    assert (throttled + selected, idle, selected_idle) == (samples, throttled, 0)
    assert value("run.db", CHARGED) == pytest.approx(samples)
    assert value("run.db", "SELECT total(idle_samples) FROM site_samples") == throttled


@pytest.mark.parametrize("kernel", ["k_spill", "k_recurse", "k_trig"])
def test_annotate_places_every_sample(kernel):
    record(f"kernel {kernel} ns=5000000", f"launch {kernel} times=3", flags=FIRST)
    summary = by_kernel("run.db")[kernel]
    annotation = tool_json("annotate", "--sass", "run.db", kernel)
    # Unlike a GPU, the stand-in also samples the padding after the code.
    padding = "SELECT total(samples) FROM instruction_samples WHERE code_offset > ?"
    in_padding = value("run.db", padding, annotation["instructions"][-1]["code_offset"])
    for table in ("lines", "instructions"):
        samples, charged = (sum(row[key] for row in annotation[table]) for key in SAMPLE_COLUMNS)
        assert samples + in_padding == pytest.approx(summary["samples"])
        assert 0 < 100 * charged / summary["samples"] == pytest.approx(summary["stall_pct"])
    assert [line for line in annotation["lines"] if line["samples"] and not line["causes"]]
    assert "samples  charged" in tool("annotate", "run.db", kernel).stdout


def test_first_takes_the_place_of_the_counters():
    done = record(BRIEF, "launch k_spill", flags=FIRST, STANDIN_LOG=1)
    assert "counters on" not in done.stderr and phases(done) == [15]
    assert values("run.db", SAMPLED) == [("k_spill", 1, None)]
    assert "--sampling first" in by_kernel("run.db")["k_spill"]["missing_reason"]


def test_a_rerun_gives_both_to_a_kernel_launched_once():
    record(LONG, "launch k_spill; sync", flags=[*AUTO, "--rerun"])
    assert values("run.db", SAMPLED) == [("k_spill", 1, None)]
    assert by_kernel("run.db")["k_spill"]["achieved_occupancy"] == WARPS


@pytest.mark.parametrize("flags", [AUTO, FIRST])
def test_a_graph_is_sampled_whole(flags):
    record(BRIEF, GRAPH, "graph launch stream=1; sync", flags=flags, output="once.db")
    assert values("once.db", SAMPLED) == [("k_spill", 1, None)]  # Later is too late for CUPTI.
    record(BRIEF, GRAPH, "repeat 300 graph launch stream=1; sync", flags=flags)
    assert values("run.db", SAMPLED) == [("k_spill", 1, None)]
    assert by_kernel("run.db")["k_spill"]["graph_launches"] == 300


def test_a_kernel_is_patched_and_then_sampled_with_the_trace_on():
    """The launches of k_clean have used up the budget for tracing."""
    work = "repeat 30 launch k_spill; sync; launch k_clean times=500"
    done = record("kernel k_spill ns=5000000", work, flags=[*AUTO, "--overhead", "0.05"])
    assert warnings(done) == [] and values("run.db", SAMPLED) == [("k_spill", 1, None)]
    kernel = by_kernel("run.db")["k_spill"]
    assert (kernel["counts_source"], kernel["timed_launches"]) == ("sass", 28)


def test_a_long_kernel_is_sampled_before_it_is_patched():
    record(
        "kernel k_spill ns=20000000", "launch k_spill times=2; sync", flags=AUTO, output="twice.db"
    )
    record("kernel k_spill ns=20000000", "launch k_spill times=3; sync", flags=AUTO)
    assert values("twice.db", SAMPLED) == values("run.db", SAMPLED) == [("k_spill", 1, None)]
    assert by_kernel("run.db")["k_spill"]["counts_source"] == "sass"


def test_a_phase_begins_right_after_the_measured_launches():
    """Later, the program may be timing itself."""
    done = record("kernel k_spill ns=30000", "launch k_spill times=4", flags=AUTO, STANDIN_LOG=1)
    assert phases(done) == [15]


def test_a_kernel_is_patched_on_one_gpu_while_another_is_sampled():
    """Sampling fails on the second GPU, which leaves the first one's phase on."""
    second = f"device 1; load 1 {cubin('zoo.cu')}; launch k_spill from=1 times=4; sync"
    first = "device 0; launch k_spill times=4; sync"
    failure = {"STANDIN_FAIL": "cuptiPCSamplingEnable:999", "STANDIN_FAIL_TIMES": 1}
    later = "device 1; launch k_array from=1 times=5"
    done = record(BRIEF, second, first, later, flags=AUTO, **failure)
    assert len(warnings(done)) == 1 and ("k_spill", 1, None) in values("run.db", SAMPLED)
    sql = "SELECT counts_source, timed_launches FROM kernel_summary WHERE kernel = 'k_array'"
    assert values("run.db", sql) == [("sass", 3)]


def test_a_retry_takes_no_samples_once_kernels_have_been_patched():
    failure = {"STANDIN_FAIL": "cuptiPCSamplingEnable:26", "STANDIN_FAIL_TIMES": 1}
    record(BRIEF, "repeat 80 launch k_spill; sleep 50", flags=AUTO, **failure)
    assert values("run.db", SAMPLED) == [("k_spill", 0, "already_patched")]
    assert by_kernel("run.db")["k_spill"]["counts_source"] == "sass"


def beside_another_process(**failure):
    done = record(BRIEF, "launch k_spill times=9; launch k_array times=5", flags=AUTO, **failure)
    assert "not sampled" in warnings(done)[-1] and "holds the counters" in warnings(done)[-1]
    sql = "SELECT counts_source, timed_launches, samples FROM kernel_summary ORDER BY kernel"
    return warnings(done)[:-1], values("run.db", sql)


def test_counters_that_another_process_holds_cost_only_the_samples():
    refusals = "cuptiRangeProfilerStart:26 cuptiProfilerGetCounterAvailability:26"
    (warning,), kernels = beside_another_process(STANDIN_FAIL=refusals)
    assert "achieved occupancy is missing" in warning
    assert kernels == [("sass", 3, None), ("sass", 7, None)]


@pytest.mark.parametrize(
    "flags, asks", [(AUTO, 0), (FIRST, 1), ([*AUTO, "--counters", "never"], 1)]
)
def test_it_asks_for_the_counters_unless_it_has_just_had_them(flags, asks):
    refusal = {"STANDIN_FAIL": "cuptiProfilerGetCounterAvailability:999"}
    done = record(BRIEF, "launch k_spill times=9", flags=flags, **refusal)
    assert sum("GetCounterAvailability" in warning for warning in warnings(done)) == asks
    assert values("run.db", SAMPLED) == [("k_spill", 0, "failed") if asks else ("k_spill", 1, None)]


def test_no_other_rank_has_a_turn_between_the_counters_and_sampling():
    record("launch k_clean", output="earlier.db")
    variables = injected(STANDIN_LOG=1, STANDIN_DELAY="cuptiRangeProfilerDisable:2000")
    with subprocess.Popen(
        app(BRIEF, "launch k_spill times=9"),
        env=whole_environment(variables),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        next(line for line in process.stderr if "a call is delayed" in line)
        with pytest.raises(OSError, match="in use"):
            turn_at_the_counters("earlier.db")
        process.communicate()
    assert values("run.db", SAMPLED) == [("k_spill", 1, None)]


def test_counters_that_are_taken_as_sampling_starts_cost_the_later_times_too():
    (warning,), kernels = beside_another_process(STANDIN_TAKEN_AT_START=1)
    assert "may not be timed" in warning and kernels == [("sass", 0, None), ("sass", 1, None)]


@pytest.mark.parametrize("flags", [FIRST, ["--sampling", "never"]])
def test_it_waits_while_another_rank_takes_the_counters(flags):
    record("launch k_clean")
    with turn_at_the_counters("run.db") as turn:
        done = record(BRIEF, "launch k_spill", flags=flags, STANDIN_LOG=1)
        assert "another recorded process" in warnings(done)[0]
        assert phases(done) == [] and by_kernel("run.db")["k_spill"]["achieved_occupancy"] is None
        threading.Timer(1, turn.close).start()
        assert warnings(record(BRIEF, "launch k_spill", flags=flags)) == []


def test_it_is_on_by_default_unless_the_counters_are_to_be_left_alone():
    def is_sampled(*flags):
        return bool(phases(record(BRIEF, "launch k_spill times=6", flags=flags, STANDIN_LOG=1)))

    assert is_sampled() and not is_sampled("--counters", "never")
    assert is_sampled("--counters", "never", *AUTO)


@pytest.mark.parametrize(
    "version, sampled", [(25, (0, "cupti_too_old_to_sample")), (26, (1, None))]
)
def test_a_cupti_before_12_8_is_not_asked_for_samples(version, sampled):
    done = record(BRIEF, "launch k_spill times=6", STANDIN_CUPTI_VERSION=version, STANDIN_LOG=1)
    assert warnings(done) == [] and ("standin: sampling" in done.stderr) == sampled[0]
    assert values("run.db", SAMPLED) == [("k_spill", *sampled)]
    assert by_kernel("run.db")["k_spill"]["counts_source"] == "sass"


def test_kernels_with_little_time_or_nothing_to_charge_begin_no_phase():
    work = "kernel k_clean ns=5000000; repeat 9 launch k_clean; launch k_spill"
    done = record(work, flags=AUTO, STANDIN_LOG=1)
    assert phases(done) == [] and values("run.db", SAMPLED) == [("k_spill", 0, "not_sampled")]


def test_it_ends_once_there_are_enough():
    done = record(
        BRIEF, "launch k_spill times=3", "leftovers within=1900", flags=FIRST, STANDIN_LOG=1
    )
    assert done.stdout == "left: nothing\n" and len(phases(done)) == 1


def test_a_new_shape_gets_the_counters_although_a_phase_is_on():
    work = ["launch k_spill times=4", "launch k_array times=4"]
    done = record(BRIEF, *work, flags=AUTO)
    assert warnings(done) == []
    assert values("run.db", SAMPLED) == [("k_array", 1, None), ("k_spill", 1, None)]
    assert values("run.db", "SELECT DISTINCT achieved_occupancy FROM kernel_summary") == [(WARPS,)]


def test_new_shapes_do_not_get_a_phase_each():
    work = [f"launch k_spill grid={grid} times=4" for grid in range(1, 9)]
    behaviour = "kernel k_spill ns=1000000"
    done = record(behaviour, *work, flags=AUTO, STANDIN_LOG=1)
    assert 1 <= len(phases(done)) <= 2


def test_launches_outside_the_range_are_not_sampled():
    inside = "profile start; launch k_spill; profile stop"
    record(BRIEF, inside, flags=[*FIRST, "--start", "api"], output="alone.db")
    record(BRIEF, inside, "launch k_spill times=5", flags=[*FIRST, "--start", "api"])
    sql = "SELECT samples FROM sampled_kernels"
    assert value("run.db", sql) == value("alone.db", sql) > 0


def test_kernels_of_one_name_in_two_cubins_keep_their_own_samples():
    other = compiled("zoo.cu", "-cubin", "-maxrregcount=40")
    record(BRIEF, f"load 1 {other}", "launch k_array; launch k_array from=1 times=3", flags=FIRST)
    ((few,), (many,)) = values("run.db", "SELECT samples FROM sampled_kernels ORDER BY 1")
    assert many == pytest.approx(3 * few, rel=0.05)


def record_two_callers(work, **variables):
    linked = compiled("shared_callee.cu", "-cubin", "-rdc=true", "-dlink")
    behaviours = "kernel k_one ns=900000 callee=twice; kernel k_other ns=2700000 callee=twice"
    record(f"load 1 {linked}", behaviours, work, flags=FIRST, **variables)


def test_kernels_that_share_a_callee_get_their_own_part_of_its_samples():
    record_two_callers("repeat 2 launch k_one from=1; launch k_other from=1")
    in_callee = """SELECT return_samples + other_samples FROM function_samples
                   JOIN kernels USING (kernel_key) WHERE function_no ORDER BY name"""
    (one,), (other,) = values("run.db", in_callee)
    assert other == pytest.approx(3 * one, rel=0.05) and one > 0


def test_samples_with_no_address_count_as_the_callers_and_are_said():
    record_two_callers("launch k_other from=1")
    placed = value("run.db", "SELECT samples FROM sampled_kernels")
    record_two_callers("launch k_other from=1", STANDIN_UNPLACED=50)
    assert values("run.db", SAMPLED) == [("k_other", 1, "unplaced_samples")]
    unplaced = value("run.db", "SELECT samples FROM stall_samples WHERE stall = 'unplaced'")
    assert unplaced == placed // 2 and value("run.db", CHARGED) == pytest.approx(placed + unplaced)
    assert by_kernel("run.db")["k_other"]["est_calls"] is None
    assert "lower bounds" in tool("report", "run.db").stdout


def test_a_kernel_whose_callees_may_have_lost_most_of_its_samples_gets_none():
    record_two_callers(f"{BRIEF}; launch k_one from=1; launch k_spill", STANDIN_UNPLACED=100)
    assert values("run.db", SAMPLED) == [("k_one", 0, "unplaced_samples"), ("k_spill", 1, None)]


def test_in_one_graph_they_get_none():
    launches = "launch k_one from=1 stream=1; launch k_other from=1 stream=1"
    record_two_callers(
        f"{GRAPH.replace('launch k_spill stream=1', launches)}; graph launch stream=1"
    )
    assert values("run.db", SAMPLED) == [(k, 0, "shared_callees") for k in ("k_one", "k_other")]


def test_a_kernel_too_brief_for_samples_is_not_traced_for_long():
    work = "kernel k_array ns=20; repeat 60 launch k_array times=5000; sleep 10"
    done = record(work, flags=[*AUTO, "--overhead", "0.05"], STANDIN_LOG=1)
    assert len(phases(done)) == 1 and by_kernel("run.db")["k_array"]["timed_launches"] < 150000


def test_kernels_that_wait_for_each_other_meet():
    behaviour = f"{BRIEF}; kernel k_spill waits_for=k_array"
    done = record(
        behaviour, "launch k_spill stream=1; sleep 900; launch k_array stream=2; sync", flags=FIRST
    )
    assert warnings(done) == []
    assert values("run.db", SAMPLED) == [("k_array", 1, None), ("k_spill", 1, None)]


@pytest.mark.parametrize("end", ["reset", "context destroy 0"])
def test_the_samples_outlive_their_context(end):
    assert warnings(record(BRIEF, "launch k_spill", end, flags=FIRST)) == []
    assert values("run.db", SAMPLED) == [("k_spill", 1, None)]


def test_the_samples_outlive_their_module():
    other = compiled("zoo.cu", "-cubin", "-maxrregcount=40")
    work = f"load 1 {other}; launch k_spill from=1; unload 1; load 1 {other}; launch k_array from=1"
    assert warnings(record(BRIEF, work, flags=FIRST)) == []
    assert values("run.db", SAMPLED) == [("k_array", 1, None), ("k_spill", 1, None)]


@pytest.mark.parametrize("after_ms", [0, 200])
def test_sampling_is_never_stopped_while_cupti_decodes(after_ms):
    work = f"launch k_spill; sleep {after_ms}; launch k_array"
    assert warnings(record(BRIEF, work, flags=FIRST, STANDIN_ROUND_MS=400)) == []
    assert values("run.db", SAMPLED) == [("k_array", 1, None), ("k_spill", 1, None)]


def test_dropped_samples_are_counted():
    record(BRIEF, "launch k_spill", flags=FIRST, STANDIN_DROP=1000)
    samples = value("run.db", "SELECT samples FROM sampled_kernels")
    assert f"dropped {samples} of {2 * samples} PC" in value("run.db", "SELECT notes FROM run_info")


STEPS_OF_A_START = """RegisterComputeCrcCallback PCSamplingEnable PCSamplingGetNumStallReasons
    PCSamplingGetStallReasons PCSamplingSetConfigurationAttribute PCSamplingStart""".split()


@pytest.mark.parametrize(
    "function, flags",
    [
        *itertools.product(STEPS_OF_A_START, [AUTO, FIRST]),
        ("ProfilerGetCounterAvailability", FIRST),
    ],
)
def test_where_sampling_cannot_start_the_rest_works(function, flags):
    done = record(
        BRIEF,
        "launch k_spill times=9; launch k_array; leftovers within=5000",
        flags=flags,
        STANDIN_FAIL=f"cupti{function}:999",
    )
    (warning,) = warnings(done)
    assert function in warning and done.stdout == "left: nothing\n"
    assert values("run.db", SAMPLED) == [("k_array", 0, "failed"), ("k_spill", 0, "failed")]
    sql = "SELECT achieved_occupancy, counts_source FROM kernel_summary ORDER BY kernel"
    assert values("run.db", sql) == [(WARPS, "counters"), (WARPS, "sass")]


@pytest.mark.parametrize("function", ["GetData", "Stop", "Disable"])
def test_a_later_failure_is_said_and_crashes_nothing(function):
    done = record(
        BRIEF,
        "launch k_spill times=3; launch k_array times=2",
        flags=UNPATCHED,
        STANDIN_FAIL=f"cuptiPCSampling{function}:999",
    )
    (warning,) = warnings(done)
    kernel = by_kernel("run.db")["k_array"]
    assert function in warning and kernel["mean_ns"] == 5000000
    assert (kernel["achieved_occupancy"] is None) == (function == "Disable")


def test_nothing_is_patched_or_counted_beside_sampling_that_cannot_be_disabled():
    failure = {"STANDIN_FAIL": "cuptiPCSamplingDisable:999"}
    done = record(BRIEF, "launch k_spill times=3; launch k_array times=5", flags=AUTO, **failure)
    assert "sampling could not be ended" in warnings(done)[0]
    spill, array = (by_kernel("run.db")[name] for name in ("k_spill", "k_array"))
    assert (spill["counts_source"], array["counts_source"], array["launches"]) == ("sass", None, 5)
