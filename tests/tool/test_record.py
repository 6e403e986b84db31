"""`record` runs the program as if it were not there."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import TOOL, by_kernel, refusal, run, tool, tool_json, value, values, whole_environment
from on_standin import APP, NSIGHT_COMPUTE, app, environment, record


def test_prints_the_report_after_the_programs_output():
    done = tool(
        "record",
        "-o",
        "my é 100%%.db",
        *app("launch k_spill times=5", "say mine"),
        env=environment(),
    )
    assert (
        done.stdout.startswith("mine\n") and "k_spill" in done.stdout and "\033" not in done.stdout
    )
    assert os.listdir() == ["my é 100%.db"]


def test_passes_on_arguments_input_and_status():
    script = 'read line; echo "$line $1 $2"; exit 7'
    done = tool(
        "record", "-qo", "run.db", "sh", "-c", script, "sh", "--help", "a b", input="in\n", status=7
    )
    assert done.stdout == "in --help a b\n"
    assert "no process used CUDA" in tool("report", "run.db").stdout
    assert tool_json("report", "run.db") == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_passes_on_a_signal_and_keeps_the_recording(number):
    command = [
        TOOL,
        "record",
        "-qo",
        "run.db",
        *app("launch k_spill", "sleep 1300", "say ready", "sleep 60000"),
    ]
    variables = whole_environment(environment())
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.send_signal(number)
        assert recorder.wait(30) == -number
    assert (by_kernel("run.db")["k_spill"]["launches"], os.listdir()) == (1, ["run.db"])
    assert "incomplete" in tool("report", "run.db").stdout


def test_an_existing_file_needs_force():
    Path("run.db").write_text("mine")
    assert "run.db exists; --force" in refusal("record", "-o", "run.db", "touch", "ran")
    assert "cannot start nothing: No such file" in refusal("record", "-fo", "run.db", "nothing")
    assert (os.listdir(), Path("run.db").read_text()) == (["run.db"], "mine")
    record("launch k_call")
    assert list(by_kernel("run.db")) == ["k_call"]


@pytest.mark.parametrize(
    "flags, variables, words",
    [
        (["-o", "no/run.db"], {}, "cannot write no/run.db"),
        (["-fo", "/dev/null"], {}, "not a regular file"),
        (["-o", "%z.db"], {}, "--output: '%z.db'"),
        (["--kernel", "("], {}, "--kernel: '(' is not a regular expression"),
        (["--skip", "-1"], {}, "--skip: '-1' is not a whole number"),
        (["--overhead", "0"], {}, "--overhead: '0' is not a percentage"),
        ([], {"SPILLSCOPE_SASS": "yes"}, "SPILLSCOPE_SASS: 'yes'"),
        ([], {"CUDA_INJECTION64_PATH": "/other.so"}, "/other.so"),
        ([], NSIGHT_COMPUTE, "Nsight Compute is attached"),
    ],
)
def test_a_mistake_is_refused_before_the_run(flags, variables, words):
    assert words in refusal("record", *flags, "touch", "ran", env=variables)
    assert os.listdir() == []


def test_says_where_the_library_should_be():
    os.mkdir("bin")
    shutil.copy(TOOL, "bin")
    assert "lib/libspillscope.so" in run("bin/spillscope", "record", "true", status=2).stderr


def test_ranks_are_kept_apart_and_reported_together():
    words = " ".join(f"'{word}'" for word in app()[1:])
    rank = (
        f'RANK=$r {APP} {words} "kernel k_spill ns=$((10000 * (r + 1)))" "launch k_spill times=5"'
    )
    tool(
        "record",
        "-qo",
        "run.db",
        "sh",
        "-c",
        f"for r in 2 0 1; do {rank} & done; wait",
        env=environment(),
    )
    assert values("run.db", "SELECT run_id, rank FROM run_info") == [(1, 0), (2, 1), (3, 2)]
    (row,) = tool_json("report", "run.db")
    assert [row[key] for key in ("launches", "mean_ns", "least_mean_ns", "most_mean_ns")] == [
        15,
        20000,
        10000,
        30000,
    ]
    assert "spread" in tool("report", "run.db").stdout
    assert [row["run_id"] for row in tool_json("report", "--by-run", "run.db")] == [3, 2, 1]
    assert tool_json("show", "--run", "2", "run.db", "k_spill")["kernel"][0]["mean_ns"] == 20000


def test_merge_keeps_each_run_once_and_loses_nothing():
    record("launch k_spill times=3", output="a.db")
    record("launch k_spill times=4; launch k_call times=3", output="b.db")
    tool("merge", "-o", "all.db", "a.db", "b.db", "a.db")
    for view in (
        "kernel_summary",
        "launch_shapes",
        "local_traffic",
        "call_costs",
        "function_costs",
    ):
        merged = values("all.db", f"SELECT * FROM {view} WHERE run_id = 2")
        assert merged and {row[1:] for row in merged} == {
            row[1:] for row in values("b.db", f"SELECT * FROM {view}")
        }
    assert value("all.db", "SELECT count(*) FROM run_info") == 2
    before = Path("all.db").read_bytes()
    assert "missing.db" in refusal("merge", "-fo", "all.db", "a.db", "missing.db")
    assert Path("all.db").read_bytes() == before
    assert "-o FILE" in refusal("merge", "a.db")


def test_doctor():
    variables = environment(LD_LIBRARY_PATH=APP.parent / "driver", TMPDIR=Path.cwd())
    healthy = tool_json("doctor", env=variables)
    assert len(healthy) == 8 and {row["status"] for row in healthy} == {"ok"}
    for trouble, failed, cure in [
        (
            {"STANDIN_FAIL": "cuptiRangeProfilerEnable:35"},
            ["permission", "counters", "SASS metrics"],
            "modprobe",
        ),
        ({"STANDIN_FAIL": "cuptiRangeProfilerStart:26"}, ["counters"], "another process"),
        ({"SPILLSCOPE_CUPTI": "/missing"}, ["CUPTI"], "SPILLSCOPE_CUPTI"),
    ]:
        found = [
            row
            for row in tool_json("doctor", env={**variables, **trouble}, status=1)
            if row["status"] != "ok"
        ]
        assert [row["item"] for row in found] == failed and cure in found[0]["detail"]
    denied = {**variables, "STANDIN_FAIL": "cuptiPCSamplingEnable:35"}
    last = tool_json("doctor", env=denied)[-1]
    assert (last["item"], last["status"]) == ("PC sampling", "unavailable")
    assert "run as root" in last["detail"]
    assert os.listdir() == []


@pytest.mark.parametrize("first, second", [(10, 10), (1, 10), (10, 1), (2, 2)])
def test_a_rerun_times_no_more_launches_than_there_were(first, second):
    def once(times):
        words = app("kernel k_spill ns=7000", f"launch k_spill times={times}")
        return shlex.join(map(str, words))

    script = f"if [ -e ran ]; then {once(second)}; else touch ran; {once(first)}; fi"
    tool("record", "-q", "--rerun", "-o", "run.db", "sh", "-c", script, env=environment())
    assert value("run.db", "SELECT passes FROM run_info") == 2
    for view in ("kernel_summary", "launch_shapes"):
        kernel = by_kernel("run.db", view)["k_spill"]
        assert (kernel["launches"], kernel["mean_ns"]) == (first, 7000)
        assert 1 <= kernel["timed_launches"] <= first
        assert kernel["timed_launches"] < 10  # One of ten was measured, so it was not undisturbed.
