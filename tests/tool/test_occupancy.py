"""`occupancy` with no GPU, and over several ranks."""

import re

import pytest

from harness import DATA, compiled, cubin, edited_copy, refusal, rows, some, tool, tool_json
from synthetic import as_rank

ZOO = DATA / "zoo.db"
FIGURES = """registers shared_bytes blocks_per_multiprocessor theoretical_occupancy
             occupancy_limiter next_occupancy next_registers next_shared_bytes""".split()


def inspect(code):
    tool("inspect", "-qf", "-o", "static.db", code)
    return "static.db"


def occupancy(*arguments):
    return {row["kernel"]: row for row in tool_json("occupancy", *arguments)}


def figures(row):
    return [row[name] for name in FIGURES]


def text(*arguments):
    return " ".join(tool("occupancy", *arguments).stdout.split())


def test_the_zoo_is_as_an_h100_ran_it():
    calculated = occupancy(inspect(cubin("zoo.cu")), "--block", "256")
    for kernel, recorded in some(occupancy(ZOO)).items():
        row = calculated[kernel]
        assert list(row) == list(recorded) and figures(row) == figures(recorded)
        assert row["can_launch"] == recorded["can_launch"] == 1
        assert row["achieved_occupancy"] is row["launches"] is row["missing_reason"] is None


def test_a_frameworks_kernels_are_as_an_h100_ran_them():
    """These have shared memory, and blocks of two dimensions."""
    train = DATA / "train.db"
    shapes = rows(train, "SELECT *, block_x * block_y * block_z AS threads FROM launch_shapes")
    assert any("shared_memory" in shape["occupancy_limiter"] for shape in shapes)
    for threads in {shape["threads"] for shape in shapes}:
        found = tool_json("occupancy", train, "--block", threads)
        calculated = [(row["kernel_id"], figures(row)) for row in found]
        for shape in shapes:
            assert shape["threads"] != threads or (shape["kernel_id"], figures(shape)) in calculated


@pytest.mark.parametrize(
    "arch, blocks, occupied", [("sm_75", 1, 3 / 32), ("sm_86", 2, 6 / 48), ("sm_90", 5, 15 / 64)]
)
def test_the_launch_bounds_are_the_default_block(arch, blocks, occupied):
    found = occupancy(inspect(cubin("blocks.cu", arch=arch)))
    tiled, unbounded = found["tiled"], found["named_barriers"]
    assert (tiled["block_x"], tiled["shared_bytes"]) == (96, 40000)
    assert figures(tiled)[2:5] == [blocks, pytest.approx(100 * occupied), "shared_memory"]
    assert unbounded["theoretical_occupancy"] is unbounded["can_launch"] is None
    assert "give --block" in unbounded["missing_reason"] and "give --block" in text("static.db")


def test_named_barriers_and_a_required_block():
    static = inspect(cubin("blocks.cu", "-DFIXED_BLOCK"))
    found = occupancy(static, "--block", "64")
    assert figures(found["named_barriers"])[2:6] == [4, 12.5, "barriers", None]
    assert "exactly 128 threads" in found["fixed_block"]["missing_reason"]
    assert occupancy(static)["fixed_block"]["theoretical_occupancy"] == 100
    assert "does not count barriers" not in text(static)
    assert "does not count barriers" in text(ZOO, "--block", "64")


def test_the_next_step_is_one():
    static = inspect(cubin("zoo.cu"))

    def call(shared):
        return occupancy(static, "k_call", "--block", "16x8", "--shared", shared)["k_call"]

    row = call("48k")
    assert (row["block_y"], row["shared_bytes"], row["blocks_per_multiprocessor"]) == (8, 49152, 4)
    assert call(row["next_shared_bytes"])["theoretical_occupancy"] == row["next_occupancy"]
    assert call(row["next_shared_bytes"] + 1)["blocks_per_multiprocessor"] == 4
    assert "MaxDynamicSharedMemorySize" in text(static, "--block", "128", "--shared", "49k")
    assert "MaxDynamicSharedMemorySize" not in text(static, "--block", "128", "--shared", "48k")


@pytest.mark.parametrize(
    "kernel, flags, limiter, words, step",
    [
        ("k_spill", "--block 257", "launch_bounds", "at most 256 threads", (None, None)),
        ("k_clean", "--block 1k", "registers", "more registers than", (64, None)),
        ("k_call", "--shared 232449", "shared_memory", "more shared memory", (None, 232448)),
    ],
)
def test_what_cannot_launch(kernel, flags, limiter, words, step):
    heavy = edited_copy(ZOO, "a.db", "UPDATE kernels SET registers = 65 WHERE name = 'k_clean'")
    row = occupancy(heavy, *flags.split())[kernel]
    assert (row["can_launch"], *figures(row)[2:5]) == (0, 0, 0, limiter)
    assert (row["next_registers"], row["next_shared_bytes"]) == step
    assert words in row["missing_reason"]
    assert f"Cannot launch (0 fit): {row['missing_reason']}" in text(heavy, *flags.split())


def test_a_recording_is_calculated_for_its_device():
    other = edited_copy(ZOO, "other.db", "UPDATE devices SET architecture = 86")
    row = occupancy(other, "--block", "1024")["k_call"]
    assert (row["architecture"], row["theoretical_occupancy"]) == (86, pytest.approx(200 / 3))


def test_what_is_not_known_is_not_calculated():
    future = edited_copy(ZOO, "future.db", "UPDATE devices SET architecture = 990")
    unlinked = inspect(compiled("blocks.cu", "-dc"))
    for path, words in [(future, "sm_990 are not known"), (unlinked, "the device link")]:
        for row in some(occupancy(path, "--block", "64")).values():
            assert row["theoretical_occupancy"] is None and words in row["missing_reason"]
    unbounded = edited_copy(unlinked, "a.db", "UPDATE kernels SET launch_bound_threads = 0")
    assert text(unbounded).endswith("occupancy depends on the launch: give --block THREADS.")


@pytest.mark.parametrize("block", ["0", "1025", "33x32", "1x1x65", "2x2x2x2", "16x", "1.5", ""])
def test_a_block_that_is_none(block):
    assert f"'{block}' is not a block" in refusal("occupancy", ZOO, "--block", block)


def test_ranks_share_a_row():
    ranks = [as_rank(ZOO, f"{rank}.db", rank) for rank in (3, 4, 5)]
    slow = """UPDATE shapes SET timed_ns = 2 * timed_ns;
              UPDATE counter_totals SET achieved_occupancy = 20"""
    ranks[1] = edited_copy(ranks[1], "slow.db", slow)
    tool("merge", "-o", "all.db", *ranks)
    assert re.search(r"k_clean 3 4096 .* 20-47% 50.0% registers rank 4 ", text("all.db", "k_clean"))
    assert text("all.db").count("k_clean") == 1
    assert text("all.db", "k_clean", "--by-run").count("k_clean") == 3
    assert sorted(row["run_id"] for row in tool_json("occupancy", "all.db", "k_clean")) == [1, 2, 3]
