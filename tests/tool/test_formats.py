"""Older formats are read through this release's views, and nothing in a file is ever run."""

import contextlib
import hashlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from harness import (
    DATA,
    DROP_KEPT_SUMMARY,
    edited_copy,
    refusal,
    rows,
    run,
    tool,
    tool_json,
    value,
    values,
)

ZOO = DATA / "zoo.db"
# What release 0.1.0 wrote, with the start of each file's SHA-256. They are never made again.
FIXTURES = {
    "pairs": "cf3c4fd835a70e84",
    "rdc": "87e6f9faf4a53acc",
    "rdc_lto": "94dd0cd83d7096cb",
    "sweep": "4ba9c4a347f24f09",
    "train": "c9fa91c62705d234",
    "zoo": "07da862f7eab2d65",
}
# Likewise those of format 2, each with the views that have no rows in it.
FIXTURES_2 = {
    "graph": ("4825d1378ddc7fe1", "register_sweep skipped_kernels"),
    "inspected": ("8c63bf28eae08664", "launch_shapes register_sweep stall_costs"),
    "rdc_replay": ("0c30ccfd964354a5", "skipped_kernels"),
    "sweep": ("a785f753e982db11", "skipped_kernels"),
    "train": ("e5b58afbc232d72f", "register_sweep skipped_kernels"),
    "zoo": ("60d231b03fdc8771", "register_sweep skipped_kernels"),
}
ENDLESS = "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n)"
UNCHECKED_VIEWS = "PRAGMA legacy_alter_table = ON;"  # Lets a renamed column break the file's views.
CALLS = [
    ["report", "file.db"],
    ["show", "file.db", "k_spill"],
    ["calls", "file.db"],
    ["occupancy", "file.db"],
    ["query", "file.db", "SELECT * FROM kernel_summary"],
    ["diff", "file.db", ZOO],
    ["check", "file.db", "--baseline", ZOO],
    ["html", "-fo", "page.html", "file.db"],
    ["merge", "-fo", "merged.db", "file.db"],
]


def names(path, kind):
    found = values(path, "SELECT name FROM sqlite_master WHERE type = ?", kind)
    return [name for (name,) in found if not name.startswith(("_", "kept_summary"))]


def in_order(found, columns):
    """Rows by their exact columns. Two releases of SQLite may round a sum's last digit apart."""

    def exact_part(row):
        return repr([f"{cell:.6g}" if isinstance(cell, (int, float)) else cell for cell in row])

    return sorted(([row[name] for name in columns] for row in found), key=exact_part)


def assert_same(found, expected, may_be_empty=False):
    assert expected or may_be_empty
    columns = list(expected[0]) if expected else []
    assert in_order(found, columns) == [
        pytest.approx(row, rel=1e-12) for row in in_order(expected, columns)
    ]


def upgraded(source, target="new.db"):
    tool("merge", "-o", target, source)
    return target


def assert_rows_survive(old, new, sql, may_be_empty):
    """What the old file's own views give, this release gives of that file and of its new copy."""
    expected = rows(old, sql)
    assert_same(tool_json("query", old, sql), expected, may_be_empty)
    assert_same(rows(new, sql), expected, may_be_empty)


def edit(path, script):
    """Unlike edited_copy, it leaves the kept summary."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(UNCHECKED_VIEWS + script)


@pytest.mark.parametrize("fixture", FIXTURES)
def test_every_figure_of_format_1_survives(fixture):
    old = DATA / f"{fixture}.db"
    new = upgraded(old)
    assert [value(path, "PRAGMA user_version") for path in (old, new)] == [1, 2]
    assert len(names(old, "view")) == 9 and rows(old, "SELECT * FROM kernel_summary")
    empty = set() if fixture == "sweep" else {"register_sweep"}
    empty |= {"access_costs", "local_traffic"} if fixture == "rdc_lto" else set()
    for view in names(old, "view"):
        sql = f"SELECT * FROM {view}"
        if view in ("access_costs", "call_site_costs"):
            # Format 1 gave a helper an address that has no line.
            helpers = "SELECT kernel_key, function_no FROM functions WHERE is_helper"
            function = "function_no" if view == "access_costs" else "caller_no"
            inside = f"(kernel_key, {function}) IN ({helpers})"
            columns = [name for name in (rows(old, sql) or [{}])[0] if name != "line_address"]
            address = f"CASE WHEN NOT {inside} THEN line_address END AS address"
            sql = f"SELECT {', '.join([*columns, address])} FROM {view}"
        assert_rows_survive(old, new, sql, may_be_empty=view in empty)
    assert_same(tool_json("report", new), tool_json("report", old))
    assert hashlib.sha256(old.read_bytes()).hexdigest().startswith(FIXTURES[fixture])


@pytest.mark.parametrize("fixture", FIXTURES_2)
def test_every_figure_of_format_2_survives(fixture):
    old = DATA / "format_2" / f"{fixture}.db"
    checksum, empty = FIXTURES_2[fixture]
    new = upgraded(old)
    assert value(old, "PRAGMA user_version") == 2 and len(names(old, "view")) == 11
    for view in names(old, "view"):
        assert_rows_survive(old, new, f"SELECT * FROM {view}", may_be_empty=view in empty.split())
    report = tool_json("report", old)
    assert_same(tool_json("report", new), report)
    tool("html", "-o", "page.html", old)
    assert report[0]["kernel_id"] in Path("page.html").read_text()
    assert hashlib.sha256(old.read_bytes()).hexdigest().startswith(checksum)


def test_the_code_and_the_winners_of_format_2_survive():
    old = DATA / "format_2/rdc_replay.db"
    for path in (old, upgraded(old)):
        assert tool("apply", path, "--", "echo", "ran").stdout == "ran\n"
    old = DATA / "format_2/zoo.db"
    for path in (old, upgraded(old, "zoo.db")):
        (kernel,) = tool_json("annotate", path, "k_spill")["kernel"]
        assert (kernel["peak_live_registers"], kernel["samples"]) == (30, 101302)


def test_an_older_file_has_this_releases_views_and_plain_sqlite3_reads_a_new_one():
    new = upgraded(ZOO)
    assert "skipped_kernels" in set(names(new, "view")) - set(names(ZOO, "view"))
    for view in names(new, "view"):
        run("sqlite3", "-readonly", new, f"SELECT * FROM {view}")
        header = tool("query", "--format=csv", ZOO, f"SELECT * FROM {view}").stdout.split("\n")[0]
        assert header.split(",") == [row["name"] for row in rows(new, f"PRAGMA table_info({view})")]


def test_merge_copies_every_table():
    full = upgraded(DATA / "sweep.db", "full.db")
    edit(
        full,
        """INSERT INTO skipped_code VALUES (1, 2, 'k', 'k', 'ptx', 90);
           INSERT INTO kept_cubins VALUES (5, x'28');
           INSERT INTO sweep_images VALUES (1, 6, 1, 'H100', 5, x'28');
           INSERT INTO run_notes VALUES (1, 'note'); UPDATE kernels SET is_linked = 1;
           INSERT INTO sampled_kernels SELECT 1, 0, min(kernel_key), 9, 'no', 'failed' FROM kernels;
           INSERT INTO stall_samples SELECT 1, 0, kernel_key, 'wait', 9, 4 FROM sampled_kernels;
           INSERT INTO site_samples SELECT 1, 0, kernel_key, 0, 16, 2, 1, 0.5 FROM sampled_kernels;
           INSERT INTO instruction_samples SELECT 1, 0, kernel_key, 0, 0, 6, 0 FROM sampled_kernels;
           INSERT INTO function_samples SELECT 1, 0, kernel_key, 0, 1, 0, 6, 3 FROM sampled_kernels
        """,
    )
    copy = upgraded(full)
    assert len(names(full, "table")) >= 20
    for table in names(full, "table"):
        expected = rows(full, f"SELECT * FROM {table}")
        assert expected, table
        assert_same(rows(copy, f"SELECT * FROM {table}"), expected)


def test_mixed_formats():
    new = upgraded(DATA / "rdc_lto.db")
    old = DATA / "rdc.db"
    assert tool_json("diff", old, new) == tool_json("diff", old, DATA / "rdc_lto.db")
    assert tool_json("check", new, "--baseline", old) == []
    assert "k_far" in tool("check", old, "--baseline", new, status=1).stdout
    tool("merge", "-o", "all.db", old, new, ZOO)
    counts = "SELECT count(*) FROM kernel_summary GROUP BY run_id"
    assert values("all.db", counts) == [(2,), (2,), (9,)]


def test_columns_are_read_by_name():
    script = """ALTER TABLE kernels RENAME COLUMN registers TO weight;
                ALTER TABLE kernels ADD COLUMN registers INTEGER;
                UPDATE kernels SET registers = weight, weight = 0"""
    moved = edited_copy(ZOO, "moved.db", UNCHECKED_VIEWS + script)
    assert_same(tool_json("report", moved), tool_json("report", ZOO))
    assert_same(tool_json("report", upgraded(moved)), tool_json("report", ZOO))


def test_a_rerun_of_format_1_is_corrected():
    script = """UPDATE runs SET passes = 2;
                UPDATE shapes SET timed_launches = 3 * timed_launches, timed_ns = 3 * timed_ns"""
    twice = edited_copy(ZOO, "twice.db", script)
    for view in ("kernel_summary", "launch_shapes"):
        found = tool_json("query", twice, f"SELECT * FROM {view}")
        assert_same(found, rows(ZOO, f"SELECT kernel, mean_ns, 5 AS timed_launches FROM {view}"))


@pytest.fixture(params=["format 1", "format 2"])
def file(request):
    if request.param == "format 1":
        shutil.copyfile(ZOO, "file.db")
    else:
        upgraded(ZOO, "file.db")
    return "file.db"


def test_a_files_views_and_triggers_are_never_run(file):
    expected = [tool(*call).stdout for call in CALLS]
    views = [name for (name,) in values(file, "SELECT name FROM sqlite_master WHERE type = 'view'")]
    edit(
        file,
        "".join(f"DROP VIEW {view};" for view in views)
        + DROP_KEPT_SUMMARY
        + "".join(
            f"CREATE VIEW {view} AS SELECT {ENDLESS} AS kernel_id;"
            for view in [*views, "kept_summary_2", "summary", "chosen", "pragma_table_info", "own"]
        )
        + f"CREATE TRIGGER trap AFTER INSERT ON kernels BEGIN SELECT {ENDLESS}; END",
    )
    # As a file that the tool wrote has it, so that the kept summary is not put aside for the edit.
    forged = bytearray(Path(file).read_bytes())
    forged[24:28] = forged[92:96] = bytes(4)
    Path(file).write_bytes(forged)
    printed = [tool(*call).stdout for call in CALLS]
    assert printed == expected
    assert "prohibited" in refusal("query", file, "SELECT * FROM own")
    assert Path(file).read_bytes() == forged


@pytest.mark.parametrize(
    "script, words",
    [
        (f"DROP TABLE runs; CREATE VIEW runs AS SELECT {ENDLESS} AS run_id", "table runs"),
        (
            f"""DROP TABLE run_notes; CREATE VIEW trap AS SELECT {ENDLESS} AS run_id, '' AS note;
                CREATE VIRTUAL TABLE run_notes USING fts5(run_id, note, content=trap)""",
            "table run_notes",
        ),
        (
            """ALTER TABLE kernels RENAME COLUMN unread_reason TO unused;
               ALTER TABLE kernels ADD COLUMN unread_reason AS (printf('%.*c', 1e8, name))""",
            "table kernels",
        ),
        ("DROP TABLE access_sites", "table access_sites"),
        ("ALTER TABLE kernels RENAME COLUMN registers TO other", "column kernels.registers"),
        ("DROP TABLE run_notes; CREATE TABLE run_notes (run_id, note)", "column run_notes.run_id"),
    ],
)
def test_a_table_that_is_not_plain_data_is_refused(file, script, words):
    edit(file, script)
    for call in CALLS:
        assert f"file.db is damaged: its {words}" in refusal(*call)


def test_format_2_needs_what_it_added():
    edit(upgraded(ZOO), "DROP TABLE skipped_code")
    assert "table skipped_code is missing" in refusal("check", "new.db", "--max-stack", "9999")


def test_a_stale_summary_is_not_used(file):
    edit(file, "UPDATE kernels SET registers = 77")
    assert {row["registers"] for row in tool_json("report", file)} == {77}
    assert "77 registers" in tool("check", file, "--max-registers", "76", status=1).stdout


def test_the_summary_is_used_only_in_an_untouched_file_of_this_format(file):
    kept = value(file, "SELECT name FROM sqlite_master WHERE name LIKE 'kept_summary%'")
    edit(file, f"UPDATE {kept} SET registers = 77")
    untouched = bytearray(Path(file).read_bytes())
    untouched[24:28] = untouched[92:96] = bytes(4)  # SQLite's count of changes, and its copy.
    Path(file).write_bytes(untouched)
    is_used = {row["registers"] for row in tool_json("report", file)} == {77}
    assert is_used == (value(file, "PRAGMA user_version") == 2)


def test_a_file_as_written_has_no_change_counted():
    assert Path(upgraded(ZOO)).read_bytes()[24:28] == bytes(4)
