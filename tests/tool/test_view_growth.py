"""The views' work grows in step with the ranks and the kernels. It is counted in SQLite's steps."""

import contextlib
import sqlite3

import pytest

from harness import DATA
from synthetic import ALL_SAMPLED, with_kernels, with_ranks, with_samples

VIEWS = """kernel_summary launch_shapes local_traffic call_costs function_costs stall_costs
           access_costs call_site_costs""".split()


def steps(path, sql):
    counted = []
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("SELECT * FROM runs")
        database.set_progress_handler(lambda: counted.append(1), 20)
        assert database.execute(sql).fetchall()
    return len(counted)


@pytest.mark.parametrize("repeat, count", [(with_ranks, 4), (with_kernels, 36)])
def test_ten_times_the_input_is_ten_times_the_work(repeat, count):
    zoo = with_samples(DATA / "zoo.db", ALL_SAMPLED)
    small, large = (repeat(zoo, f"{each}.db", each) for each in (count, 10 * count))
    queries = [f"SELECT * FROM {view}" for view in VIEWS]
    ratios = {sql: steps(large, sql) / steps(small, sql) for sql in queries}
    assert {sql: ratio for sql, ratio in ratios.items() if ratio > 10.5} == {}


@pytest.mark.parametrize("view", ["function_costs", "access_costs"])
def test_one_rank_costs_a_small_part_of_all(view):
    path = with_ranks(with_samples(DATA / "zoo.db", ""), "ranks.db", 20)
    every = f"SELECT * FROM {view}"
    assert 5 * steps(path, every + " WHERE run_id = 7") < steps(path, every)
