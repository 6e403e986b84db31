"""Most launches of a long run are only counted. They must still notice whatever has changed."""

import pytest

from harness import by_kernel, cubin, some, value, values
from on_standin import WARPS, record

# The budget then pays for under 500 traced launches, and the rest are only counted.
TIGHT = ["--overhead", "0.05"]
MANY = "times=2000"
LAUNCHES = "SELECT kernel, launches FROM kernel_summary ORDER BY 1, 2"


def sampled(*commands, flags=(), **variables):
    return record(*commands, flags=[*TIGHT, *flags], **variables)


@pytest.mark.parametrize("form", ["", "ex", "per_thread", "ex per_thread", "stream=2"])
def test_each_form_is_counted_and_every_gap_is_filled(form):
    sampled(f"launch k_clean grid=3 {form} {MANY}")
    ((launches, marked, timed, in_gaps),) = values(
        "run.db", "SELECT launches, marked_launches, timed_launches, gap_launches FROM shapes"
    )
    assert launches == marked + timed + in_gaps == 2000 and in_gaps > 1000


def test_shapes_of_one_grid_stay_apart():
    others = "launch k_clean block=32 times=2; launch k_clean shared=8 times=3"
    sampled(f"launch k_clean {MANY}", f"repeat 50 {others}; launch k_clean times=5")
    assert values(
        "run.db", "SELECT block_x, shared_bytes, launches FROM launch_shapes ORDER BY 1, 2"
    ) == [(32, 0, 100), (64, 0, 2250), (64, 8, 150)]


def test_kernels_stay_apart_when_there_are_many_handles():
    code = cubin("many.cu")
    times = {f"k_{number:02o}": 10 + number for number in range(64)}
    loads = [("load", slot) for slot in range(8)] + [("module", 0), ("module", 1)]
    commands = ["unload 0"]
    for loader, slot in loads:
        commands.append(f"{loader} {slot} {code}")
        commands += [f"launch {name} from={slot} times={count}" for name, count in times.items()]
    sampled(*commands, flags=["--counters", "never", "--sass", "never"])
    assert values("run.db", LAUNCHES) == [(name, len(loads) * n) for name, n in times.items()]


def test_failed_launches_are_not_counted():
    sampled(
        f"launch k_clean {MANY}",
        f"launch k_array block=2048 fails {MANY}",
        flags=["--counters", "never", "--sass", "never"],
    )
    assert values("run.db", LAUNCHES) == [("k_clean", 2000)]


@pytest.mark.parametrize("loader", ["load", "module"])
def test_a_reused_handle_is_another_kernel(loader):
    def use(times, *flags):
        code = cubin("zoo.cu", *flags)
        return [f"{loader} 1 {code}", f"launch k_clean from=1 times={times}", "unload 1"]

    sampled(*use(2000), *use(40, "-DLIMIT=64"))
    assert values("run.db", LAUNCHES) == [("k_clean", 40), ("k_clean", 2000)]


def test_a_launch_counts_for_the_device_of_its_stream():
    sampled(
        f"launch k_clean {MANY}",
        "device 1",
        f"launch k_clean {MANY}",
        "launch k_clean stream=1 on=0 times=30",
    )
    assert values("run.db", "SELECT device, launches FROM kernel_summary ORDER BY 1") == [
        (0, 2030),
        (1, 2000),
    ]


def test_a_captured_launch_is_not_counted():
    sampled(
        f"launch k_clean stream=1 {MANY}",
        "graph begin stream=1; launch k_clean stream=1 times=30; graph end stream=1",
    )
    assert values("run.db", LAUNCHES) == [("k_clean", 2000)]


@pytest.mark.parametrize(
    "flags, start, stop",
    [
        (["--start", "api"], "profile start", "profile stop"),
        (["--nvtx-range", "step"], "push step", "pop"),
    ],
)
def test_the_recorded_region_holds(flags, start, stop):
    sampled(start, f"launch k_clean {MANY}", stop, "launch k_clean times=30", flags=flags)
    assert values("run.db", LAUNCHES) == [("k_clean", 2000)]


@pytest.mark.parametrize("other", ["stream=2", "per_thread", "ex per_thread"])
def test_a_second_stream_rules_out_lazy_patching(other):
    sampled(
        f"launch k_clean {MANY}",
        f"launch k_clean {other}",
        "launch k_array times=3",
        STANDIN_LARGE=1,
    )
    assert "several streams" in by_kernel("run.db")["k_array"]["sass_reason"]


def test_it_waits_for_a_measurement():
    loads = "SELECT grid_x, sass_loads FROM launch_shapes WHERE grid_x > 2 ORDER BY 1"
    new_shapes = [f"sleep 15; launch k_spill grid={grid} times=3" for grid in range(3, 9)]
    record(*new_shapes)
    alone = values("run.db", loads)
    record(
        "kernel k_spill ns=200",
        "launch k_spill times=5",
        "thread launch k_spill times=60000",
        *new_shapes,
        "join",
        flags=["--overhead", "0.5"],
    )
    assert values("run.db", loads) == alone and all(count for _, count in some(alone))


def test_a_kernel_that_turns_out_long_is_traced_from_then_on():
    sampled(
        f"launch k_clean {MANY}",
        "kernel k_array ns=3000000; launch k_array times=8; sync; sleep 300",
        "repeat 5 launch k_clean times=500; launch k_array",
        flags=["--sass", "never"],
    )
    assert by_kernel("run.db")["k_array"]["timed_launches"] >= 3 + 5


def test_a_shape_is_measured_once_the_counters_are_free():
    sampled(
        f"launch k_clean {MANY}",
        "sleep 1200",
        "launch k_clean times=2",
        STANDIN_FAIL="cuptiRangeProfilerStart:26",
        STANDIN_FAIL_TIMES=1,
    )
    assert by_kernel("run.db")["k_clean"]["achieved_occupancy"] == WARPS


def test_a_window_opens_when_launches_slow_down():
    """A gap can last 200 times what its window cost, so the pause allows for a preempted switch."""
    record(
        "launch k_clean times=30000; sync; sleep 6000",
        "kernel k_clean ns=90000; launch k_clean times=30",
        flags=["--overhead", "1"],
    )
    ((timed, timed_ns),) = values("run.db", "SELECT timed_launches, timed_ns FROM shapes")
    assert timed < 29700 and (timed_ns - timed * 2000) / 88000 >= 30 - 7


def test_first_launches_are_traced_after_a_capture_has_kept_the_trace_off():
    sampled(
        f"launch k_clean {MANY}",
        "graph begin stream=2; launch k_array stream=1; graph end stream=2",
        "launch k_array times=5",
        flags=["--counters", "never", "--sass", "never"],
    )
    assert by_kernel("run.db")["k_array"]["timed_launches"] == 3


def test_trace_all_goes_on_after_a_capture_has_kept_it_off():
    sampled(
        "profile start; launch k_clean times=10; profile stop; launch k_clean; profile start",
        "graph begin stream=2; launch k_clean stream=1 times=2; graph end stream=2",
        "launch k_clean times=30",
        flags=["--start", "api", "--trace", "all"],
    )
    assert values("run.db", "SELECT launches, timed_launches FROM kernel_summary") == [(42, 40)]


def test_many_threads_come_and_go():
    wave = ["repeat 64 thread launch k_clean times=20; sleep 200; launch k_clean times=20", "join"]
    sampled(f"launch k_clean {MANY}", *wave, *wave)
    assert value("run.db", "SELECT launches FROM kernel_summary") == 2000 + 2 * 64 * 40
