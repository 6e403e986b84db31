"""The overhead on train.py, whose bare runs differ by as much as the overhead itself."""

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

from ways import OPTIONS, available, check_ending, coverage, prefixes, print_table

NUMBERS = itertools.count()
AT_ONCE = 20  # Each takes about 0.6 GB while it waits.
ONLY_ONCE = ("Nsight Systems", "Nsight Compute")


class Trainer:
    """A process of paced.py."""

    def __init__(self, name, flags):
        self.name, self.output, self.printed = name, f"train{next(NUMBERS)}.db", ""
        prefix = prefixes(output=self.output, flags=flags)[name]
        self.process = subprocess.Popen(
            [str(word) for word in (*prefix, sys.executable, Path(__file__).with_name("paced.py"))],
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

    def tell(self, line):
        print(line, file=self.process.stdin, flush=True)

    def step_ms(self, steps):
        self.tell(steps)
        return float(self.read_until(r"([\d.]+) ms/step")[1])

    def end(self, coverages):
        self.process.stdin.close()
        self.read_until(None)
        check_ending(self.name, self.process.wait(), self.printed)
        if self.name == "spillscope":
            coverages.append(coverage(self.output))


@contextlib.contextmanager
def ready(names, flags=()):
    trainers = [Trainer(name, flags) for name in names]
    try:
        for trainer in trainers:
            trainer.read_until("paced: ready")
        yield trainers
    finally:
        for trainer in trainers:
            trainer.kill()


def whole_runs(steps, rounds, ways):
    figures, coverages = {name: [] for name in available(*ways)}, []
    order = [name for n in range(rounds) for name in figures if n == 0 or name not in ONLY_ONCE]
    for first in range(0, len(order), AT_ONCE):
        with ready(order[first : first + AT_ONCE]) as trainers:
            for trainer in trainers:
                figures[trainer.name].append(trainer.step_ms(steps))
                trainer.end(coverages)
                print(f"  {trainer.name}: {figures[trainer.name][-1]:.4g}", file=sys.stderr)
    print_table(f"train.py {steps}, ms a step", figures, coverages)


def train(rounds):
    whole_runs(100, rounds, ["bare", "spillscope", *ONLY_ONCE])


def train_long(rounds):
    whole_runs(1000, rounds, ["bare", "spillscope", "Nsight Systems"])


def train_steady(rounds):
    """Three processes of each way share one core, and take turns of four steps.

    Each runs for only a part of the time, so spillscope gets that part of its usual 1%.
    """
    ways = available("bare", "callback alone", "CUPTI alone", "spillscope")
    names = ways * 3
    figures, coverages = {name: [] for name in ways}, []
    with ready(names, ["--overhead", f"{1 / len(names):.2f}"]) as trainers:
        for trainer in trainers:
            trainer.step_ms(10)
            time.sleep(2.5 if trainer.name == "spillscope" else 0)  # It gives the counters back.
            trainer.tell("pin")
        shuffler = random.Random(0)
        for _ in range(5 * rounds):
            turns = {
                trainer: trainer.step_ms(4) for trainer in shuffler.sample(trainers, len(names))
            }
            for name, own in figures.items():
                own.append(statistics.mean(turns[each] for each in turns if each.name == name))
        for trainer in trainers:
            trainer.end(coverages)
    print_table("train.py in turns, ms a step", figures, coverages)
