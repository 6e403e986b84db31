"""Overheads that are no larger than the difference between two bare runs.

The processes that are compared stay alive, and do a little work whenever they are told to.
"""

import contextlib
import itertools
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

from harness import program, run
from ways import (
    OPTIONS,
    TOOL,
    available,
    check_ending,
    coverage,
    other_builds,
    prefixes,
    print_table,
)

NUMBERS = itertools.count()
AT_ONCE = 20  # Each takes about 0.6 GB while it waits.
ONLY_ONCE = ("Nsight Systems", "Nsight Compute")
TRAINING = [sys.executable, Path(__file__).with_name("paced.py")]


class Worker:
    """A process of paced.py or paced_launches.cu."""

    def __init__(self, name, command, flags):
        self.name, self.output, self.printed = name, f"worker{next(NUMBERS)}.db", ""
        prefix = prefixes(output=self.output, flags=flags)[name]
        self.process = subprocess.Popen(
            [str(word) for word in (*prefix, *command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)

    def read_until(self, pattern):
        deadline = threading.Timer(OPTIONS.timeout, self.kill)
        deadline.start()
        try:
            for line in self.process.stdout:
                self.printed += line
                if pattern and (found := re.search(pattern, line)):
                    return found
        finally:
            deadline.cancel()
        assert not pattern, f"under {self.name} it failed, or outlasted --timeout:\n{self.printed}"
        return None

    def work(self, amount):
        """The time of each step or launch."""
        print(amount, file=self.process.stdin, flush=True)
        return float(self.read_until(r"([\d.]+) (ms/step|us/launch)")[1])

    def pin(self):
        """Moves all its threads, and those of the program that it runs, to one core."""
        for thread in Path("/proc").glob("[0-9]*/task/*"):
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(int(thread.parent.parent.name)) == self.process.pid:
                    os.sched_setaffinity(int(thread.name), {max(os.sched_getaffinity(0))})

    def end(self, coverages):
        self.process.stdin.close()
        self.read_until(None)
        check_ending(self.name, self.process.wait(), self.printed)
        if self.name == "stopped" and "CUPTI is detached" not in self.printed:
            print(f"CUPTI was not detached:\n{self.printed}", file=sys.stderr)
        if self.name == "spillscope":
            coverages.append(coverage(self.output))


@contextlib.contextmanager
def ready(names, command, flags=()):
    workers = [Worker(name, command, flags) for name in names]
    try:
        for worker in workers:
            worker.read_until("paced: ready")
        yield workers
    finally:
        for worker in workers:
            worker.kill()


def whole_runs(steps, rounds, ways):
    figures, coverages = {name: [] for name in available(*ways)}, []
    order = [name for n in range(rounds) for name in figures if n == 0 or name not in ONLY_ONCE]
    for first in range(0, len(order), AT_ONCE):
        with ready(order[first : first + AT_ONCE], TRAINING) as workers:
            for worker in workers:
                figures[worker.name].append(worker.work(steps))
                worker.end(coverages)
                print(f"  {worker.name}: {figures[worker.name][-1]:.4g}", file=sys.stderr)
    print_table(f"train.py {steps}, ms a step", figures, coverages)


def train(rounds):
    whole_runs(100, rounds, ["bare", "spillscope", *ONLY_ONCE])


def train_long(rounds):
    whole_runs(1000, rounds, ["bare", "spillscope", "Nsight Systems"])


def take_turns(title, command, ways, warm_up, amount, turns):
    """Three processes of each way share one core.

    Each runs for only a part of the time, so spillscope gets that part of its usual 1%.
    """
    names = available(*ways, *other_builds()) * 3
    figures, coverages = {name: [] for name in names}, []
    with ready(names, command, ["--overhead", f"{1 / len(names):.2f}"]) as workers:
        for worker in workers:
            worker.work(warm_up)
            if worker.name in ("spillscope", "stopped", *other_builds()):
                time.sleep(2.5)  # It gives the counters back, or leaves.
            if worker.name == "stopped":
                worker.work(amount)  # Its next launch detaches CUPTI.
            worker.pin()
        shuffler = random.Random(0)
        for _ in range(turns):
            times = {worker: worker.work(amount) for worker in shuffler.sample(workers, len(names))}
            for name, own in figures.items():
                own.append(statistics.mean(times[each] for each in times if each.name == name))
        for worker in workers:
            worker.end(coverages)
    print_table(title, figures, coverages)


def train_steady(rounds):
    ways = ["bare", "callback alone", "CUPTI alone", "spillscope", "stopped"]
    take_turns("train.py in turns, ms a step", TRAINING, ways, 10, 4, 5 * rounds)


def launches_steady(rounds):
    command = [program("paced_launches")]
    ways = ["bare", "CUPTI alone", "spillscope", "stopped", "apply"]
    if available("apply"):  # Its launches cost the same whichever program has the winners.
        narrow = ["--method", "replay", "--kernel", "k_spill", "--regs", 64]
        run(TOOL, "sweep", "-fo", "winners.db", *narrow, "--", program("zoo"), 5)
    take_turns("empty launches in turns, us each", command, ways, 20000, 5000, 10 * rounds)


def graph_steady(rounds):
    command, ways = [program("paced_launches"), "graph"], ["bare", "spillscope"]
    take_turns("a graph of one node in turns, us a launch", command, ways, 20000, 5000, 10 * rounds)
