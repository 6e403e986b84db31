"""Text fits COLUMNS, and loses nothing by that."""

import collections
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import unicodedata

import pytest

from harness import DATA, TOOL, tool, tool_json
from synthetic import ALL_SAMPLED, AUTOTUNED, with_ranks, with_samples

ZOO = DATA / "zoo.db"
FIXTURES = sorted(path.stem for path in DATA.glob("*.db"))
CROWDED = f"""{ALL_SAMPLED} {AUTOTUNED}
    UPDATE kernels SET origin = '/lib/libcublas.so.13', is_debug = 1 WHERE registers = 32;
    UPDATE kernels SET origin = '/{"a_long_name_" * 12}.so' WHERE registers <> 32;
    UPDATE kernels SET name = '{"核" * 60}' WHERE name = 'k_call';
    UPDATE shapes SET nvtx_range = '{"a long range/" * 9}';
    UPDATE runs SET command = '{"x" * 200}';"""


def width_of(line):
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in line)


def printed(columns, *call):
    done = tool(*call, env={"COLUMNS": columns}, status=None)
    assert done.returncode in (0, 1, 3) and done.stdout, done.stderr
    return done.stdout


def assert_fits(columns, *call):
    lines = printed(columns, *call).splitlines()
    assert [line for line in lines if width_of(line) > columns or line != line.rstrip()] == [], call


def assert_every_verb_fits(path, columns):
    ranked = tool_json("report", path)
    longest_name = max(ranked, key=lambda row: len(row["kernel"]))
    for call in [
        ["report", "--all", "--by-run", path],
        ["report", path],
        ["calls", "--all", path],
        ["occupancy", "--all", path],
        ["show", "--all", path, ranked[0]["kernel_id"]],
        ["show", path, longest_name["kernel_id"]],
        ["diff", "--all", DATA / "rdc.db", path],
        ["check", "--max-registers", "8", path],
        ["query", path, "SELECT * FROM kernel_summary LIMIT 3"],
    ]:
        assert_fits(columns, *call)


@pytest.mark.parametrize("fixture", FIXTURES)
def test_every_verb_fits_80_columns(fixture):
    assert_every_verb_fits(DATA / f"{fixture}.db", 80)


@pytest.mark.parametrize("columns", [20, 80, 101, 132])
def test_so_does_a_recording_with_every_optional_column(columns):
    assert_every_verb_fits(with_ranks(with_samples(ZOO, CROWDED), "ranks.db", 3), columns)


def test_so_do_the_verbs_that_read_no_recording():
    assert_fits(80, "--help")
    verbs = re.findall(r"^  (\w+) ", printed(80, "--help"), re.M)
    assert "report" in verbs
    for verb in verbs:
        assert_fits(80, verb, "--help")
    assert_fits(80, "doctor")
    assert_fits(80, "inspect", "--all", DATA / "samples/ray_tracer.cubin")


@pytest.mark.parametrize("verb", ["report", "calls", "occupancy"])
def test_a_narrow_terminal_has_every_word_of_a_wide_one(verb):
    wide, narrow = (collections.Counter(printed(each, verb, ZOO).split()) for each in (200, 80))
    assert wide and not wide - narrow


def test_each_part_of_a_table_says_which_row_is_which():
    ids = [row["kernel_id"] for row in tool_json("report", "--all", DATA / "train.db")]
    text = printed(80, "report", "--all", DATA / "train.db")
    assert re.findall(r"^(\w{8})  ", text, re.M) == ids * 2
    labels = re.findall(r"^\w{8}  (.*?)  ", text, re.M)[: len(ids)]
    assert len(set(labels)) == len(ids)
    sql = f"SELECT 'same' AS a, {10**18} AS b, {10**18 + 1} AS c FROM kernels LIMIT 2"
    assert [line.split() for line in printed(30, "query", ZOO, sql).splitlines()] == [
        ["#", "a", "b"],
        *([row, "same", str(10**18)] for row in "12"),
        [],
        ["#", "c"],
        *([row, str(10**18 + 1)] for row in "12"),
    ]


def test_long_text_wraps_in_its_cell():
    sql = "SELECT 7 AS n, 'one two three four five six seven eight nine' AS words"
    assert printed(30, "query", ZOO, sql).splitlines() == [
        "n  words",
        "7  one two three four five six",
        "   seven eight nine",
    ]


@pytest.mark.parametrize("form", ["csv", "json", "markdown"])
def test_other_formats_have_no_width(form):
    call = ["report", "--format", form, DATA / "train.db"]
    assert printed(80, *call) == tool(*call).stdout


def test_a_pipe_gets_whole_lines():
    assert tool("query", ZOO, "SELECT * FROM kernel_summary").stdout.count("\n") == 1 + 9


def test_a_terminal_gives_its_own_width():
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    call = ["report", ZOO, "k_spill"]
    subprocess.run([TOOL, *call], stdout=terminal, check=True, env={"NO_COLOR": "1"})
    assert os.read(reader, 9999).decode().splitlines() == printed(80, *call).splitlines()
