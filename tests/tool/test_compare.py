"""`diff` and `check`."""

import itertools
from pathlib import Path

import pytest

from harness import (
    DATA,
    WORKLOADS,
    by_kernel,
    compiled,
    cubin,
    edited_copy,
    nvcc,
    refusal,
    some,
    tool,
    tool_json,
    values,
    warnings,
)

ZOO = DATA / "zoo.db"
OF_ARRAY = """WHERE shape_no IN (SELECT shape_no FROM shapes JOIN kernels USING (kernel_key)
                                 WHERE name = 'k_array')"""


def inspect(name, code):
    tool("inspect", "-q", "-o", name, code)
    return name


def findings(*arguments, status):
    return {
        (row["kernel"], row["rule"]): row for row in tool_json("check", *arguments, status=status)
    }


def statuses(*arguments):
    return sorted(
        row["status"]
        for row in tool_json("diff", *arguments)
        if row["figure"] in (None, "stack_bytes")
    )


def test_what_lto_does_to_calls():
    changes = tool_json("diff", DATA / "rdc.db", DATA / "rdc_lto.db")
    far = {
        row["figure"]: (row["before"], row["after"]) for row in changes if row["kernel"] == "k_far"
    }
    assert (far["calls"], far["call_save_accesses"]) == ((2097152, 1048576), (4194304, 0))
    assert statuses(ZOO, ZOO) == ["unchanged"] * 9


def test_added_removed_and_a_new_compiler():
    edited_copy(
        ZOO,
        "new.db",
        """UPDATE kernels SET compiler_version = 131 WHERE name = 'k_call';
           UPDATE kernels SET name = 'k_new', kernel_id = 'new' WHERE name = 'k_trig'""",
    )
    text = " ".join(tool("diff", ZOO, "new.db").stdout.split())
    assert (
        "k_call compiler_version 13.0 13.1" in text
        and "added: new k_new" in text
        and "removed: " in text
    )
    assert statuses(ZOO, "new.db", "--match", "k_trig=new") == ["unchanged"] * 8
    assert "'nope' is no kernel in the later" in refusal(
        "diff", ZOO, "new.db", "--match", "k_trig=nope"
    )


def test_lambdas_match_by_line_and_not_by_number():
    before = inspect("before.db", cubin("lambdas.cu", "--extended-lambda"))
    after = inspect("after.db", cubin("lambdas.cu", "--extended-lambda", "-DINSERTED"))
    assert statuses(before, after) == ["added", "unchanged", "unchanged", "unchanged"]
    assert len(findings(after, "--baseline", before, status=0)) == 0


def test_lambdas_without_lines_stay_ambiguous():
    before = inspect("before.db", compiled("lambdas.cu", "-cubin", "--extended-lambda"))
    after = inspect("after.db", compiled("lambdas.cu", "-cubin", "--extended-lambda", "-DINSERTED"))
    assert statuses(before, after) == ["ambiguous"] * 5 + ["unchanged"]
    assert "--match" in tool("check", after, "--baseline", before, status=3).stdout


def test_the_folder_of_an_rdc_build_does_not_count():
    for folder in ("one", "two"):
        Path(folder).mkdir()
        Path(folder, "code.cu").write_bytes((WORKLOADS / "lambdas.cu").read_bytes())
        nvcc(
            "-arch=sm_90",
            "-cubin",
            "-lineinfo",
            "-rdc=true",
            "--extended-lambda",
            f"{folder}/code.cu",
            "-o",
            f"{folder}/code",
        )
        inspect(f"{folder}.db", f"{folder}/code")
    symbols = [
        {row["mangled_name"] for row in by_kernel(f"{folder}.db").values()}
        for folder in ("one", "two")
    ]
    assert symbols[0] != symbols[1] and statuses("one.db", "two.db") == ["unchanged"] * 3


def test_static_regressions_name_the_cause_and_the_line():
    shipped, tight = (
        inspect("a.db", cubin("zoo.cu")),
        inspect("b.db", cubin("zoo.cu", "-DLIMIT=40")),
    )
    found = findings(tight, "--baseline", shipped, status=1)
    assert set(found) == {
        (kernel, rule)
        for kernel in ("k_clean", "k_indirect")
        for rule in ("spill_sites", "stack_bytes")
    }
    assert {(row["cause"], row["line"].split(":")[0]) for row in found.values()} == {
        ("spill", "common.cuh")
    }
    failed = tool("check", tight, "--baseline", shipped, status=1)
    assert "Failed: 2 kernels regressed, 0 could" in failed.stdout and failed.stderr == ""
    assert "Passed" in tool("check", shipped, "--baseline", shipped).stdout
    assert "Passed" in tool("check", shipped, "--baseline", ZOO).stdout

    Path("allowed é").write_bytes("\ufeff# Known.\r\n  k_clean \r\n\r\nk_ind*".encode())
    assert findings(tight, "--baseline", shipped, "--allow-list", "allowed é", status=0) == {}
    assert len(findings(tight, "--baseline", shipped, "--allow", "k_clean", status=1)) == 2
    Path("wide").write_text("k_clean", encoding="utf-16")
    assert "save it as UTF-8" in refusal(
        "check", tight, "--baseline", shipped, "--allow-list", "wide"
    )


def test_comments_and_entries_that_match_nothing():
    lambda_name = "each<{lambda(int)#2}>"
    named = edited_copy(
        ZOO, "named.db", f"UPDATE kernels SET name = '{lambda_name}' WHERE name = 'k_param'"
    )
    lines = ["k_spill # Known.", "", "  # k_array", f"{lambda_name}\t#", "k_gone #1", "k_rec*"]
    Path("list").write_bytes("\r\n".join(lines).encode())
    done = tool("check", named, "--max-stack", "128", "--allow-list", "list", "--allow", "no*")
    assert warnings(done) == [
        "spillscope: list:5: 'k_gone' matches no kernel",
        "spillscope: --allow: 'no*' matches no kernel",
    ]
    assert ("k_array", "max_stack") in findings(
        named, "--max-stack", "127", "--allow-list", "list", status=1
    )


def test_short_ids_are_those_of_show():
    spills = ["--max-spills", "0", "--allow"]
    assert "k_spill" in tool("show", ZOO, "tevs").stdout
    assert tool("check", ZOO, *spills, "tevs").stderr == ""
    assert "matches no kernel" in tool("check", ZOO, *spills, "tev", status=1).stderr
    renamed = "UPDATE kernels SET name = 'k_new', kernel_id = 'abcdefgh' WHERE name = 'k_spill'"
    new = edited_copy(ZOO, "new.db", renamed)
    assert statuses(ZOO, new, "--match", "tevs=abcde") == ["unchanged"] * 9

    # A name comes first, and a start that is shared stands for no id.
    name = edited_copy(ZOO, "name.db", "UPDATE kernels SET name = 'tevs' WHERE name = 'k_call'")
    assert tool("check", name, *spills, "tevs", status=1).stderr == ""
    script = "UPDATE kernels SET kernel_id = 'tevs0000' WHERE name = 'k_call'"
    shared = edited_copy(ZOO, "shared.db", script)
    assert "starts the ids of 2 kernels" in tool("check", shared, *spills, "tevs", status=1).stderr
    assert "'tevs' is several kernels" in refusal("diff", ZOO, shared, "--match", "tevs=tevs")


def test_an_empty_name_names_no_kernel():
    name = "(anonymous namespace)::k_spill"
    hidden = edited_copy(
        ZOO, "hidden.db", f"UPDATE kernels SET name = '{name}(int)' WHERE name = 'k_spill'"
    )
    assert list(findings(hidden, "--max-spills", "0", "--allow", "", status=1)) == [
        (f"{name}(int)", "max_spills")
    ]
    assert findings(hidden, "--max-spills", "0", "--allow", name, status=0) == {}
    assert "'' is no kernel" in refusal("diff", ZOO, hidden, "--match", "k_spill=")


def test_a_new_kernel_regresses_only_if_it_spills():
    assert list(findings(ZOO, "--baseline", DATA / "rdc.db", status=1)) == [
        ("k_spill", "new_spills")
    ]


@pytest.mark.parametrize("factor, status", [(1.04, 0), (1.06, 1)])
def test_traffic_may_grow_by_five_percent(factor, status):
    grown = edited_copy(
        ZOO,
        "grown.db",
        f"""UPDATE sass_totals SET local_loads = local_loads * {factor},
                                             local_stores = local_stores * {factor} {OF_ARRAY}""",
    )
    assert (
        list(findings(grown, "--baseline", ZOO, status=status))
        == [("k_array", "local_traffic")] * status
    )


@pytest.mark.parametrize(
    "flags, kernels",
    [
        (["--max-spills", "403243007"], ["k_spill"]),
        (["--max-spills", "403243008"], []),
        (["--max-stack", "128", "--allow", "k_recurse"], ["k_param", "k_spill"]),
        (["--max-registers", "32"], ["k_clean", "k_indirect"]),
        (["--min-occupancy", "50"], ["k_clean", "k_indirect"]),
        (["--max-time-us", "5000"], ["k_spill"]),
        (["--max-spills", "403.2M"], ["k_spill"]),
        (["--max-spills", "0.41G"], []),
        (["--max-stack", "0.28k", "--allow", "k_recurse"], ["k_spill"]),
        (["--max-stack", "0.282k", "--allow", "k_recurse"], []),
        (["--min-occupancy", "45.9%"], ["k_indirect"]),
        (["--max-time-us", "5ms"], ["k_spill"]),
    ],
)
def test_limits(flags, kernels):
    assert [kernel for kernel, _ in findings(ZOO, *flags, status=int(bool(kernels)))] == kernels


def test_a_percentage_is_never_a_fraction():
    assert "did you mean 50%?" in tool("check", ZOO, "--min-occupancy", "0.5").stderr
    assert tool("check", ZOO, "--min-occupancy", "0.5%").stderr == ""
    assert "--max-stack: '5%' is not a number such as 512" in refusal(
        "check", ZOO, "--max-stack", "5%"
    )


def test_a_slowdown():
    slow = edited_copy(ZOO, "slow.db", f"UPDATE shapes SET timed_ns = timed_ns * 1.2 {OF_ARRAY}")
    assert findings(slow, "--baseline", ZOO, "--max-slowdown", "25", status=0) == {}
    assert findings(slow, "--baseline", ZOO, "--max-slowdown", "20.5%", status=0) == {}
    assert list(findings(slow, "--baseline", ZOO, "--max-slowdown", "15", status=1)) == [
        ("k_array", "max_slowdown")
    ]


def test_a_missing_figure_is_never_a_pass():
    static = inspect("static.db", cubin("zoo.cu"))
    assert list(findings(static, "--max-spills", "9", status=3)) == [("k_spill", "max_spills")]
    assert len(findings(static, "--min-occupancy", "1", status=3)) == 10
    assert list(findings(static, "--max-stack", "999", status=3)) == [("k_recurse", "max_stack")]
    blind = edited_copy(
        ZOO,
        "blind.db",
        f"DELETE FROM sass_totals {OF_ARRAY}; DELETE FROM counter_totals {OF_ARRAY}",
    )
    for pair in [(blind, "--baseline", ZOO), (ZOO, "--baseline", blind)]:
        assert list(findings(*pair, status=3)) == [("k_array", "local_traffic")]
    for script in ("UPDATE runs SET complete = 0", "DELETE FROM shapes"):
        assert list(findings(edited_copy(ZOO, "part.db", script), "--baseline", ZOO, status=3)) == [
            (None, "recording")
        ]


def test_other_architectures_get_a_warning():
    older = inspect("old.db", cubin("twin.cu", arch="sm_80"))
    newer = inspect("new.db", cubin("twin.cu"))
    warning = "old.db is for sm_80 and new.db for sm_90"
    assert warning in tool("diff", older, newer).stderr
    assert warning in tool("check", newer, "--baseline", older).stderr
    assert tool("check", newer, "--max-registers", "255").stderr == ""


def test_no_pair_with_the_baseline_is_no_pass():
    (row,) = tool_json("check", DATA / "rdc.db", "--baseline", ZOO, status=3)
    assert row["reason"] == "no kernel was paired with the baseline"
    empty = edited_copy(ZOO, "empty.db", "DELETE FROM shapes")
    assert "no kernel was paired" in tool("check", DATA / "rdc.db", "-b", empty, status=3).stdout
    assert (
        findings(DATA / "rdc.db", "--baseline", DATA / "rdc_lto.db", "--allow", "*", status=0) == {}
    )


# Each turns a recording into what another choice of collectors would have made of the same run.
WITHOUT = {
    "nothing": "",
    "sass": """DELETE FROM sass_totals; DELETE FROM site_counts; DELETE FROM function_counts;
               DELETE FROM access_sites WHERE space = 'generic';""",
    "counters": "DELETE FROM counter_totals;",
}
WITHOUT["both"] = WITHOUT["sass"] + WITHOUT["counters"]
PAIRS = DATA / "pairs.db"  # It has generic accesses and printf, on which the collectors disagree.


@pytest.mark.parametrize("earlier, later", list(itertools.permutations(WITHOUT, 2)))
def test_a_change_of_collector_is_no_change_of_code(earlier, later):
    before = edited_copy(PAIRS, "before.db", WITHOUT[earlier])
    after = edited_copy(PAIRS, "after.db", WITHOUT[later])
    assert {row["status"] for row in tool_json("diff", before, after)} == {"unchanged"}
    is_apart = {earlier, later} == {"sass", "counters"}
    found = findings(after, "-b", before, status=3 if is_apart or "both" in (earlier, later) else 0)
    if is_apart:
        assert {"printf_often_fault", "printf_once_fault"} <= {kernel for kernel, _ in found}
        assert all("printf and malloc" in row["reason"] for row in found.values())
        assert "counted by different collectors" in tool("diff", before, after).stderr


@pytest.mark.parametrize(
    "earlier, figure", [("nothing", "local_accesses"), ("counters", "local_sectors")]
)
def test_growth_shows_through_a_change_of_collector(earlier, figure):
    before = edited_copy(ZOO, "before.db", WITHOUT[earlier])
    growth = f"""UPDATE counter_totals SET local_loads = 2 * local_loads,
                                           local_load_sectors = 2 * local_load_sectors {OF_ARRAY}"""
    after = edited_copy(ZOO, "after.db", WITHOUT["sass"] + growth)
    changes = [row for row in tool_json("diff", before, after) if row["figure"]]
    assert [(row["kernel"], row["figure"]) for row in changes] == [("k_array", figure)]
    assert findings(after, "-b", before, status=1)["k_array", "local_traffic"]["cause"] == "array"


@pytest.mark.parametrize("other", ["nothing", "sass", "both"])
def test_the_accesses_of_each_cause_are_those_of_local_traffic(other):
    """Renaming the causes makes diff list them all. The second rank has other counts."""
    doubled = """UPDATE site_counts SET executed = 2 * executed, sectors = 2 * sectors;
                 UPDATE sass_totals SET local_loads = 2 * local_loads,
                     local_stores = 2 * local_stores, local_load_sectors = 2 * local_load_sectors,
                     local_store_sectors = 2 * local_store_sectors;"""
    rank = "UPDATE runs SET uid = uid || 'b';"
    second = edited_copy(PAIRS, "second.db", rank + doubled + WITHOUT[other])
    tool("merge", "-o", "before.db", PAIRS, second)
    after = edited_copy("before.db", "after.db", "UPDATE access_sites SET cause = cause || '2'")
    expected = values(
        "before.db",
        """SELECT kernel_id, cause || '_accesses', avg(accesses)
           FROM (SELECT kernel_id, cause, sum(loads + stores) AS accesses FROM local_traffic
                 WHERE cause <> 'unknown' GROUP BY run_id, kernel_id, cause)
           GROUP BY 1, 2 HAVING avg(accesses) > 0""",
    )
    found = tool_json("diff", "before.db", after)
    listed = {(row["before_id"], row["figure"]): row["before"] for row in found}
    for kernel_id, figure, accesses in some(expected):
        assert listed[kernel_id, figure] == pytest.approx(accesses)


def test_a_time_under_a_collector_is_not_set_against_an_undisturbed_one():
    measured = edited_copy(
        ZOO,
        "measured.db",
        f"""UPDATE shapes SET marked_ns = 2 * timed_ns, marked_launches = timed_launches,
                              timed_launches = 0, timed_ns = 0 {OF_ARRAY}""",
    )
    assert {row["status"] for row in tool_json("diff", ZOO, measured)} == {"unchanged"}
    assert "undisturbed in only one" in tool("diff", ZOO, measured).stderr
    for pair in [(measured, "-b", ZOO), (ZOO, "-b", measured)]:
        assert list(findings(*pair, "--max-slowdown", "10", status=3)) == [
            ("k_array", "max_slowdown")
        ]
    assert findings(measured, "-b", ZOO, "--max-slowdown", "150", status=0) == {}
