"""PC samples on a real GPU: they name the causes that SASS metrics count, and harm nothing."""

import re

import pytest

from harness import by_kernel, program, values, warnings
from on_gpu import event_times, keep, needs_gpu, record

pytestmark = needs_gpu

AUTO, FIRST = ["--sampling", "auto"], ["--sampling", "first"]


@pytest.mark.parametrize("variables", [{}, {"ZOO_GRAPH": 1}])
def test_samples_give_the_zoos_causes(variables):
    assert warnings(record(program("zoo"), 5, flags=FIRST, env=variables)) == []
    keep("run.db", "zoo_sampled.db")
    sql = """SELECT name, cause, max(samples) FROM (
                 SELECT name, cause, sum(samples) AS samples FROM site_samples
                 JOIN access_sites USING (kernel_key, function_no, code_offset)
                 JOIN kernels USING (kernel_key) GROUP BY 1, 2) GROUP BY 1"""
    causes = {name: cause for name, cause, _ in values("run.db", sql)}
    expected = {"k_spill": "spill", "k_array": "array", "k_recurse": "call_save"}
    assert {name: causes.get(name) for name in expected} == expected


def test_a_kernel_has_counters_and_samples():
    assert warnings(record(program("zoo"), 5, flags=AUTO)) == []
    kernel = by_kernel("run.db")["k_spill"]
    assert (kernel["counts_source"], kernel["cause_source"]) == ("counters", "samples")
    assert kernel["samples"] > 10000


def test_sampled_kernels_take_their_bare_time():
    """By the trace: the program's own events would include the hold at the end of a phase."""
    bare = event_times(program("zoo"))
    record(program("zoo"), 5, flags=FIRST)
    for name in ("k_spill", "k_array", "k_recurse"):
        assert by_kernel("run.db")[name]["mean_ns"] == pytest.approx(bare[name], rel=0.02)


@pytest.mark.parametrize("case", ["for_next_launch", "for_host"])
def test_kernels_that_wait_are_sampled_and_meet(case):
    printed = record(program("held"), case, flags=FIRST).stdout
    gave_up, seconds = re.search(r"gave up (\d), took (\S+)", printed).groups()
    assert gave_up == "0" and float(seconds) < 1


@pytest.mark.parametrize(
    "case",
    [["threads", 16], ["capture_beside_launches"], ["reset"], ["ends", "destroy"], ["persistent"]],
)
def test_hazards(case):
    assert warnings(record(program("hazards"), *case, flags=FIRST)) == []
    assert values("run.db", "SELECT complete FROM run_info") == [(1,)]
