"""Whether each verb that reads a recording grows in step with its ranks, and with its kernels.

The recordings repeat the zoo's, with its sites, counts and calls, and then also with samples. Times
are CPU seconds, the least of the rounds: each verb has one thread, and reads from the page cache.
"""

import functools
import re
import resource
import subprocess

from harness import DATA, by_kernel, edited_copy, run
from synthetic import ALL_SAMPLED, as_rank, with_kernels, with_ranks
from ways import OPTIONS, TOOL

MOST_RATIO = 12  # For ten times the input.
MOST_SECONDS = 2  # For 1,000 ranks or kernels.
VIEWS = [
    "kernel_summary",
    "launch_shapes",
    "local_traffic",
    "call_costs",
    "function_costs",
    "stall_costs",
    "access_costs",
    "call_site_costs",
]
SERIES = ["ranks", "kernels", "sampled ranks", "sampled kernels"]


def saved(source, target):
    """As the tool writes a file: in today's format, and with its kept summary."""
    run(TOOL, "merge", "-fo", target, source)
    return target


@functools.cache
def seed(is_sampled):
    zoo = saved(DATA / "zoo.db", "zoo.db")
    return edited_copy(zoo, "sampled_zoo.db", ALL_SAMPLED) if is_sampled else zoo


@functools.cache
def recording(series, count):
    repeat = with_ranks if "ranks" in series else with_kernels
    return saved(repeat(seed("sampled" in series), "draft.db", count), f"{series} {count}.db")


def merge_inputs(series, count):
    if "ranks" not in series:
        return [recording(series, count)]
    return [as_rank(seed("sampled" in series), f"rank{rank}.db", rank) for rank in range(count)]


def calls_of_verbs():
    """For each row, a function from the series and the count to the tool's arguments."""
    spill = by_kernel(DATA / "zoo.db")["k_spill"]["kernel_id"]

    def reading(*words):
        return lambda *size: [recording(*size) if word == "FILE" else word for word in words]

    return {
        "report": reading("report", "FILE"),
        "report --by-run --all": reading("report", "--by-run", "--all", "FILE"),
        "calls": reading("calls", "FILE"),
        "occupancy": reading("occupancy", "FILE"),
        "show": reading("show", "FILE", spill),
        "html": reading("html", "-fo", "page.html", "FILE"),
        "diff": reading("diff", "FILE", "FILE"),
        "check": reading("check", "--baseline", "FILE", "FILE"),
        "merge": lambda *size: ["merge", "-fo", "merged.db", *merge_inputs(*size)],
        **{
            f"query {view}": reading("query", "--format", "csv", "FILE", f"SELECT * FROM {view}")
            for view in VIEWS
        },
    }


def cpu_seconds(arguments):
    """Infinite if it was stopped at --timeout."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    try:
        done = subprocess.run(
            [TOOL, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            timeout=OPTIONS.timeout,
        )
    except subprocess.TimeoutExpired:
        return float("inf")
    assert done.returncode == 0, f"{arguments[:6]} failed:\n{done.stderr}"
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def print_row(title, seconds):
    """`seconds` is by count. Returns whether it keeps to both limits."""
    ratios = [seconds[count] / seconds[count // 10] for count in list(seconds)[1:]]
    faults = [
        *([f"grows over {MOST_RATIO} times"] if max(ratios) > MOST_RATIO else []),
        *([f"over {MOST_SECONDS} s"] if seconds[1000] >= MOST_SECONDS else []),
    ]
    print(
        f"  {title:40}",
        *(f"{each:8.3f}" for each in seconds.values()),
        *(f"{ratio:6.1f} x" for ratio in ratios),
        f" {', '.join(faults) or 'ok'}",
        flush=True,
    )
    return not faults


def scale(rounds):
    counts = [count for count in (100, 1000, 10000) if count <= OPTIONS.largest]
    print(
        f"CPU seconds for {', '.join(map(str, counts))}, and each over the one before;",
        f"the limits are {MOST_RATIO} times, and {MOST_SECONDS} s for 1000",
    )
    kept = []
    for series in SERIES:
        for name, arguments_for in calls_of_verbs().items():
            if not re.search(OPTIONS.only, title := f"{series}: {name}"):
                continue
            calls = {count: arguments_for(series, count) for count in counts}
            seconds = {
                count: min(cpu_seconds(arguments) for _ in range(rounds))
                for count, arguments in calls.items()
            }
            kept.append(print_row(title, seconds))
    print(f"{sum(kept)} of {len(kept)} keep to both limits")
