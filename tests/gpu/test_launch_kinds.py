"""Green contexts, required sizes, dependent launches and the attributes of graph nodes."""

import pytest

from harness import by_kernel, program, values, warnings
from on_gpu import needs_gpu, record

pytestmark = needs_gpu


def launch(case, **options):
    return record(program("launch_kinds"), case, **options)


def test_a_kernel_has_one_row_in_a_green_context_and_its_primary_one():
    assert warnings(launch("green")) == []
    sql = """SELECT kernel, launches, timed_launches, counts_source, missing_reason
             FROM kernel_summary ORDER BY 1"""
    expected = [("k_both", 15, 13, "sass", None), ("k_ordinary", 5, 3, "sass", None)]
    assert values("run.db", sql) == expected


def test_a_block_of_one_thread_stands_for_the_required_size():
    launch("required_sizes")
    sql = """SELECT kernel, grid_x, block_x, timed_launches, counter_loads, sass_loads
             FROM launch_shapes ORDER BY 1"""
    expected = [("k_clustered", 6, 128, 3, 24, 24), ("k_required", 3, 128, 3, 12, 12)]
    assert values("run.db", sql) == expected


@pytest.mark.parametrize("case", ["dependent", "dependent_in_graph"])
def test_the_wait_of_a_dependent_launch_is_not_its_time(case):
    launch(case)
    consumer, producer = (by_kernel("run.db")[name] for name in ("k_consumer", "k_producer"))
    assert consumer["timed_launches"] > 40
    assert consumer["mean_ns"] < 10_000 and producer["mean_ns"] > 200_000


def test_a_split_node_keeps_its_attributes():
    assert "cluster of 4" in launch("cluster_in_graph", flags=["--graphs", "split"]).stdout
    assert by_kernel("run.db")["k_cluster_size"]["achieved_occupancy"] > 0
