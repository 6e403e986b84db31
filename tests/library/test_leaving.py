"""--stop-after: the recording ends, and the program goes on."""

import pytest

from harness import by_kernel, values, warnings
from on_standin import WARPS, inject

UNTIL_LEFT = """system for i in $(seq 200)
do sqlite3 -readonly run.db 'SELECT complete FROM runs' 2>&- | grep -q 1 && break
sleep 0.1
done && sleep 0.2"""


def stopped(*commands, **variables):
    done = inject(*commands, SPILLSCOPE_STOP_AFTER="1s", **variables)
    assert warnings(done) == [] and done.stderr.count("the program goes on, unrecorded") == 1
    assert values("run.db", "SELECT complete, notes LIKE '%--stop-after%' FROM run_info") == [
        (1, 1)
    ]
    return done


@pytest.mark.parametrize("sampling", ["never", "auto"])
def test_it_writes_all_so_far_and_leaves_nothing_behind(sampling):
    after = ["leftovers", "launch k_spill times=7; launch k_array", "subscribe", "reset", "_exit 0"]
    done = stopped("launch k_spill times=5", UNTIL_LEFT, *after, SPILLSCOPE_SAMPLING=sampling)
    assert done.stdout == "left: no trace\nsubscribed with 0\n"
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


def test_a_program_that_ends_sooner_is_recorded_whole():
    done = inject("launch k_spill times=5", SPILLSCOPE_STOP_AFTER=3600)
    assert done.stderr == "" and by_kernel("run.db")["k_spill"]["launches"] == 5
