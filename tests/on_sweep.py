"""Runs `sweep` and `apply` on tests/app, with the stand-in's device memory."""

import functools
import json
import os
from dataclasses import dataclass

from harness import compiled, run, tool
from on_standin import APP, environment

SLOW_SPILLS = "kernel in_place ns=100000 per_access=1000"
LAUNCH = "launch in_place block=256 buffer=0"


def fatbin(source="stateful.cu", **options):
    return compiled(source, "-fatbin", **options)


def program(work, code=None, loader="module"):
    return [APP, "device 0", f"{loader} 0 {code or fatbin()}", *work]


@dataclass
class Swept:
    rows: dict
    printed: list  # The program's lines, in all its runs.
    progress: str

    def runs(self):
        return self.progress.count("spillscope: run ")

    def winners(self):
        return [key for key, row in self.rows.items() if row["is_winner"]]


def sweep(work, *flags, code=None, loader="module", command=None, **variables):
    usual = ["--regs", "40,64", "--variants", "limit", "--sass", "never"]
    call = ["-f", "-o", "sweep.db", "--format", "json", *usual, *flags, "--"]
    command = command or program(work, code, loader)
    done = tool("sweep", *call, *command, env=environment(**variables))
    assert not [name for name in os.listdir() if name.startswith("spillscope-")]
    printed, bracket, table = done.stdout.partition("[\n")
    found = json.loads(bracket + table)
    rows = {(row["kernel"], row["register_limit"] or row["variant"]): row for row in found}
    return Swept(rows, printed.splitlines(), done.stderr)


def bare(work, **options):
    return run(*program(work, **options), env=environment()).stdout.splitlines()


@functools.cache
def unspilled_registers():
    """What in_place has under a limit of 64. As shipped it has 32, and spills."""
    return sweep([LAUNCH.replace("buffer=0", "")], "--regs", "64").rows["in_place", 64]["registers"]


def decision(*arguments):
    """What `report` says of the sweep, on one line."""
    return " ".join(tool("report", "sweep.db", *arguments).stdout.split())
