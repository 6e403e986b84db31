"""Every launch is counted once, for the right code, device and shape."""

import pytest

from harness import by_kernel, cubin, rows, value, values, warnings
from on_standin import record

LAUNCHES = "SELECT kernel, launches, launches_exact FROM kernel_summary ORDER BY 1, 2"
CAPTURE = ["graph begin stream=1", "launch k_spill stream=1; launch k_call stream=1 times=2"]
GRAPH = [*CAPTURE, "graph end stream=1", "graph instantiate"]


@pytest.mark.parametrize("form", ["", "ex", "cooperative"])
@pytest.mark.parametrize("stream", ["", "per_thread", "stream=2"])
def test_each_form_of_launch(form, stream):
    record(f"launch k_array grid=3 block=96 shared=512 times=7 {form} {stream}")
    (shape,) = rows("run.db", "SELECT * FROM launch_shapes")
    seen = [shape[key] for key in ("launches", "grid_x", "block_x", "shared_bytes", "mean_ns")]
    assert seen == [7, 3, 96, 512, 2000]


def test_the_oldest_form_is_counted_and_timed():
    record("launch k_array old times=3")
    assert values("run.db", "SELECT launches, mean_ns, grid_x FROM launch_shapes") == [
        (3, 2000, None)
    ]


def test_failed_launches_are_not_counted_and_use_up_no_measurement():
    record("launch k_spill block=2048 fails times=4", "launch k_array times=3")
    assert values("run.db", LAUNCHES) == [("k_array", 3, 1)]
    assert by_kernel("run.db")["k_array"]["counts_source"] == "sass"


def test_sixteen_threads():
    work = [f"thread launch k_{name} per_thread times=300" for name in ["clean", "spill"] * 8]
    record(*work, "join")
    assert values("run.db", LAUNCHES) == [("k_clean", 2400, 1), ("k_spill", 2400, 1)]
    assert value("run.db", "SELECT counter_loads FROM launch_shapes WHERE kernel = 'k_clean'") == 0


def test_rows_per_device():
    record(
        "launch k_spill times=3",
        "device 1",
        "launch k_spill times=4 grid=5",
        "launch k_spill stream=1 on=0",
    )
    found = rows("run.db", "SELECT * FROM kernel_summary ORDER BY device")
    assert [(row["device"], row["launches"]) for row in found] == [(0, 4), (1, 4)]
    assert found[0]["kernel_id"] == found[1]["kernel_id"]
    assert found[0]["local_loads"] * 5 == found[1]["local_loads"] * 2 > 0


def test_a_reset_loses_nothing():
    record("launch k_spill times=2", "reset", "launch k_spill times=2; launch k_array times=3")
    kernels = by_kernel("run.db")
    assert (kernels["k_spill"]["launches"], kernels["k_array"]["launches"]) == (4, 3)
    for kernel in kernels.values():
        assert (kernel["counts_source"], kernel["missing_reason"]) == ("sass", None)


def test_a_reset_after_patching_does_not_crash_the_exit():
    done = record("launch k_spill times=3", "reset", "launch k_array times=3")
    assert "once a patched context has ended" in done.stderr
    assert values("run.db", "SELECT counts_source FROM kernel_summary ORDER BY kernel") == [
        ("counters",),
        ("sass",),
    ]


@pytest.mark.parametrize("loader", ["load", "module"])
def test_a_reused_handle_is_another_kernel(loader):
    """The stand-in's handle goes by a kernel's place in its cubin, so both are the zoo."""

    def use(times, *flags):
        code = cubin("zoo.cu", *flags)
        return [f"{loader} 1 {code}", f"launch k_spill from=1 times={times}", "unload 1"]

    record(*use(3), *use(4, "-DLIMIT=64"), *use(5))
    query = "SELECT launches, registers > 32 FROM kernel_summary ORDER BY 1"
    assert values("run.db", query) == [(4, 1), (8, 0)]


CLEANS = "SELECT launches, local_loads > 0 FROM kernel_summary WHERE kernel = 'k_clean' ORDER BY 1"


def test_one_name_in_two_loaded_cubins():
    record(
        f"load 1 {cubin('twin.cu')}",
        "touch k_clean from=1; touch k_clean",
        "launch k_clean times=3; launch k_clean from=1 times=4",
    )
    assert values("run.db", CLEANS) == [(3, 0), (4, 1)]


def test_shapes_are_capped_and_the_count_stays_exact():
    record("launch k_array grid=1 grow=1 times=500", flags=["--max-shapes", "4"])
    shapes = values("run.db", "SELECT grid_x, launches FROM launch_shapes ORDER BY grid_x")
    assert shapes == [(None, 496), (1, 1), (2, 1), (3, 1), (4, 1)]
    kernel = by_kernel("run.db")["k_array"]
    assert (kernel["launches"], kernel["mean_ns"], kernel["counted_pct"]) == (500, 2000, 0.8)


def test_captured_launches_count_when_the_graph_runs():
    record(*GRAPH, "graph launch times=4", "launch k_spill times=3")
    assert values("run.db", LAUNCHES) == [("k_call", 8, 1), ("k_spill", 7, 1)]
    kernels = by_kernel("run.db")
    assert kernels["k_spill"]["counts_source"] == "sass"
    assert (kernels["k_call"]["mean_ns"], kernels["k_call"]["calls"]) == (2000, None)
    assert "only in CUDA graphs" in kernels["k_call"]["missing_reason"]


def test_a_graph_that_never_runs_has_no_rows():
    record(*GRAPH)
    assert values("run.db", LAUNCHES) == []


def test_changes_to_an_executable_graph():
    other = "graph begin stream=1; launch k_array stream=1 times=3; graph end stream=1 slot=1"
    record(
        *GRAPH,
        "graph launch",
        "graph node index=1 enabled=0; graph launch times=2; graph node index=1 enabled=1",
        "graph node index=0 grid=9; graph launch",
        other,
        "graph update with=1; graph launch times=5",
    )
    shapes = "SELECT kernel, grid_x, launches, launches_exact FROM launch_shapes ORDER BY 1, 2"
    assert values("run.db", shapes) == [
        ("k_array", 2, 15, 1),
        ("k_call", 2, 6, 1),
        ("k_spill", 2, 3, 1),
        ("k_spill", 9, 1, 1),
    ]


@pytest.mark.parametrize("node, launches, exact", [("child", 2, 1), ("while rounds=3", 6, 0)])
def test_nested_graphs(node, launches, exact):
    body = "graph begin stream=1; launch k_array stream=1; graph end stream=1 slot=1"
    record(
        body,
        *CAPTURE,
        "graph end stream=1",
        f"graph {node} with=1",
        "graph instantiate; graph launch times=2",
    )
    assert values("run.db", LAUNCHES)[0] == ("k_array", launches, exact)


@pytest.mark.parametrize("green_launches", ["context use 2; {}; context use 0", "{} stream=1 on=2"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_kernel_in_a_green_context_and_its_primary_is_one_row(green_launches, is_first):
    work = [green_launches.format("launch k_spill times=5"), "launch k_spill times=5"]
    done = record(
        "context green",
        *work[:: 1 if is_first else -1],
        "context destroy 2; launch k_array times=5",
    )
    assert warnings(done) == []
    assert values("run.db", LAUNCHES) == [("k_array", 5, 1), ("k_spill", 10, 1)]
    figures = "SELECT DISTINCT counts_source, missing_reason, mean_ns FROM kernel_summary"
    assert values("run.db", figures) == [("sass", None, 2000)]


@pytest.mark.parametrize("mode", ["whole", "split"])
def test_a_graph_of_a_green_context(mode):
    record(
        "context green; launch k_spill",
        "graph begin stream=1 on=2; launch k_spill stream=1 on=2; graph end stream=1 on=2",
        "graph instantiate; graph launch stream=1 on=2 times=3; sync; context destroy 2",
        flags=["--graphs", mode],
    )
    assert values("run.db", LAUNCHES) == [("k_spill", 4, 1)]
    assert by_kernel("run.db")["k_spill"]["timed_launches"] == (3 if mode == "whole" else 2)


@pytest.mark.parametrize("end", ["reset", "destroy stream=1"])
def test_measuring_goes_on_after_a_capture_that_was_never_ended(end):
    record("launch k_clean", *CAPTURE, end, "launch k_array times=3")
    assert by_kernel("run.db")["k_array"]["counts_source"] == "sass"


@pytest.mark.parametrize(
    "kernel, code, grid",
    [("k_required", "required=128", 3), ("k_clustered", "required=128 cluster=2", 6)],
)
def test_a_block_of_one_thread_stands_for_the_required_size(kernel, code, grid):
    launch = f"launch {kernel} grid=3"
    record(
        f"kernel {kernel} {code}",
        f"{launch} block=1 times=3; {launch} block=128",
        f"graph begin stream=1; {launch} block=1 stream=1; graph end stream=1",
        "graph instantiate; graph launch times=2",
        code="launch_kinds.cu",
    )
    columns = "grid_x, block_x, launches, launches_exact, timed_launches, counts_source"
    sql = f"SELECT {columns}, theoretical_occupancy FROM launch_shapes"
    assert values("run.db", sql) == [(grid, 128, 6, 1, 4, "sass", 100)]
