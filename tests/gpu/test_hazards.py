"""Situations in which a profiler could harm a program or mix up its kernels."""

import re
import shutil

import pytest

from expected import REFERENCE
from harness import by_kernel, cubin, program, rows, run, value, values, warnings
from on_gpu import needs_gpu, record

pytestmark = needs_gpu

LAUNCHES = "SELECT kernel, launches, launches_exact FROM kernel_summary ORDER BY 1, 2"


def hazard(*arguments, **options):
    return record(program("hazards"), *arguments, **options)


@pytest.mark.parametrize("earlier", [0, 2, 99])
def test_kernels_that_wait_for_each_other(earlier):
    assert record(program("pair"), earlier).stdout == "pair: met\n"
    assert values("run.db", LAUNCHES) == [("k_signal", 1, 1), ("k_wait", earlier + 1, 1)]


@pytest.mark.parametrize("threads", [2, 16])
def test_threads_do_not_mix(threads):
    hazard("threads", threads)
    shapes = by_kernel("run.db", "launch_shapes")
    assert [shape["launches"] for shape in shapes.values()] == [threads * 100] * 2
    assert shapes["k_clean"]["counter_loads"] == 0
    assert shapes["k_spill"]["counter_loads"] == shapes["k_spill"]["sass_loads"] > 0


def test_every_form_of_launch_and_a_second_context():
    done = hazard("forms")
    assert "result 7" in done.stdout and done.stderr == "spillscope: wrote run.db\n"
    sql = "SELECT grid_x, launches, timed_launches + marked_launches, achieved_occupancy > 0"
    assert values("run.db", sql + " FROM launch_shapes ORDER BY 1") == [(1, 7, 7, 1), (2, 1, 1, 1)]


def test_a_device_reset():
    print(hazard("reset", env={"MALLOC_PERTURB_": 165}).stderr)
    assert values("run.db", LAUNCHES) == [("k_clean", 5, 1), ("k_dense", 4, 1), ("k_spill", 5, 1)]
    assert value("run.db", "SELECT min(achieved_occupancy > 0) FROM launch_shapes") == 1
    dense = by_kernel("run.db")["k_dense"]
    assert dense["calls"] == 8 or "patched context has ended" in dense["missing_reason"]
    assert by_kernel("run.db")["k_spill"]["counts_source"] == "sass"


@pytest.mark.parametrize("how", ["reset", "release", "destroy"])
def test_an_exit_after_the_context_has_ended(how):
    hazard("ends", how, env={"MALLOC_PERTURB_": 165})
    kernel = by_kernel("run.db")["k_spill"]
    assert (kernel["counts_source"], kernel["missing_reason"]) == ("sass", None)


def test_reused_handles():
    shutil.copy(cubin("zoo.cu"), "code0")
    shutil.copy(cubin("twin.cu"), "code1")
    hazard("reload", "code")
    sql = "SELECT launches, local_loads > 0 FROM kernel_summary ORDER BY 1"
    assert values("run.db", sql) == [(3, 0), (6, 1)]


def test_kernels_that_follow_unloaded_ones_keep_their_names_and_times():
    hazard("new_names")
    sql = "SELECT kernel, launches, timed_launches + marked_launches FROM kernel_summary ORDER BY 1"
    assert values("run.db", sql) == [(f"k_{number}", 3, 3) for number in range(10, 50)]


def test_a_persistent_kernel():
    running, held = re.search(r"running (\d) held (\S+)", hazard("persistent").stdout).groups()
    assert running == "1" and float(held) < 0.6
    assert by_kernel("run.db")["k_spin"]["counts_source"] != "sass"


@pytest.mark.parametrize("rounds, calls", [(700, 32768), (5000, None)])
def test_a_kernel_that_crawls_when_patched_costs_the_others_nothing(rounds, calls):
    hazard("crawl", rounds)
    dense, spill = (by_kernel("run.db")[name] for name in ("k_dense", "k_spill"))
    assert dense["calls"] == calls and (calls or "too slow" in dense["missing_reason"])
    assert (spill["counts_source"], spill["timed_launches"]) == ("sass", 3)


def test_capture_on_another_thread():
    hazard("capture_beside_launches")
    assert values("run.db", LAUNCHES) == [("k_spill", 200, 1)]


@pytest.mark.parametrize("sampling", ["never", "first"])
def test_leaving_beside_threads_and_captures(sampling):
    done = hazard("busy_threads", flags=["--stop-after", 1, "--sampling", sampling])
    assert done.stdout == run(program("hazards"), "busy_threads").stdout
    assert "the program goes on, unrecorded" in done.stderr
    assert value("run.db", "SELECT complete FROM run_info") == 1
    assert 0 < value("run.db", "SELECT launches FROM kernel_summary") < 16 * 3000


@pytest.mark.parametrize("sampling", ["never", "first"])
def test_a_program_goes_on_after_cupti_is_detached(sampling):
    done = hazard("lone_thread", flags=["--stop-after", 1, "--sampling", sampling])
    assert done.stdout == run(program("hazards"), "lone_thread").stdout
    assert "CUPTI is detached" in done.stderr
    assert 0 < value("run.db", "SELECT launches FROM kernel_summary") < 3000


@pytest.mark.parametrize("mode", ["whole", "split"])
@pytest.mark.parametrize("name, launches", [("graph_changes", 23), ("graph_with_copies", 6)])
def test_graphs_give_the_same_results(name, launches, mode):
    assert hazard(name, flags=["--graphs", mode]).stdout == run(program("hazards"), name).stdout
    kernel = by_kernel("run.db")["k_add"]
    assert (kernel["launches"], kernel["launches_exact"]) == (launches, 1)
    assert kernel["timed_launches"] + kernel["marked_launches"] == launches
    assert (kernel["achieved_occupancy"] is not None) == (mode == "split")


def test_a_conditional_graph():
    assert "result 0" in hazard("graph_conditional").stdout
    assert values("run.db", LAUNCHES) == [("k_add", 1, 1), ("k_count_down", 7, 0)]


def test_a_split_graph_gives_the_counts_of_plain_launches():
    record(program("zoo"), 5, output="plain.db")
    record(program("zoo"), 5, output="whole.db", env={"ZOO_GRAPH": 1})
    record(program("zoo"), 5, flags=["--graphs", "split"], env={"ZOO_GRAPH": 1})
    counts = """SELECT kernel, launches, local_loads, local_stores, local_load_sectors, calls
                FROM kernel_summary ORDER BY 1"""
    assert values("run.db", counts) == values("plain.db", counts)
    for name in REFERENCE["zoo"]:
        whole, plain = by_kernel("whole.db")[name], by_kernel("plain.db")[name]
        assert whole["launches"] == 5 and "--graphs split" in whole["missing_reason"]
        assert whole["mean_ns"] == pytest.approx(plain["mean_ns"], rel=0.05, abs=3000)


# The last is the mean square over the square of the mean, which one spoiled time raises.
SPREADS = """
    SELECT launches, timed_launches, mean_ns,
           timed_ns_squared * timed_launches / timed_ns / timed_ns
    FROM _shape_counts ORDER BY grid_x
"""


def test_untraced_replays_spoil_no_time_and_traced_ones_leak_no_memory():
    flags = ["--trace", "all", "--counters", "never"]
    assert hazard("graphs_beside_launches", flags=flags).stdout.startswith("grew 0\n")
    full = values("run.db", SPREADS)
    # The budget grows with the run, so it is set for this host: enough for half of the launches,
    # at 2.4 us each, with its head start of 2 s.
    seconds = value("run.db", "SELECT elapsed_ns / 1e9 FROM run_info")
    percent = round(100 * (750000 / 2 * 2.4e-6) / (seconds + 2))
    for flags, least_timed in [([], 1000), (["--overhead", percent], 50000)]:
        hazard("graphs_beside_launches", flags=flags)
        sampled = values("run.db", SPREADS)
        print(full, sampled)
        assert [shape[0] for shape in sampled] == [450000, 300000, 1100]
        assert least_timed < sampled[1][1] < 290000
        for (_, _, mean_ns, mean_square), truth in zip(sampled, full):
            assert mean_ns == pytest.approx(truth[2], rel=0.03) and mean_square < 1.25


def test_a_sampled_graph_is_near_a_full_trace():
    hazard("graph_replay", 1000, flags=["--trace", "all"], output="all.db")
    hazard("graph_replay", 1000)
    (full,), (sampled,) = values("all.db", SPREADS), values("run.db", SPREADS)
    print(full, sampled)
    assert sampled[0] == full[0] and sampled[1] < full[1] / 2
    assert sampled[2] == pytest.approx(full[2], rel=0.03)


def test_children():
    assert "child 0, command 0" in hazard("children", f"{program('pair')} 1").stdout
    sql = "SELECT run_id, kernel, launches FROM kernel_summary ORDER BY 1, 2"
    assert values("run.db", sql) == [(1, "k_spill", 2), (2, "k_signal", 1), (2, "k_wait", 2)]


@pytest.mark.parametrize("batches", [2, 3])
def test_shapes_that_first_run_after_the_counters_were_put_away(batches):
    """Each shape of k_clean runs once, so no second try hides a lost measurement."""
    assert warnings(hazard("late_kernels", batches)) == []
    sql = """SELECT grid_x, counter_loads, sass_loads, timed_launches FROM launch_shapes
             WHERE kernel = ? AND achieved_occupancy > 0 ORDER BY 1"""
    clean, spill = (values("run.db", sql, name) for name in ("k_clean", "k_spill"))
    grids = [10 * batch + grid for batch in range(batches) for grid in (1, 2, 3, 4)]
    assert [shape[:2] for shape in clean] == [(grid, 0) for grid in grids]
    loads = spill[0][1]
    assert loads > 0 and spill == [(grid, grid * loads, grid * loads, 3) for grid in (1, 2, 3, 4)]
    kernel = by_kernel("run.db")["k_spill"]
    assert (kernel["counts_source"], kernel["missing_reason"]) == ("sass", None)


@pytest.mark.parametrize("kind", ["pattern", "late", "bursts", "rare"])
def test_a_sampled_total_is_near_a_full_trace(kind):
    hazard("uneven", kind, flags=["--trace", "all"], output="all.db")
    hazard("uneven", kind)
    (full,), (sampled,) = (
        rows(path, "SELECT * FROM kernel_summary") for path in ("all.db", "run.db")
    )
    print(sampled["timed_launches"], sampled["est_total_ns"] / full["est_total_ns"])
    assert full["timed_launches"] == full["launches"] == sampled["launches"] == 400000
    assert sampled["timed_launches"] < 100000 or kind in ("bursts", "rare")
    assert sampled["est_total_ns"] == pytest.approx(full["est_total_ns"], rel=0.03)


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["--start", "api"], [("k_spill", 5, "solve")]),
        (["--nvtx-range", "step"], [("k_add", 1, "step"), ("k_spill", 5, "solve")]),
    ],
)
def test_ranges(flags, expected):
    hazard("ranges", flags=flags)
    assert (
        values("run.db", "SELECT kernel, launches, nvtx_range FROM kernel_summary ORDER BY 1")
        == expected
    )
    assert by_kernel("run.db")["k_spill"]["counts_source"] == "sass"


@pytest.mark.parametrize("flags", [["--start", "api"], ["--nvtx-range", "step"]])
def test_a_range_that_is_reopened(flags):
    hazard("reopened_range", flags=[*flags, "--counters", "never"])
    kernel = by_kernel("run.db")["k_spin"]
    assert (kernel["launches"], kernel["timed_launches"]) == (9, 9)
    assert kernel["est_total_ns"] == pytest.approx(11_300_000, rel=0.01)
