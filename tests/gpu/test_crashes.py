"""Faults, kills and a full disk: the file opens, and the program's ending is its own."""

import os
import resource
import signal
import subprocess
import time

import pytest

from harness import by_kernel, program, run, value, values, warnings, whole_environment
from killing import check_kills
from on_gpu import injected, needs_gpu, record

pytestmark = needs_gpu


def progress(lines):
    return [(float(at), int(count)) for at, count in map(str.split, lines)]


def test_a_device_fault():
    assert "illegal memory access" in record(program("hazards"), "fault", status=1).stdout
    sql = "SELECT kernel, launches, launches_exact FROM kernel_summary ORDER BY 1"
    assert values("run.db", sql) == [("k_add", 1, 1), ("k_spill", 3, 1)]
    assert by_kernel("run.db")["k_spill"]["local_loads"] > 0


@pytest.mark.parametrize("how, status", [("abort", -signal.SIGABRT), ("_exit", 7)])
def test_a_sudden_end_leaves_a_recent_recording(how, status):
    record(program("hazards"), "sudden_end", how, status=status)
    kernel = by_kernel("run.db")["k_spill"]
    assert (kernel["launches"], kernel["timed_launches"], kernel["missing_reason"]) == (5, 3, None)
    assert value("run.db", "SELECT complete FROM run_info") == 0


def test_a_kill_while_another_process_uses_the_counters():
    variables = whole_environment(injected(SPILLSCOPE_OUTPUT="killed.db"))
    command = [program("hazards"), "steady"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as victim:
        victim.stdout.readline()
        record(program("zoo"), 5)
        time.sleep(2)
        victim.kill()
        steps = progress(victim.stdout)
    assert by_kernel("run.db")["k_spill"]["local_loads"] == 215252992
    earlier = [count for at, count in steps if at < steps[-1][0] - 2]
    kernel = by_kernel("killed.db")["k_spill"]
    assert kernel["launches"] >= earlier[-1] and kernel["missing_reason"] is None
    assert value("killed.db", "SELECT complete FROM run_info") == 0


def test_200_kills_at_random_times():
    command = [program("hazards"), "steady"]
    check_kills(command, injected(), progress, launches_a_line=100, at_once=12)


def test_a_folder_that_cannot_be_written_costs_one_warning():
    done = run(program("zoo"), 3, env=injected(SPILLSCOPE_OUTPUT="no/run.db"))
    (line,) = warnings(done)
    assert "no/run.db" in line and done.stdout == "zoo: no error\n"


def test_a_full_disk_costs_one_warning():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (16384, 16384))

    done = run(program("zoo"), 3, env=injected(), preexec_fn=limit_files)
    assert (done.stdout, len(warnings(done)), os.listdir()) == ("zoo: no error\n", 1, [])
