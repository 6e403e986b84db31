"""What the verbs say of the real recordings in tests/data, which are also format 1's fixtures."""

import csv
import io
import os
import pty
import re
import subprocess

import pytest

from expected import CAUSES, PAIRS, REFERENCE, is_miss
from harness import (
    DATA,
    ROOT,
    TOOL,
    WORKLOADS,
    by_kernel,
    edited_copy,
    rows,
    run,
    tool,
    tool_json,
    values,
)

ZOO = DATA / "zoo.db"
EVIL = "=cmd|' /C calc'!A0,\"<b>*é*</b>\033[2J\n|x"
KERNEL = "run_id device kernel_id kernel "
PROMISED = {
    "kernel_summary": KERNEL
    + """mangled_name launches launches_exact timed_launches mean_ns est_total_ns
        registers stack_bytes stack_bounded theoretical_occupancy achieved_occupancy
        occupancy_limiter local_loads local_stores local_load_sectors local_store_sectors
        counts_source missing_reason calls est_lost_pct verdict""",
    "launch_shapes": KERNEL + "grid_x grid_y grid_z block_x block_y block_z shared_bytes",
    "local_traffic": KERNEL + "function cause across_call sites loads stores sectors",
    "call_costs": KERNEL + "caller callee kind sites calls",
    "function_costs": KERNEL
    + "function entries instructions local_loads local_stores registers frame_bytes",
    "register_sweep": """kernel_id kernel mangled_name variant register_limit registers
        stack_bytes mean_ns theoretical_occupancy achieved_occupancy local_loads local_stores
        reason""",
}


@pytest.fixture(params=["as recorded", "in today's schema"])
def zoo(request):
    if request.param == "as recorded":
        return ZOO
    tool("merge", "-o", "zoo.db", ZOO)
    return "zoo.db"


@pytest.mark.parametrize("view", PROMISED)
def test_plain_sqlite3_reads_the_promised_columns(view):
    tool("merge", "-o", "all.db", DATA / "sweep.db")
    for path in (DATA / "sweep.db", "all.db"):
        header = run("sqlite3", "-readonly", "-header", path, f"SELECT * FROM {view}").stdout.split(
            "\n"
        )[0]
        assert header.split("|")[: len(PROMISED[view].split())] == PROMISED[view].split()
    manual = (ROOT / "docs/database.md").read_text()
    assert [name for name in header.split("|") if f"`{name}`" not in manual] == []


def test_the_zoos_figures(zoo):
    kernels = by_kernel(zoo)
    spill = kernels["k_spill"]
    counts = [spill[f"local_{key}"] for key in ("loads", "stores", "load_sectors", "store_sectors")]
    assert counts == [215252992, 187990016, 861143040, 752091136]
    assert REFERENCE["zoo"]
    for name, (cause, calls) in REFERENCE["zoo"].items():
        assert (values(zoo, CAUSES, name), kernels[name]["calls"]) == (
            [(cause,)] if cause else [],
            calls,
        )
    verdicts = [kernels[name]["verdict"] for name in ("k_clean", "k_trig", "k_spill", "k_call")]
    assert verdicts == ["none", "never_executed", "costly", "costly"]
    fib = "SELECT entries, local_loads, frame_bytes FROM function_costs WHERE function = 'fib(int)'"
    assert values(zoo, fib) == [(2195456, 10977280, 24)]


def test_verdicts_agree_with_the_cures():
    tool("merge", "-o", "pairs.db", DATA / "pairs.db")
    pairs = rows("pairs.db", PAIRS)
    assert len(pairs) >= 26 and [pair for pair in pairs if is_miss(pair)] == []
    published = (ROOT / "docs/estimates.md").read_text()
    for pair in pairs:
        assert re.search(
            rf"`{pair['pair']}`.* {pair['estimate']:.1f} \| {pair['measured']:.1f} \|", published
        ), pair


@pytest.mark.parametrize("fixture", ["zoo", "pairs", "train"])
def test_shapes_kernels_and_the_report_give_the_same_verdict(fixture):
    path = DATA / f"{fixture}.db"
    sql = """SELECT kernel_id, k.verdict, s.verdict AS of_shape
             FROM kernel_summary k JOIN launch_shapes s USING (kernel_id) WHERE shapes = 1"""
    kernels = tool_json("query", path, sql)
    reported = {row["kernel_id"]: row["verdict"] for row in tool_json("report", path)}
    assert len({row["verdict"] for row in kernels}) > 1
    for row in kernels:
        assert row["verdict"] == row["of_shape"] == reported[row["kernel_id"]]


def test_report(zoo):
    ranked = tool_json("report", zoo)
    assert [row["est_total_ns"] for row in ranked] == sorted(
        (row["est_total_ns"] for row in ranked), reverse=True
    )
    assert sum(row["gpu_time_pct"] for row in ranked) == pytest.approx(100)
    assert ranked
    for row in ranked:
        for key in PROMISED["kernel_summary"].split():
            assert row[key] == pytest.approx(by_kernel(zoo)[row["kernel"]][key]), key
    # The fixture's summary was summed by another SQLite, which may round the last digit otherwise.
    assert tool_json("report", "--by-run", zoo) == [pytest.approx(row, rel=1e-12) for row in ranked]
    text = tool("report", zoo).stdout
    assert re.search(r"main cause\n\w{8}  k_spill .* spill\n", text)
    assert "Stacks reserve 264 MiB" in text


def test_every_verb_takes_an_id_its_start_or_a_name():
    kernel_id = by_kernel(ZOO)["k_recurse"]["kernel_id"]
    for name in (kernel_id, kernel_id[:4], "k_recurse", "recur"):
        for verb in ("report", "occupancy", "calls"):
            assert {row["kernel_id"] for row in tool_json(verb, ZOO, name)} == {kernel_id}
        assert tool_json("show", ZOO, name)["kernel"][0]["kernel_id"] == kernel_id


def test_a_training_run_fits_one_screen():
    lines = tool("report", DATA / "train.db").stdout.splitlines()
    labels = [line[10:].split("  ")[0] for line in lines if re.match(r"\w{8}  \S", line)]
    assert len(lines) <= 32 and max(map(len, lines)) <= 132
    assert len(set(labels)) == len(labels) == 20 and "reduce_kernel<ReduceOp>" in labels


def test_occupancy():
    assert re.search(
        r"k_clean .* 50.0%  registers +6[23]% at 48 regs", tool("occupancy", ZOO).stdout
    )


def test_calls():
    calls = {(row["caller"], row["callee"], row["kind"]): row for row in tool_json("calls", ZOO)}
    recursive = calls["fib(int)", "fib(int)", "direct"]
    assert (recursive["calls"], recursive["sites"], recursive["callee_saved_bytes"]) == (
        2162688,
        2,
        20,
    )
    assert calls["k_indirect", None, "indirect"]["calls"] == 262144
    assert [row["calls"] for key, row in calls.items() if key[2] == "indirect_target"] == [
        131072
    ] * 2
    assert "slowpath" not in tool("calls", ZOO).stdout.split("Helpers")[0]
    assert re.search(r"far_helper +54 .*\n.* far_inner +24 ", tool("calls", DATA / "rdc.db").stdout)


@pytest.mark.parametrize(
    "recording, kernel, sentences",
    [
        (
            "zoo",
            "k_spill",
            [
                "set by its launch bounds",
                "L1 hit rate",
                r"common.cuh:\d+ < zoo.cu:\d+",
                r"most at common.cuh:\d+: __launch_bounds__ holds the kernel to 32",
            ],
        ),
        (
            "zoo",
            "k_recurse",
            ["unbounded", "executed chain: k_recurse > fib, 24 B", "allows 41 more", "into a loop"],
        ),
        (
            "zoo",
            "k_indirect",
            ["k_indirect > op1", r"op1 \(57% of", r"op0 \(43% of", "through a pointer"],
        ),
        ("zoo", "k_param", ["__grid_constant__"]),
        ("zoo", "k_array", [r"zoo.cu:\d+: it is indexed at run time"]),
        ("zoo", "k_call", ["2,097,152 calls per launch to leaf"]),
        ("zoo", "k_trig", ["no local access and no call was executed"]),
        ("pairs", "many_live_fault", ["Spills around a call", "-dlto"]),
        (
            "pairs",
            "printf_often_fault",
            [r"printf takes them that way, and makes [\d,]+ local accesses"],
        ),
        ("pairs", "hungry_callee_fault", ["set by the callee far_hungry", "A callee sets"]),
        ("pairs", "shared_spill_fault", ["Spills to shared memory"]),
    ],
)
def test_show(recording, kernel, sentences):
    text = " ".join(tool("show", DATA / f"{recording}.db", kernel).stdout.split())
    assert [sentence for sentence in sentences if not re.search(sentence, text)] == []


def test_format_1_gives_a_helper_the_line_of_its_call():
    source = (WORKLOADS / "zoo.cu").read_text().splitlines()
    (line,) = {row["line"] for row in tool_json("show", ZOO, "k_trig")["lines"]}
    assert "sin(" in source[int(line.removeprefix("zoo.cu:")) - 1]


def test_format_1_gets_alternatives_where_it_lacks_the_evidence():
    def cure(recording, kernel):
        return tool_json("show", "--table", "advice", DATA / recording, kernel)[0]["advice"]

    assert "indexed at run time, or its address is taken" in cure("zoo.db", "k_array")
    assert "If the spills stay, the limit" in cure("pairs.db", "many_live_fault")
    assert "would fit" not in cure("pairs.db", "many_live_fault")


def test_lines_add_up_to_the_kernel():
    lines = tool_json("show", ZOO, "k_spill")["lines"]
    assert sum(row["loads"] for row in lines) == 215252992


@pytest.fixture
def evil():
    name = EVIL.replace("'", "''")
    return edited_copy(
        ZOO,
        "evil.db",
        f"""UPDATE kernels SET name = '{name}' WHERE name = 'k_recurse';
                                           UPDATE runs SET command = '{name}'""",
    )


@pytest.mark.parametrize(
    "call",
    [
        ["report"],
        ["occupancy"],
        ["calls"],
        ["show", "k_recurse"],
        ["query", "SELECT * FROM kernel_summary"],
    ],
)
def test_names_stay_text_in_every_format(evil, call):
    verb, *rest = call
    printed = {
        form: tool(verb, "--format", form, evil, *rest).stdout
        for form in ("text", "csv", "json", "markdown")
    }
    assert all(printed.values())
    assert not any("\033" in text for text in printed.values())
    assert "<b>" not in printed["markdown"].replace("\\<", "") and "\\|" in printed["markdown"]
    for block in printed["markdown"].split("\n\n"):
        assert (
            len(
                {
                    len(re.findall(r"(?<!\\)\|", line))
                    for line in block.splitlines()
                    if line[0] == "|"
                }
            )
            <= 1
        )
    table = list(csv.DictReader(io.StringIO(printed["csv"])))
    if verb != "show":
        assert "'" + EVIL.replace("\033", "\\x1b") in [row["kernel"] for row in table]
        found = tool_json(verb, evil, *rest)
        assert EVIL in [row["kernel"] for row in found] and list(found[0]) == list(table[0])


@pytest.mark.parametrize("variables, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(variables, coloured):
    reader, terminal = pty.openpty()
    subprocess.run(
        [TOOL, "report", ZOO, "k_spill"],
        stdout=terminal,
        check=True,
        env={"TERM": "xterm", **variables},
    )
    assert (b"\033[31mcostly" in os.read(reader, 9999)) == coloured


def test_the_manuals_queries_run():
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/database.md").read_text(), re.S)
    assert len(queries) >= 5
    for query in queries:
        assert tool_json("query", DATA / "sweep.db", query), query


def test_the_manuals_output_is_real():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    blocks = [
        block
        for page in pages
        for block in re.findall(
            r"```console\n\$ spillscope (.*?)\n(.*?)```", page.read_text(), re.S
        )
    ]
    assert len(blocks) >= 6
    for call, shown in blocks:
        printed = tool(*call.split(), cwd=DATA, status=None).stdout.splitlines()
        assert [line for line in shown.splitlines() if line not in [*printed, "..."]] == [], call


def test_an_inexact_count_is_given_no_cause_that_is_not_known():
    script = "UPDATE shapes SET launches_exact = 0; UPDATE runs SET uncounted_launches = 2"
    text = " ".join(tool("report", edited_copy(ZOO, "run.db", script)).stdout.split())
    assert "For 9 kernels, the launch count may be off" in text and "conditional" not in text
    assert "2 launches could not be tied to a kernel" in text
