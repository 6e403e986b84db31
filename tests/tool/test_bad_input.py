"""Bad input gets a message that names it, and status 2. Reading changes nothing."""

import os
import shutil
import sqlite3
from pathlib import Path

import pytest

from harness import DATA, TOOL, edited_copy, refusal, run, tool

ZOO = DATA / "zoo.db"
READERS = [
    ["report", "{}"],
    ["occupancy", "{}"],
    ["calls", "{}"],
    ["show", "{}", "k_spill"],
    ["annotate", "{}", "k_spill"],
    ["query", "{}", "SELECT 1"],
    ["diff", ZOO, "{}"],
    ["diff", "{}", ZOO],
    ["check", "{}", "--baseline", ZOO],
    ["check", ZOO, "--baseline", "{}"],
]
WRITERS = [["merge", "-o", "out", "{}"], ["html", "-o", "out", "{}"]]
VERBS = (
    "record report show annotate calls occupancy sweep diff check inspect html query merge doctor"
).split()


def with_path(call, path):
    return [path if word == "{}" else word for word in call]


def scramble(path):
    whole = ZOO.read_bytes()
    path.write_bytes(whole[:100] + b"\xff" * (len(whole) - 100))


DAMAGE = {
    "No such file": lambda path: None,
    "is empty": lambda path: path.touch(),
    "a folder": lambda path: path.mkdir(),
    "is truncated": lambda path: path.write_bytes(ZOO.read_bytes()[:-5000]),
    "no SQLite database": lambda path: path.write_text("kernel,time\n"),
    "spillscope inspect": lambda path: path.write_bytes(TOOL.read_bytes()[:4096]),
    "another SQLite database": lambda path: sqlite3.connect(path).executescript(
        "CREATE TABLE t(x)"
    ),
    "format 3, newer": lambda path: edited_copy(ZOO, path, "PRAGMA user_version = 3"),
    "is damaged": scramble,
}


@pytest.mark.parametrize("words", DAMAGE)
def test_a_bad_database(words):
    DAMAGE[words](Path("bad é.db"))
    before = os.listdir()
    for call in READERS + WRITERS:
        message = refusal(*with_path(call, "bad é.db"))
        assert "bad é.db" in message and words in message
    assert os.listdir() == before


def test_reading_works_in_a_read_only_folder_and_changes_nothing():
    path = Path("a?b #1%20/file:é.db")
    path.parent.mkdir()
    shutil.copy(ZOO, path)
    path.chmod(0o444)
    path.parent.chmod(0o555)
    changed = path.parent.stat().st_mtime_ns
    for call in READERS:
        assert tool(*with_path(call, path)).stdout
    assert (path.read_bytes(), path.parent.stat().st_mtime_ns) == (ZOO.read_bytes(), changed)
    path.parent.chmod(0o755)


@pytest.mark.parametrize(
    "sql, words",
    [
        ("SELEC 1", "syntax error"),
        ("SELECT nope FROM kernel_summary", "no such column: nope"),
        ("", "no statement"),
        ("SELECT 1; SELECT 2", "more than one"),
        ("DELETE FROM runs", "read-only"),
        ("VACUUM INTO 'copy.db'", "read-only"),
        ("ATTACH 'new.db' AS new", "read-only"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n", "limit of"),
    ],
)
def test_bad_sql(sql, words):
    assert words in refusal("query", ZOO, sql)
    assert os.listdir() == []


def test_sql_as_an_editor_saves_it():
    assert (
        tool("query", "--format=csv", ZOO, "\ufeff-- why\r\nSELECT 1 AS _x;\r\n").stdout
        == "_x\n1\n"
    )


@pytest.mark.parametrize("verb", VERBS)
def test_help_and_unknown_options(verb):
    assert tool(verb, "--help").stdout.startswith(f"usage: spillscope {verb} ")
    assert f"\n  {verb} " in tool("--help").stdout
    assert "unknown option '--nope'" in refusal(verb, "--nope")
    assert "unknown option '-Z'" in refusal(verb, "-Z")


@pytest.mark.parametrize(
    "call, words",
    [
        ([], "usage"),
        (["frobnicate"], "unknown verb 'frobnicate'"),
        (["report"], "needs RECORDING"),
        (["report", ZOO, "a", "b"], "unexpected argument 'b'"),
        (["report", ZOO, "--format"], "'--format' needs a value"),
        (["report", ZOO, "--format", "xml"], "'xml' is not one of"),
        (["report", ZOO, "k_\033[2J"], "no kernel with the id or name 'k_\\x1b[2J'"),
        (["show", ZOO, "k_c"], "'k_c' matches these kernels; give an id"),
        (["show", ZOO, "k_call", "--run", "4"], "in run 4"),
        (["html", ZOO, "-fo", ZOO], "is the recording itself"),
        (["check", ZOO], "nothing to check"),
        (["sweep", "--regs", "8,64", "true"], "'8,64' is not a list"),
        (["sweep", "--build", "make", "true"], "has no {}"),
    ],
)
def test_wrong_calls(call, words):
    assert words in refusal(*call)


def test_version_and_a_full_output():
    assert tool("--version").stdout.startswith("spillscope 0.")
    assert (
        "cannot write" in run("sh", "-c", '"$0" report "$1" >/dev/full', TOOL, ZOO, status=2).stderr
    )
