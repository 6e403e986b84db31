"""Measuring leaves no kernel slow, hangs none, and keeps to its budget."""

import re

import pytest

from harness import by_kernel, program, tool, value, warnings
from on_gpu import event_times, needs_gpu, record

pytestmark = needs_gpu


def test_a_kernel_beside_cublas_is_counted_and_stays_fast():
    bare = event_times(program("beside_cublas"))["k_spill"]
    assert event_times(program("beside_cublas"), record)["k_spill"] == pytest.approx(bare, rel=0.05)
    kernel = by_kernel("run.db")["k_spill"]
    assert (kernel["counts_source"], kernel["timed_launches"]) == ("sass", 28)


@pytest.mark.parametrize("case", ["for_next_launch", "for_host"])
def test_a_kernel_that_waits_holds_the_program_for_one_deadline(case):
    printed = record(program("held"), case, flags=["--deadline-ms", 1000]).stdout
    gave_up, seconds = re.search(r"gave up (\d), took (\S+)", printed).groups()
    assert gave_up == "0" and float(seconds) < 2
    kernel = by_kernel("run.db")["k_wait"]
    assert kernel["launches"] == 10 and kernel["timed_launches"] >= 5
    assert kernel["mean_ns"] < 500_000 and kernel["counts_source"] != "sass"


def test_the_atomics_of_a_histogram_are_no_wait():
    record(program("held"), "histogram")
    assert by_kernel("run.db")["k_histogram"]["counts_source"] == "sass"


def test_the_budget_is_kept_for_the_kernel_with_the_most_time():
    assert warnings(record(program("crowd"))) == []
    assert by_kernel("run.db")["k_major"]["counts_source"] == "sass"
    left_out = "SELECT count(*) FROM launch_shapes WHERE counter_loads IS NULL"
    assert 0 < value("run.db", left_out) < 500
    assert "budget for measuring was spent" in tool("report", "run.db").stdout
