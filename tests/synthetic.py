"""Recordings made from a real one: by repeating it, or by giving it samples."""

import contextlib
import shutil
import sqlite3

from harness import DROP_KEPT_SUMMARY, edited_copy, tool

CODE = ["kernels", "functions", "access_sites", "call_sites"]
MEASURED = ["shapes", "counter_totals", "sass_totals", "function_counts", "site_counts"]
SAMPLED = ["sampled_kernels"]
SAMPLED += [f"{part}_samples" for part in ("stall", "site", "function", "instruction")]


def with_kernels(source, target, count):
    """Repeats the kernels of `source`, under other names, until there are `count`."""
    shutil.copyfile(source, target)
    with contextlib.closing(sqlite3.connect(target)) as database, database:
        database.executescript(DROP_KEPT_SUMMARY)
        (own,) = database.execute("SELECT count(*) FROM kernels").fetchone()
        database.execute("CREATE TEMP TABLE copies (copy)")
        database.executemany("INSERT INTO copies VALUES (?)", zip(range(1, -(-count // own))))
        has_samples = database.execute("PRAGMA user_version").fetchone() > (1,)
        changed = {
            "kernel_key": "kernel_key + copy",
            "kernel_id": "substr(kernel_id, 1, 4) || printf('%04d', copy)",
            "shape_no": "shape_no + 1000 * copy",
            "name": "'copy' || copy || '_' || name",
        }
        for table in CODE + MEASURED + (SAMPLED if has_samples else []):
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(changed.get(name, name) for name in names)
            database.execute(f"INSERT INTO {table} SELECT {columns} FROM {table}, copies")
    return target


def as_rank(source, target, rank):
    shutil.copyfile(source, target)
    with contextlib.closing(sqlite3.connect(target)) as database, database:
        database.execute("UPDATE runs SET rank = ?, uid = uid || ?", (rank, rank))
    return target


def with_ranks(source, target, count):
    """Repeats the one run of `source`, which is of today's format, as ranks 0 to `count` - 1.
    Each takes a thousandth longer than the one before."""
    shutil.copyfile(source, target)
    with contextlib.closing(sqlite3.connect(target)) as database, database:
        database.executescript(DROP_KEPT_SUMMARY + "UPDATE runs SET rank = 0;")
        database.execute("CREATE TEMP TABLE copies (copy)")
        database.executemany("INSERT INTO copies VALUES (?)", zip(range(1, count)))
        changed = {
            "run_id": "run_id + copy",
            "uid": "uid || copy",
            "rank": "copy",
            "timed_ns": "timed_ns + timed_ns * copy / 1000",
            "timed_ns_squared": "timed_ns_squared * (1 + copy / 1e3) * (1 + copy / 1e3)",
        }
        for table in ["runs", "run_settings", "devices", *MEASURED, *SAMPLED]:
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(changed.get(name, name) for name in names)
            database.execute(f"INSERT INTO {table} SELECT {columns} FROM copies CROSS JOIN {table}")
    return target


def key_of(kernel):
    return f"(SELECT kernel_key FROM kernels WHERE name = '{kernel}')"


# Scripts for with_samples. MIXED gives the zoo's k_indirect a second cause, in op0.
MIXED = f"""UPDATE access_sites SET cause = 'array'
            WHERE kernel_key = {key_of("k_indirect")} AND function_no = 1;"""
UNPATCHED = """DELETE FROM sass_totals; DELETE FROM function_counts; DELETE FROM site_counts;
               UPDATE shapes SET sass_reason = 'patching is off';"""
UNCOUNTED = UNPATCHED + "DELETE FROM counter_totals;"
# Makes five of the zoo's kernels the candidates of an autotuner.
AUTOTUNED = f"""
    UPDATE shapes SET block_x = 128, dynamic_shared_bytes = 16384
    WHERE kernel_key = {key_of("k_spill")};
    UPDATE shapes SET dynamic_shared_bytes = 520 WHERE kernel_key = {key_of("k_array")};
    UPDATE shapes SET grid_x = 2048 WHERE kernel_key = {key_of("k_indirect")};
    UPDATE kernels SET name = 'tuned'
    WHERE name IN ('k_spill', 'k_array', 'k_recurse', 'k_clean', 'k_indirect');"""
# Gives ten samples to each site and function that ran.
ALL_SAMPLED = """
    INSERT INTO site_samples SELECT run_id, device, kernel_key, function_no, code_offset, 10, 5, 5
    FROM shapes JOIN site_counts USING (run_id, shape_no);
    INSERT INTO function_samples SELECT run_id, device, kernel_key, function_no, 0, 0, 10, 5
    FROM shapes JOIN function_counts USING (run_id, shape_no);
    INSERT INTO sampled_kernels SELECT run_id, device, kernel_key, 10 * count(*), NULL, NULL
    FROM (SELECT run_id, device, kernel_key FROM site_samples UNION ALL
          SELECT run_id, device, kernel_key FROM function_samples) GROUP BY 1, 2, 3;
    INSERT INTO stall_samples
    SELECT run_id, device, kernel_key, 'selected', samples / 2, 0 FROM sampled_kernels UNION ALL
    SELECT run_id, device, kernel_key, 'wait', samples / 2, samples / 2 FROM sampled_kernels;"""


def sampled(kernel, sites, returns=None, other=None, issued=0, stalls=None):
    """A script that gives `kernel` samples in run 1. `sites` has those of a function's first
    access of a cause, or call of a kind, and each of these was `issued` that often. `returns` and
    `other` are by function; `stalls` has each state's samples, and the idle ones of those."""
    returns, other, key = returns or {}, other or {}, key_of(kernel)
    total = sum([*sites.values(), *returns.values(), *other.values()])
    script = [f"INSERT INTO sampled_kernels VALUES (1, 0, {key}, {total}, NULL, NULL);"]
    for stall, (samples, idle) in (stalls or {"selected": (total, 0)}).items():
        script += [f"INSERT INTO stall_samples VALUES (1, 0, {key}, '{stall}', {samples}, {idle});"]
    for (function, what), samples in sites.items():
        script += [
            f"""INSERT INTO site_samples
                SELECT 1, 0, kernel_key, function_no, min(code_offset),
                       {samples}, {samples}, {issued}
                FROM (SELECT kernel_key, function_no, code_offset, cause FROM access_sites UNION
                      SELECT kernel_key, function_no, code_offset, kind FROM call_sites)
                WHERE kernel_key = {key} AND function_no = {function} AND cause = '{what}';"""
        ]
    for function in {*returns, *other}:
        figures = f"{returns.get(function, 0)}, 0, {other.get(function, 0)}, 0"
        script += [f"INSERT INTO function_samples VALUES (1, 0, {key}, {function}, {figures});"]
    return "".join(script)


def with_samples(source, script, target="sampled.db"):
    """A copy of a fixture in today's format, which has the tables for samples, after `script`."""
    tool("merge", "-fo", "upgraded.db", source)
    return edited_copy("upgraded.db", target, script)
