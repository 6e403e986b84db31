"""What `html` writes, and where, without a browser."""

import json
import os
import random
from pathlib import Path

import pytest

from harness import DATA, TOOL, cubin, edited_copy, refusal, rows, run, some, tool, tool_json
from synthetic import as_rank, sampled, with_kernels, with_samples

ZOO = DATA / "zoo.db"


def data_of(recording):
    text = tool("html", "-o", "-", recording).stdout
    return json.JSONDecoder().raw_decode(text, text.index("{", text.index('<script id="data"')))[0]


def test_a_dash_is_standard_output():
    done = tool("html", "-o", "-", ZOO)
    assert (done.stderr, os.listdir()) == ("", [])
    tool("html", "-o", "./-", ZOO)
    assert done.stdout == Path("-").read_text() == tool("html", "-o", "-", ZOO).stdout
    assert "cannot read" in refusal("html", "-o", "-", "missing.db")


def test_standard_output_that_is_full_is_an_error():
    done = run("sh", "-c", '"$0" html -o - "$1" >/dev/full', TOOL, ZOO, status=2)
    assert "cannot write to standard output: No space left" in done.stderr


def test_details_and_spread_over_ranks_are_those_of_the_views():
    """Each rank has its own times, launches and counts, so that a figure of the wrong one shows."""
    chance = random.Random(1)
    for rank in range(6):
        script = sampled("k_spill", {(0, "spill"): 100 + rank}, other={0: 50})
        script += (
            f"UPDATE site_counts SET executed = executed + {rank}, sectors = sectors + {rank};"
        )
        for shape in rows(ZOO, "SELECT shape_no FROM shapes"):
            script += f"""UPDATE shapes
                          SET timed_ns = timed_ns * {chance.randrange(100, 200)} / 100,
                              launches = {chance.randrange(5, 15)}
                          WHERE shape_no = {shape["shape_no"]};"""
        as_rank(with_samples(ZOO, script), f"{rank}.db", 10 + rank)
    tool("merge", "-o", "all.db", *[f"{rank}.db" for rank in range(6)])
    data = data_of("all.db")

    def of_kernel(table, kernel):
        return [row for row in table if row["kernel_id"] == kernel["kernel_id"]]

    each = rows("all.db", "SELECT * FROM kernel_summary JOIN runs USING (run_id)")
    alone = {f"rank {10 + rank}": data_of(f"{rank}.db") for rank in range(6)}
    for kernel in data["kernels"]:
        runs = of_kernel(each, kernel)
        means = [row["mean_ns"] for row in runs]
        assert kernel["slowest"] == f"rank {max(runs, key=lambda row: row['mean_ns'])['rank']}"
        assert kernel["spread_pct"] == pytest.approx(
            100 * (max(means) - min(means)) / kernel["mean_ns"]
        )
        longest = f"rank {max(runs, key=lambda row: row['est_total_ns'])['rank']}"
        assert kernel["shown_run"] == longest
        for table in ("causes", "calls", "lines", "stalls"):
            assert of_kernel(some(data[table]), kernel) == of_kernel(alone[longest][table], kernel)
    assert len(data["kernels"]) == 9
    assert some([row for row in data["kernels"] if row["slowest"] != row["shown_run"]])


def test_a_rank_that_two_jobs_have_names_no_run():
    edited_copy(
        ZOO, "slow.db", "UPDATE shapes SET timed_ns = 2 * timed_ns; UPDATE runs SET uid = 1"
    )
    tool("merge", "-o", "both.db", as_rank(ZOO, "a.db", 0), as_rank("slow.db", "b.db", 0))
    assert {row["slowest"] for row in data_of("both.db")["kernels"]} == {"run 2"}


def test_every_kernel_has_the_advice_that_show_gives():
    tool("inspect", "-qo", "static.db", cubin("zoo.cu"))
    for recording in ("static.db", with_kernels(ZOO, "many.db", 45), DATA / "train.db"):
        data = data_of(recording)
        for kernel in {row["verdict"]: row["kernel_id"] for row in data["kernels"]}.values():
            shown = tool_json("show", recording, kernel)["advice"]
            own = [row["advice"] for row in data["advice"] if row["kernel_id"] == kernel]
            assert some(own) == [row["advice"] for row in shown]
