"""--stop-after: the recording ends, and the program goes on."""

import re

import pytest

from harness import by_kernel, values, warnings
from on_standin import WARPS, inject

UNTIL_LEFT = """system for i in $(seq 200)
do sqlite3 -readonly run.db 'SELECT complete FROM runs' 2>&- | grep -q 1 && break
sleep 0.1
done && sleep 0.2"""
# The writer's thread ends once it has said whether CUPTI is detached.
NAP_UNLESS_OVER = "system grep -qsx spillscope /proc/$PPID/task/*/comm && sleep 0.2 || true"
UNTIL_OVER = f"repeat 100 launch k_spill; {NAP_UNLESS_OVER}"
DETACHED = "spillscope: CUPTI is detached"
ATTACHED = "spillscope: CUPTI stays attached, and slows each launch a little: "


def stopped(*commands, **variables):
    done = inject(*commands, SPILLSCOPE_STOP_AFTER="1s", **variables)
    assert [line for line in warnings(done) if not line.startswith((DETACHED, ATTACHED))] == []
    assert len(warnings(done)) <= 1 and done.stderr.count("the program goes on, unrecorded") == 1
    assert values("run.db", "SELECT complete, notes LIKE '%--stop-after%' FROM run_info") == [
        (1, 1)
    ]
    return done


@pytest.mark.parametrize("sampling", ["never", "auto"])
def test_it_writes_all_so_far_and_leaves_nothing_behind(sampling):
    after = [UNTIL_OVER, "launch k_array", "leftovers", "subscribe", "reset", "_exit 0"]
    done = stopped(
        "launch k_spill times=5", UNTIL_LEFT, "leftovers", *after, SPILLSCOPE_SAMPLING=sampling
    )
    assert done.stdout == "left: no trace\nleft: no CUPTI\nsubscribed with 0\n"
    assert warnings(done) == [DETACHED]
    (kernel,) = by_kernel("run.db").values()
    assert (kernel["kernel"], kernel["launches"], kernel["achieved_occupancy"]) == (
        "k_spill",
        5,
        WARPS,
    )
    assert kernel["mean_ns"] == 2000


def test_sixteen_threads_and_captures_go_on_unharmed():
    launcher = "thread repeat 300 launch k_spill grow=1 times=3 per_thread; sleep 5"
    capture = "graph begin stream=1; sleep 30; launch k_call stream=1; graph end stream=1; sleep 70"
    after = ["join", "launch k_spill", "executions k_spill"]
    done = stopped(*[launcher] * 16, f"repeat 20 {capture}", UNTIL_LEFT, *after)
    assert done.stdout == f"k_spill ran {16 * 900 + 1}\n"
    assert 0 < by_kernel("run.db")["k_spill"]["launches"] <= 16 * 900


def test_it_does_not_leave_during_a_capture():
    during = ["graph begin stream=1", "sleep 1800", "launch k_call stream=1"]
    done = stopped("launch k_spill times=3", *during, "leftovers", "graph end stream=1", UNTIL_LEFT)
    assert "no trace" not in done.stdout and list(by_kernel("run.db")) == ["k_spill"]
    assert warnings(done) == []


def test_a_program_that_ends_sooner_is_recorded_whole():
    done = inject("launch k_spill times=5", SPILLSCOPE_STOP_AFTER=3600)
    assert done.stderr == "" and by_kernel("run.db")["k_spill"]["launches"] == 5


def after_leaving(*commands, **variables):
    return stopped("launch k_spill times=3", UNTIL_LEFT, *commands, **variables)


def assert_stays_attached(done, reason):
    """Its callbacks are given up all the same."""
    (warning,) = warnings(done)
    assert warning.startswith(ATTACHED + reason)
    assert done.stdout.endswith("left: no trace\nsubscribed with 0\n")


ENDING = ["leftovers", "subscribe"]


def test_cupti_stays_attached_beside_threads_that_keep_launching():
    launcher = "thread repeat 20000 launch k_spill per_thread; sleep 10"
    done = after_leaving(*[launcher] * 16, UNTIL_OVER, *ENDING, "_exit 0")
    assert_stays_attached(done, "other threads kept calling")


def test_it_is_detached_once_the_other_threads_have_gone_quiet():
    launcher = "thread repeat 50 launch k_spill per_thread; sleep 10"
    done = after_leaving(launcher, launcher, "join", UNTIL_OVER, "leftovers")
    assert (warnings(done), done.stdout) == ([DETACHED], "left: no CUPTI\n")


@pytest.mark.parametrize("detaching_ms, left", [(3000, "no CUPTI"), (9000, "no trace")])
def test_a_thread_that_wakes_meanwhile_waits_but_not_for_ever(detaching_ms, left):
    late = ["sleep 1000", "thread sleep 1500; launch k_array; leftovers", UNTIL_OVER, "join"]
    done = after_leaving(*late, STANDIN_DELAY=f"cuptiFinalize:{detaching_ms}")
    assert (warnings(done), done.stdout) == ([DETACHED], f"left: {left}\n")


def test_it_is_not_detached_during_a_capture():
    capture = f"repeat 60 launch k_call stream=1; {NAP_UNLESS_OVER}"
    done = after_leaving("graph begin stream=1", capture, "graph end stream=1", *ENDING)
    assert_stays_attached(done, "a stream was capturing")


def test_it_is_not_detached_from_under_a_graph():
    graph = "graph begin stream=1; launch k_call stream=1; graph end stream=1; graph instantiate"
    replays = f"repeat 100 graph launch; {NAP_UNLESS_OVER}"
    done = stopped(graph, "graph launch times=3", UNTIL_LEFT, replays, *ENDING)
    assert_stays_attached(done, "the program has CUDA graphs")


def test_a_kernel_that_waits_for_the_host_is_held_for_one_deadline():
    rounds = f"repeat 100 clock from; launch k_array; clock to; release; sync; {NAP_UNLESS_OVER}"
    waits = "kernel k_array waits_for=host"
    done = after_leaving(waits, rounds, *ENDING, SPILLSCOPE_DEADLINE_MS=1000)
    assert_stays_attached(done, "the GPU did not fall idle")
    spans = re.findall(r"from (\d+)\nto (\d+)", done.stdout)
    assert sum(int(end) - int(start) >= 1000 for start, end in spans) == 1


def test_it_is_not_detached_beside_a_call_that_does_not_return():
    """The capture keeps the waiting kernel's own launch from ending the tries."""
    waits = f"kernel k_array waits_for=host patience={60 * 10**9}"
    start = "graph begin stream=2; launch k_array stream=1; graph end stream=2"
    blocked = [waits, start, "sleep 1000", "thread sync", "sleep 1000"]
    done = after_leaving(*blocked, UNTIL_OVER, "release", "join", *ENDING)
    assert_stays_attached(done, "another thread's call")


@pytest.mark.parametrize("function", ["cuptiEnableDomain", "cuptiFinalize"])
def test_a_failure_to_detach_is_said(function):
    done = after_leaving(UNTIL_OVER, *ENDING, STANDIN_FAIL=f"{function}:999")
    assert_stays_attached(done, function)
