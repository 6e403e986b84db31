"""`sweep --method rerun` against the stand-in, with real PTX and a real compiler."""

import fcntl
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (
    DATA,
    TOOL,
    by_kernel,
    compiled,
    cubin,
    edited_copy,
    refusal,
    rows,
    tool,
    tool_json,
    values,
    whole_environment,
)
from on_standin import APP, app, environment, record

SLOW_SPILLS = "kernel k_spill ns=100000 per_access=10000"
ONLY_LIMITS = ["--method", "rerun", "--variants", "limit"]
WORK = [SLOW_SPILLS, "launch k_spill block=256 times=5"]


def fatbin(source="zoo.cu", **options):
    return compiled(source, "-fatbin", "--compress-mode=size", **options)


def call(code, work, flags, loader="load"):
    return ["-f", "-o", "sweep.db", *flags, "--", APP, "device 0", f"{loader} 0 {code}", *work]


def sweep(*flags, work=WORK, code=None, loader="load", **variables):
    table = tool_json(
        "sweep",
        *ONLY_LIMITS,
        *call(code or fatbin(), work, flags, loader),
        env=environment(**variables),
    )
    assert not [name for name in os.listdir() if name.startswith("spillscope-")]
    return {(row["kernel"], row["register_limit"] or row["variant"]): row for row in table}


@pytest.mark.parametrize("source", ["fatbin", "lineinfo cubin", "PTX", "no ptxas"])
def test_each_source_of_ptx_equals_a_rebuild(source):
    code = {"lineinfo cubin": cubin("zoo.cu"), "PTX": compiled("zoo.cu", "-ptx")}.get(source)
    hidden = {"PATH": "/nowhere", "CUDA_HOME": "/nowhere", "LD_LIBRARY_PATH": APP.parent / "driver"}
    table = sweep(
        "--regs",
        "40,64",
        code=code,
        loader="load" if source == "fatbin" else "module",
        **(hidden if source == "no ptxas" else {}),
    )
    tool("inspect", "-q", "-o", "rebuilt.db", cubin("zoo.cu", "-DLIMIT=40"))
    rebuilt, swept = by_kernel("rebuilt.db")["k_spill"], table["k_spill", 40]
    assert (swept["registers"], swept["stack_bytes"]) == (
        rebuilt["registers"],
        rebuilt["stack_bytes"],
    )
    assert (table["k_spill", "control"]["registers"], table["k_spill", "control"]["speedup"]) == (
        32,
        1,
    )
    assert [row["line_to_write"] for row in table.values()] == [None, None, "__maxnreg__(64)"]
    assert values(
        "sweep.db", "SELECT variant, register_limit, local_loads > 0 FROM register_sweep"
    ) == [("control", None, 1), ("limit", 40, 1), ("limit", 64, 0)]


def test_limits_are_each_kernels_steps_and_fit_its_largest_block():
    work = [*WORK, "launch k_clean block=256 times=5; launch k_clean block=1024", "launch k_call"]
    table = sweep("--kernel", "spill|clean", "--smem-spill", work=work)
    assert [limit for kernel, limit in table if kernel == "k_spill"] == [
        "control",
        32,
        40,
        48,
        64,
        80,
        128,
        255,
        "smem_spill",
    ]
    assert [limit for kernel, limit in table if kernel == "k_clean"] == [
        "control",
        32,
        40,
        48,
        64,
        "smem_spill",
    ]
    assert len(table) == 15 and table["k_spill", 32]["reason"] == "it did not change the code"
    assert [key for key, row in table.items() if row["is_winner"]] == [("k_spill", 64)]
    assert rows("sweep.db", "SELECT 1 FROM local_traffic WHERE cause = 'spill_shared'")
    assert [row["launches"] for row in tool_json("report", "sweep.db", "k_spill")] == [5]

    table = sweep("--regs", "128", work=work)
    assert (
        "1024 threads allows 64" in table["k_clean", 128]["reason"]
        and table["k_spill", 128]["is_winner"]
    )


def ptx_with(directive):
    """The zoo, with this in place of the launch bounds of k_spill."""
    text, count = re.subn(
        r"(\.entry k_spill\([^)]*\))[^{]*",
        rf"\1 {directive} ",
        compiled("zoo.cu", "-ptx").read_text(),
    )
    assert count == 1
    Path("zoo.ptx").write_text(text)
    return "zoo.ptx"


@pytest.mark.parametrize(
    "directive, launches",
    [
        # The second shape is past the cap, so its block is not recorded.
        (".maxntid 288", "launch k_spill block=32 times=5; launch k_spill block=288"),
        (".reqntid 32, 9", "launch k_spill block=288 times=5; launch k_spill block=288 grid=9"),
        (".reqntid 32, 3, 3", "launch k_spill block=1 times=5"),
    ],
)
def test_no_limit_is_above_what_the_kernels_own_block_allows(directive, launches):
    how = {"work": [SLOW_SPILLS, launches], "code": ptx_with(directive), "loader": "module"}
    table = sweep("--max-shapes", "1", "--regs", "168,169,224", **how)
    assert table["k_spill", 168]["mean_ns"]
    for limit in (169, 224):
        assert table["k_spill", limit]["mean_ns"] is None
        assert "288 threads allows 168 registers" in table["k_spill", limit]["reason"]
    assert list(sweep("--max-shapes", "1", **how))[-1] == ("k_spill", 168)


def test_what_cannot_be_swept_costs_the_others_nothing():
    work = [
        "launch k_budget block=384 times=3; launch k_shared_frame times=3",
        f"load 1 {compiled('twin.cu', '-cubin')}",
        "launch k_clean from=1",
    ]
    table = sweep("--regs", "96", work=work, code=cubin("tricky.cu", arch="sm_90a"))
    assert (
        "setmaxnreg" in table["k_budget", 96]["reason"]
        and "no PTX" in table["k_clean", 96]["reason"]
    )
    assert table["k_shared_frame", 96]["registers"] > 32
    assert values(
        "sweep.db", "SELECT DISTINCT registers FROM kernel_summary WHERE kernel = 'k_budget'"
    ) == [(168,)]


@pytest.mark.parametrize(
    "change, flag",
    [
        ("exit 3", "exit status changed to 3"),
        ("raise 9", "killed by signal 9"),
        ("sleep 60000", "passed its deadline"),
        ("launch k_spill grid=9", "other kernels or shapes"),
        ("launch k_call", "other kernels or shapes"),
    ],
)
def test_a_run_that_behaves_otherwise_is_flagged_and_cannot_win(change, flag):
    table = sweep(
        "--regs", "64,40", "--timeout", "3", work=[*WORK, f"if k_spill registers=62 {change}"]
    )
    assert flag in table["k_spill", 64]["reason"]
    assert [key for key, row in table.items() if row["is_winner"]] == [("k_spill", 40)]


def verdicts(path):
    text = " ".join(tool("report", path, "k_spill").stdout.split())
    return re.findall(r"k_spill: as shipped, .*? - (?:No winner|[\d.]+ times).*?\.(?= |$)", text)


@pytest.mark.parametrize(
    "limits, verdict",
    [
        ("64", "No winner: no variant has a sound run to compare; the remarks say why."),
        ("24,64", "No winner among the sound runs: none is faster by more than the noise of"),
    ],
)
def test_a_flagged_run_is_not_called_noise(limits, verdict):
    sweep("--regs", limits, work=[*WORK, "if k_spill registers=62 exit 3"])
    (printed,) = verdicts("sweep.db")
    assert verdict in printed and "nothing is faster" not in printed


def test_a_difference_within_the_noise_has_no_winner():
    table = sweep("--regs", "64", work=["kernel k_spill ns=100000 per_access=10", WORK[1]])
    assert table["k_spill", 64]["speedup"] > 1.02 and not table["k_spill", 64]["is_winner"]
    assert "nothing is faster by more than the noise" in verdicts("sweep.db")[0]


def test_a_lucky_control_widens_the_noise():
    controls = "run_id IN (SELECT run_id FROM runs WHERE variant = 'control')"
    edited_copy(
        DATA / "sweep.db", "noisy.db", f"UPDATE shapes SET timed_ns = timed_ns * 2 WHERE {controls}"
    )
    assert "times as fast" in tool("report", DATA / "sweep.db").stdout
    assert "times as fast" not in tool("report", "noisy.db").stdout


def sweep_on_page(path):
    tool("html", "-f", "-o", "page.html", path)
    text = Path("page.html").read_text()
    return json.JSONDecoder().raw_decode(text, text.index("[", text.index('"sweep":')))[0]


def assert_merging_keeps_the_verdict(swept, plain):
    assert "times as fast" in verdicts(swept)[0] and sweep_on_page(swept)
    for order in ([swept, plain], [plain, swept]):
        tool("merge", "-f", "-o", "merged.db", *order)
        assert verdicts("merged.db") == verdicts(swept)
        assert sweep_on_page("merged.db") == sweep_on_page(swept)


def test_a_plain_run_has_no_part_in_the_verdict():
    sweep("--regs", "64", code=cubin("zoo.cu"))
    record("kernel k_spill ns=1000", "launch k_spill block=256 times=50")
    assert_merging_keeps_the_verdict("sweep.db", "run.db")


def test_nor_in_that_of_a_sweep_by_the_first_release():
    script = """DELETE FROM sweep_variants; DELETE FROM runs WHERE variant IS NOT NULL;
        UPDATE runs SET uid = 'plain'; UPDATE shapes SET timed_ns = timed_ns / 100"""
    assert_merging_keeps_the_verdict(
        DATA / "sweep.db", edited_copy(DATA / "sweep.db", "plain.db", script)
    )


def test_each_process_as_shipped_counts_also_after_a_merge():
    def process(ns):
        work = [f"kernel k_spill ns={ns} per_access=10000", WORK[1]]
        return shlex.join(map(str, app(*work)))

    script = f"{process(100000)}; {process(900000)}"
    table = tool_json(
        "sweep",
        "-o",
        "sweep.db",
        *ONLY_LIMITS,
        "--regs",
        "64",
        "sh",
        "-c",
        script,
        env=environment(),
    )
    assert [row["speedup"] for row in table if row["variant"] == "control"] == [1]
    record("kernel k_spill ns=1000", "launch k_spill block=256 times=50")
    assert_merging_keeps_the_verdict("sweep.db", "run.db")
    # The first release did not name a run's sweep.
    edited_copy("sweep.db", "old.db", "DELETE FROM run_settings WHERE name = 'sweep'")
    assert verdicts("old.db") == verdicts("sweep.db")
    assert_merging_keeps_the_verdict("old.db", "run.db")


def test_merged_sweeps_keep_their_own_verdicts():
    sweep("--regs", "40", work=["kernel k_spill ns=1000", WORK[1]])
    os.rename("sweep.db", "quick.db")
    sweep("--regs", "64")
    tool("merge", "-o", "merged.db", "quick.db", "sweep.db")
    assert "No winner" in verdicts("quick.db")[0] and "at 64" in verdicts("sweep.db")[0]
    assert verdicts("merged.db") == verdicts("sweep.db") + verdicts("quick.db")


def test_a_sweep_stores_a_code_beside_each_reason():
    sweep("--regs", "32,64")
    sql = "SELECT DISTINCT reason, reason_code FROM sweep_variants ORDER BY 1"
    assert [tuple(row.values()) for row in tool_json("query", "sweep.db", sql)] == [
        (None, None),
        ("it did not change the code", "same_code"),
    ]


def test_a_reason_counts_by_its_code_and_not_by_its_words():
    tool("merge", "-o", "new.db", DATA / "sweep.db")
    unchanged = "SELECT * FROM sweep_variants WHERE reason_code = 'same_code'"
    assert len(tool_json("query", "new.db", unchanged)) == 26

    def judged(path):
        keys = ("noise_ns", "is_winner")
        return [[row[key] for key in keys] for row in sweep_on_page(path)]

    script = "UPDATE sweep_variants SET {} WHERE reason_code = 'same_code'"
    reworded = edited_copy("new.db", "reworded.db", script.format("reason = 'other words'"))
    recoded = edited_copy("new.db", "recoded.db", script.format("reason_code = 'failed'"))
    assert judged(DATA / "sweep.db") == judged(reworded) != judged(recoded)


def test_the_noise_that_is_printed_includes_the_spread_of_launches():
    edited_copy(DATA / "sweep.db", "spread.db", "UPDATE shapes SET timed_ns_squared = 1e17")
    (verdict,) = verdicts("spread.db")
    assert float(re.search(r"noise of ([\d.]+) ms", verdict)[1]) > 8.68


def test_through_the_users_build():
    shutil.copy(cubin("zoo.cu"), "code")
    shutil.copy(cubin("zoo.cu", "-DLIMIT=40"), "at 40")
    shutil.copy(cubin("zoo.cu"), "at 24")
    table = sweep("--regs", "24,40,64", "--build", "echo building; cp 'at {}' code", code="code")
    assert (table["k_spill", 40]["registers"], table["k_spill", 40]["is_winner"]) == (40, 1)
    assert (
        "did not apply" in table["k_spill", 24]["reason"]
        and table["k_spill", 64]["reason"] == "the build failed"
    )


def test_ctrl_c_keeps_the_finished_runs():
    work = [*WORK, "if k_spill registers=62 say ready", "if k_spill registers=62 sleep 60000"]
    command = [TOOL, "sweep", *ONLY_LIMITS, *call(fatbin(), work, ["--regs", "40,64,128"])]
    variables = whole_environment(environment())
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as sweeper:
        sweeper.stdout.readline()
        sweeper.send_signal(signal.SIGINT)
        printed, progress = sweeper.communicate(timeout=30)
    assert (sweeper.returncode, os.listdir()) == (-signal.SIGINT, ["sweep.db"])
    assert "winner" in printed and "run 4 of 5: at most 64 registers" in progress
    assert values("sweep.db", "SELECT register_limit FROM register_sweep") == [(None,), (40,)]


def interrupt_merge(verb, *flags, of_run):
    """The kernel sends SIGINT as the tool first reads what run number `of_run` has written."""
    work = [*WORK, "system echo $SPILLSCOPE_OUTPUT && read answer"]
    with subprocess.Popen(
        [TOOL, verb, *call(fatbin(), work, flags)],
        env=whole_environment(environment()),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        for run in range(1, of_run + 1):
            parts = Path(process.stdout.readline()).parent
            if run == of_run:
                folder = os.open(parts, os.O_RDONLY)
                fcntl.fcntl(folder, fcntl.F_SETSIG, signal.SIGINT)
                fcntl.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_ACCESS)
                fcntl.fcntl(folder, fcntl.F_SETOWN, process.pid)
            print(file=process.stdin, flush=True)
        process.communicate(timeout=60)
    os.close(folder)
    assert (process.returncode, os.listdir()) == (-signal.SIGINT, ["sweep.db"])
    return values("sweep.db", "SELECT variant FROM run_info")


@pytest.mark.parametrize("run", [1, 3])
def test_ctrl_c_during_a_merge_keeps_that_run(run):
    kept = interrupt_merge("sweep", *ONLY_LIMITS, "--regs", "40,64", of_run=run)
    assert kept == [(None,), ("control",), ("limit",)][:run]


def test_ctrl_c_during_the_merge_of_record_keeps_the_recording():
    assert interrupt_merge("record", of_run=1) == [(None,)]


def test_nothing_to_sweep():
    assert "launched no kernel" in refusal("sweep", "-o", "sweep.db", "true")
    assert "no kernel matches" in refusal(
        "sweep", *call(fatbin(), WORK, ["--kernel", "nope"]), env=environment()
    )
