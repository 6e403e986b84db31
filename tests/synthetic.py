"""Large recordings, made by repeating a real one."""

import contextlib
import shutil
import sqlite3

CODE = ["kernels", "functions", "access_sites", "call_sites"]
MEASURED = ["shapes", "counter_totals", "sass_totals", "function_counts", "site_counts"]


def with_kernels(source, target, count):
    """Repeats the kernels of `source`, under other names, until there are `count`."""
    shutil.copyfile(source, target)
    with contextlib.closing(sqlite3.connect(target)) as database, database:
        database.execute("DROP TABLE IF EXISTS kept_summary_1")
        (own,) = database.execute("SELECT count(*) FROM kernels").fetchone()
        database.execute("CREATE TEMP TABLE copies (copy)")
        database.executemany("INSERT INTO copies VALUES (?)", zip(range(1, -(-count // own))))
        changed = {
            "kernel_key": "kernel_key + copy",
            "kernel_id": "substr(kernel_id, 1, 4) || printf('%04d', copy)",
            "shape_no": "shape_no + 1000 * copy",
            "name": "'copy' || copy || '_' || name",
        }
        for table in CODE + MEASURED:
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(changed.get(name, name) for name in names)
            database.execute(f"INSERT INTO {table} SELECT {columns} FROM {table}, copies")
    return target


def as_rank(source, target, rank):
    shutil.copyfile(source, target)
    with contextlib.closing(sqlite3.connect(target)) as database, database:
        database.execute("UPDATE runs SET rank = ?, uid = uid || ?", (rank, rank))
    return target
