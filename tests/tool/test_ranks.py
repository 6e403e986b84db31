"""Many ranks: each kernel is shown once, with its spread and its slowest rank."""

import re

import pytest

from harness import DATA, edited_copy, tool, tool_json
from synthetic import ALL_SAMPLED, UNPATCHED, key_of, with_ranks, with_samples

ZOO = DATA / "zoo.db"
RANKS = 12
# Rank 4 launches k_call three times as often, and each launch takes twice as long and makes twice
# the calls.
ODD_SHAPE = f"run_id = 5 AND kernel_key = {key_of('k_call')}"
ONE_SLOW = f"""
    UPDATE shapes SET timed_ns = 2 * timed_ns, launches = 3 * launches WHERE {ODD_SHAPE};
    UPDATE site_counts SET executed = 2 * executed
    WHERE (run_id, shape_no) IN (SELECT run_id, shape_no FROM shapes WHERE {ODD_SHAPE});"""


def ranks(script="", of_each=""):
    job = with_ranks(with_samples(ZOO, of_each), "job.db", RANKS)
    return edited_copy(job, "ranks.db", script)


def line_of(kernel, *call):
    """Its last line, with single spaces."""
    return " ".join(re.findall(rf"^\w{{8}}  {kernel} .*", tool(*call).stdout, re.M)[-1].split())


def test_report_names_the_slowest_rank():
    path = ranks(ONE_SLOW)
    tool("merge", "-o", "kept.db", path)
    for each in (path, "kept.db"):
        found = {row["kernel"]: row for row in tool_json("report", each)}
        slowest = {name: (row["slowest_run"], row["slowest_rank"]) for name, row in found.items()}
        assert slowest == {**dict.fromkeys(found, (RANKS, RANKS - 1)), "k_call": (5, 4)}
        assert "1.1% rank 11" in line_of("k_spill", "report", each)
        assert "rank 4" in line_of("k_call", "report", each)


@pytest.mark.parametrize("rank", ["NULL", "rank % 6"])
def test_without_a_rank_of_its_own_it_is_a_run(rank):
    path = ranks(f"{ONE_SLOW} UPDATE runs SET rank = {rank}")
    assert "% run 5 " in line_of("k_call", "report", path)


def test_of_equal_ranks_none_is_the_slowest():
    path = ranks("UPDATE shapes SET timed_ns = 3000")
    assert {row["slowest_run"] for row in tool_json("report", path)} == {None}
    assert "slowest" not in tool("report", path).stdout


def test_calls_has_each_call_once_with_its_mean_over_the_launches():
    path = ranks(ONE_SLOW)
    assert tool("calls", path).stdout.count("\n") == tool("calls", ZOO).stdout.count("\n")
    # 2,097,152 calls in 11 launches of 14, and twice as many in 3.
    assert "rank 4 k_call leaf direct 1 2.55M 4.19M 4 0 " in line_of("k_call", "calls", path)
    assert "op1 indirect_target - 131k - 462 50 - 100 B" in line_of("k_indirect", "calls", path)


@pytest.mark.parametrize("of_each", ["", ALL_SAMPLED + UNPATCHED], ids=["counted", "sampled"])
def test_calls_still_gives_every_rank(of_each):
    path = ranks(of_each=of_each)
    one = tool_json("calls", "sampled.db")
    assert any(row["est_calls" if of_each else "calls"] for row in one)
    every = tool_json("calls", path)
    for run in (1, RANKS):
        own = [{**row, "run_id": 1} for row in every if row["run_id"] == run]
        assert own == one
    assert tool("calls", "--by-run", "--all", path).stdout.count(" leaf ") == RANKS
    assert ("not counted: patching is off" in tool("calls", path).stdout) == bool(of_each)


def test_show_takes_the_slowest_rank_or_the_one_asked_for():
    path = ranks(ONE_SLOW)
    for flags, expected in [([], (5, RANKS, 4194304)), (["--run", 2], (2, 1, 2097152))]:
        shown = tool_json("show", *flags, path, "k_call")
        (kernel,) = shown["kernel"]
        assert (kernel["run_id"], kernel["runs"]) == expected[:2]
        assert f"{expected[2]:,} calls" in shown["advice"][0]["advice"]


def test_a_remark_counts_kernels_and_not_rows():
    path = ranks("UPDATE shapes SET launches_exact = 0")
    assert "For 9 kernels, the launch count" in tool("report", "--by-run", path).stdout
