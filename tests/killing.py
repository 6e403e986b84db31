"""Kills recorded programs at random times, and checks what they leave."""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import value, whole_environment

KILLS = 200


def kill_after(seconds, command, variables, progress):
    """The launches made over 2 s before the kill, and those made in all."""
    with subprocess.Popen(
        command, env=whole_environment(variables), stdout=subprocess.PIPE, text=True
    ) as victim:
        printed = victim.stdout.readline()
        time.sleep(seconds)
        killed = time.monotonic()
        victim.kill()
        steps = progress((printed + victim.stdout.read()).splitlines())
    return max((count for at, count in steps if at < killed - 2), default=0), steps[-1][1]


def check_kills(command, variables, progress, launches_a_line, at_once):
    """`progress` turns the printed lines into pairs of a monotonic time and the launches so far."""

    def kill(number, seconds):
        output = {"SPILLSCOPE_OUTPUT": f"{number}.db"}
        return kill_after(seconds, command, {**variables, **output}, progress)

    chance = random.Random(5)
    with ThreadPoolExecutor(at_once) as pool:
        bounds = list(pool.map(kill, range(KILLS), [chance.uniform(0, 3) for _ in range(KILLS)]))
    assert sum(least > 0 for least, _ in bounds) > 30
    for number, (least, printed) in enumerate(bounds):
        path = f"{number}.db"
        assert least == 0 or os.path.exists(path)
        if os.path.exists(path):
            assert value(path, "PRAGMA integrity_check") == "ok"
            assert value(path, "SELECT complete FROM run_info") == 0
            launches = value(path, "SELECT total(launches) FROM kernel_summary")
            assert least <= launches <= printed + launches_a_line
