"""Kills, a full disk and no memory: the file opens, and the program goes on."""

import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import RELEASE, by_kernel, run, warnings
from killing import check_kills
from on_standin import released


def test_200_kills_at_random_times():
    def progress(lines):
        return [(int(line.split()[1]) / 1000, count) for count, line in enumerate(lines, 1)]

    command, variables = released("repeat 9999 launch k_spill; clock at; sleep 20")
    check_kills(command, variables, progress, launches_a_line=1, at_once=25)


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
        assert path.exists() or "nothing is recorded" in done.stderr, number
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
