"""Kills, a full disk and no memory: the file opens, and the program goes on."""

import os
import random
import resource
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import RELEASE, by_kernel, cubin, run, value, whole_environment
from on_standin import released, warnings


def kill_at(number, seconds):
    command, variables = released(
        "repeat 9999 launch k_spill; clock at; sleep 20", SPILLSCOPE_OUTPUT=f"{number}.db"
    )
    with subprocess.Popen(
        command, env=whole_environment(variables), stdout=subprocess.PIPE
    ) as victim:
        printed = victim.stdout.readline()
        time.sleep(seconds)
        killed_ms = time.monotonic() * 1000
        victim.kill()
        launched_ms = [
            int(line.split()[1]) for line in (printed + victim.stdout.read()).splitlines()
        ]
    return sum(at < killed_ms - 2000 for at in launched_ms), len(launched_ms) + 1


def test_200_kills_at_random_times():
    cubin("zoo.cu")
    chance = random.Random(5)
    with ThreadPoolExecutor(25) as pool:
        bounds = list(pool.map(kill_at, range(200), [chance.uniform(0, 3) for _ in range(200)]))
    assert sum(least > 0 for least, _ in bounds) > 30
    for number, (least, most) in enumerate(bounds):
        path = f"{number}.db"
        assert least == 0 or os.path.exists(path)
        if os.path.exists(path):
            assert (
                value(path, "PRAGMA integrity_check"),
                value(path, "SELECT complete FROM run_info"),
            ) == ("ok", 0)
            assert least <= value(path, "SELECT total(launches) FROM kernel_summary") <= most


def test_a_full_disk_keeps_the_last_good_file():
    command, variables = released("launch k_call")
    run(*command, env=variables)
    room = os.path.getsize("run.db") + 4096
    os.remove("run.db")

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command, variables = released(
        "launch k_call",
        "sleep 1200",
        "launch k_spill times=3 ; launch k_indirect grow=1 times=300",
        "say fine",
    )
    done = run(*command, env=variables, preexec_fn=limit_files)
    assert (done.stdout, len(warnings(done)), os.listdir()) == ("fine\n", 1, ["run.db"])
    assert list(by_kernel("run.db")) == ["k_call"]


def test_every_allocation_can_fail():
    work = [
        "repeat 4 launch k_recurse; launch k_clean",
        "graph begin stream=1; launch k_call stream=1",
        "graph end stream=1; graph instantiate; graph launch times=2",
        "executions k_recurse",
    ]
    command, variables = released(*work, LD_PRELOAD=RELEASE / "tests/libscarce.so")
    total = int(run(*command, env=variables).stderr.split()[-1])
    truth = by_kernel("run.db")

    def fail_one(number):
        path = Path(f"{number}.db")
        done = run(*command, env={**variables, "SCARCE_FAIL": number, "SPILLSCOPE_OUTPUT": path})
        assert done.stdout == "k_recurse ran 4\n" and len(warnings(done)) <= 1, number
        assert path.exists() or warnings(done), number
        for name, kernel in (by_kernel(path) if path.exists() else {}).items():
            assert kernel["launches"] == truth[name]["launches"] or not kernel["launches_exact"], (
                number
            )
            for key in ("mean_ns", "local_loads", "calls"):
                assert kernel[key] == truth[name][key] or (
                    kernel[key] is None and kernel["missing_reason"]
                ), (number, key)
        path.unlink(missing_ok=True)

    assert total > 200
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fail_one, range(1, total + 1, 1 + total // 1500)))
