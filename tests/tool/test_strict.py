"""`check --strict`, and what `diff` shows of the same changes."""

import pytest

from harness import DATA, WORKLOADS, compiled, cubin, edited_copy, refusal, tool, tool_json

ZOO = DATA / "zoo.db"
NO_WGMMA = "UPDATE kernels SET serialises_wgmma = 0;"
# What a new build does to a recording: each kernel gets another key.
REBUILT = "".join(
    f"UPDATE {table} SET kernel_key = kernel_key + 1;"
    for table in ("kernels", "functions", "access_sites", "call_sites", "shapes")
)


def inspect(name, code):
    tool("inspect", "-qf", "-o", name, code)
    return name


def builds(kernel, arch="sm_80"):
    return [
        inspect(name, cubin("regressions.cu", f"-DKERNEL={kernel}", *flags, arch=arch))
        for name, flags in [("before.db", []), ("after.db", ["-DWORSE"])]
    ]


def edited_zoos(earlier, later):
    tool("merge", "-fo", "zoo.db", ZOO)
    return (
        edited_copy("zoo.db", "before.db", NO_WGMMA + earlier),
        edited_copy("zoo.db", "after.db", NO_WGMMA + REBUILT + later),
    )


def setting(assignment, kernel="k_call"):
    return f"UPDATE kernels SET {assignment} WHERE name = '{kernel}';"


def strict(before, after, status):
    """The regressions, or without any, what could not be checked."""
    found = tool_json("check", after, "--baseline", before, "--strict", status=status)
    return {row["rule"]: row for row in found if status != 1 or row["status"] == "regression"}


def said(*arguments, status=0):
    return " ".join(tool(*arguments, status=status).stdout.split())


def changes(before, after):
    found = tool_json("diff", before, after)
    return {row["figure"]: (row["before"], row["after"]) for row in found if row["figure"]}


def line_of(text):
    lines = (WORKLOADS / "regressions.cu").read_text().splitlines()
    return f"regressions.cu:{next(no for no, line in enumerate(lines, 1) if text in line)}"


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_100"])
def test_an_array_that_moves_into_a_loop(arch):
    before, after = builds("TALLY", arch)
    assert "Passed" in said("check", after, "--baseline", before)
    found = strict(before, after, 1)
    assert list(found) == ["sites_in_loops"]
    row = found["sites_in_loops"]
    assert (row["bound"], row["cause"], row["line"]) == (0, "array", line_of("bins[i] * bins[i]"))
    assert row["value"] >= 2 and changes(before, after)["sites_in_loops"] == (0, row["value"])


def test_a_callees_sites_are_in_the_loops_around_its_calls():
    def recursion(depth):
        return f"""UPDATE access_sites SET loop_depth = 0; UPDATE call_sites SET loop_depth = 0;
                   UPDATE call_sites SET loop_depth = {depth} WHERE function_no = 0 AND kernel_key =
                       (SELECT kernel_key FROM kernels WHERE name = 'k_recurse');"""

    row = strict(*edited_zoos(recursion(0), recursion(1)), 1)["sites_in_loops"]
    assert (row["kernel"], row["bound"], row["cause"]) == ("k_recurse", 0, "call_save")


def test_registers_that_cross_a_step():
    before, after = builds("MIX")
    assert "Passed" in said("check", after, "--baseline", before)
    found = strict(before, after, 1)
    assert list(found) == ["occupancy_step"]
    changed = changes(before, after)
    row = found["occupancy_step"]
    assert changed["registers"] == (row["bound"], row["value"]) and row["cause"] is None
    assert changed["register_occupancy"] == (100, 6.25 * (64 // -(-row["value"] // 8)))
    assert "if it has blocks of 128" in said("check", after, "-b", before, "--strict", status=1)
    assert strict(after, before, 0) == {}


@pytest.mark.parametrize(
    "earlier, later, more, status",
    [
        (32, 33, "", 1),
        (33, 40, "", 0),
        (56, 64, "", 0),  # A step for blocks of 128 threads, but not for its 256.
        (56, 64, "UPDATE shapes SET block_x = 128;", 1),
        (32, 64, "UPDATE shapes SET dynamic_shared_bytes = 50000;", 0),
        (32, 40, "UPDATE devices SET architecture = 86;", 0),
        (32, 33, "UPDATE devices SET architecture = 990;", 3),
        ("NULL", 32, "", 3),
    ],
)
def test_a_step_is_one_for_the_recorded_launch(earlier, later, more, status):
    pair = edited_zoos(setting(f"registers = {earlier}"), setting(f"registers = {later}") + more)
    assert list(strict(*pair, status)) == ["occupancy_step"] * bool(status)


def test_code_that_did_not_run_has_the_baselines_block_or_its_bound():
    static = edited_copy(inspect("zoo.db", cubin("zoo.cu")), "static.db", NO_WGMMA)
    more = REBUILT + setting("registers = 64", "k_clean")
    after = edited_copy(static, "after.db", more)
    assert strict(ZOO, after, 0) == {} and list(strict(static, after, 1)) == ["occupancy_step"]
    bounded = edited_copy(after, "bounded.db", setting("launch_bound_threads = 256", "k_clean"))
    assert strict(static, bounded, 0) == {}


def test_registers_before_the_link_are_not_final():
    linked = inspect("linked.db", cubin("regressions.cu", "-DKERNEL=MIX", arch="sm_80"))
    code = compiled("regressions.cu", "-dc", "-DKERNEL=MIX", "-DWORSE", arch="sm_80")
    unlinked = inspect("unlinked.db", code)
    assert list(strict(linked, unlinked, 1)) == ["occupancy_step"]
    assert "device link" in strict(unlinked, unlinked, 3)["occupancy_step"]["reason"]


@pytest.mark.parametrize(
    "kernel, burden, figure",
    [
        ("k_array", "a stack of 128 B", "stack_bytes"),
        ("k_recurse", "an unbounded stack", "stack_bounded"),
    ],
)
def test_a_new_kernel_with_a_stack(kernel, burden, figure):
    before, after = edited_zoos(setting("name = 'gone', kernel_id = 'gone'", kernel), "")
    assert "Passed" in said("check", after, "--baseline", before)
    assert strict(before, after, 1)["new_stack"]["kernel"] == kernel
    assert f"is new, and has {burden}" in said("check", after, "-b", before, "--strict", status=1)
    assert f"{kernel}, with {burden}" in said("diff", before, after)
    assert list(changes(before, after)) == [figure]


@pytest.mark.parametrize(
    "earlier, later, status",
    [(0, 1, 1), (1, 1, 0), (1, 0, 0), ("NULL", 0, 0), ("NULL", 1, 3), (0, "NULL", 3)],
)
def test_wgmma_that_becomes_serialised(earlier, later, status):
    pair = edited_zoos(*(setting(f"serialises_wgmma = {value}") for value in (earlier, later)))
    assert list(strict(*pair, status)) == ["serialised_wgmma"] * bool(status)
    is_change = {earlier, later} == {0, 1}
    assert changes(*pair) == ({"serialises_wgmma": (earlier, later)} if is_change else {})
    assert "Passed" in said("check", pair[1], "--baseline", pair[0])


def test_an_assert_that_serialises_wgmma():
    before, after = builds("PRODUCT", "sm_90a")
    assert strict(before, after, 1)["serialised_wgmma"]["line"] == line_of("assert(a != 0)")
    assert changes(before, after)["serialises_wgmma"] == (0, 1)
    assert "Passed" in said("check", after, "--baseline", before)
    assert strict(after, before, 0) == {}


def test_a_build_with_g():
    flags = ["-cubin", "-DKERNEL=MIX"]
    plain = inspect("plain.db", compiled("regressions.cu", *flags))
    debug = inspect("debug.db", compiled("regressions.cu", *flags, "-G"))
    assert changes(plain, debug)["is_debug"] == (0, 1)


@pytest.mark.parametrize("serialises", [0, 1])
def test_a_new_kernel_without_a_stack(serialises):
    gone = setting("name = 'gone', kernel_id = 'gone'")
    pair = edited_zoos(gone, setting(f"serialises_wgmma = {serialises}"))
    assert list(strict(*pair, serialises)) == ["serialised_wgmma"] * serialises
    assert ("k_call, with serialised wgmma" in said("diff", *pair)) == serialises


def test_an_ambiguous_kernel_passes_only_if_no_rule_could_fail():
    def twins(side, registers):
        return f"""DELETE FROM line_tables;
                   UPDATE kernels SET name = 'twin', kernel_id = '{side}' || kernel_id,
                                      registers = {registers}
                   WHERE name IN ('k_call', 'k_empty');"""

    static = inspect("static.db", cubin("zoo.cu"))
    before = edited_copy(static, "before.db", NO_WGMMA + twins("a", 32))
    for registers, status in [(32, 0), (33, 3)]:
        after = edited_copy(static, "after.db", NO_WGMMA + twins("b", registers))
        assert list(strict(before, after, status)) == ["match"] * bool(status)
        assert "Passed" in said("check", after, "--baseline", before)


def test_a_debug_build_shows():
    pair = edited_zoos("UPDATE kernels SET is_debug = 0;", setting("is_debug = 1"))
    assert changes(*pair) == {"is_debug": (0, 1)} and "is_debug no yes" in said("diff", *pair)


def test_setmaxnreg_that_rdc_drops():
    flags = ["-DKERNEL=SPECIALISED", "-gencode=arch=compute_90a,code=sm_90a"]
    before = inspect("before.db", compiled("regressions.cu", "-cubin", *flags, arch=None))
    after = inspect(
        "after.db", compiled("regressions.cu", "-cubin", "-rdc=true", *flags, arch=None)
    )
    (row,) = [
        row for row in tool_json("diff", before, after) if row["figure"] == "registers_set_by"
    ]
    assert row["before"] == "setmaxnreg" != row["after"] and row["change_pct"] is None
    assert f"registers_set_by setmaxnreg {row['after']}" in said("diff", before, after)
    assert "spill_sites" in strict(before, after, 1)


def test_it_needs_a_baseline_and_passes_the_same_code():
    assert "--strict needs --baseline" in refusal("check", ZOO, "--strict", "--max-stack", "0")
    assert strict(ZOO, ZOO, 0) == {}
