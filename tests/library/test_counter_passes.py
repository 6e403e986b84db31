"""The counters must fit in one pass on every chip. NVIDIA's own CUPTI answers that with no GPU."""

import re

import pytest

from harness import ROOT, compiled, run, some, toolkit_root

CHIPS = ["TU102", "GA100", "GA102", "AD102", "GH100", "GB100", "GB202"]
STALLS = ["barrier", "wait", "membar", "drain", "long_scoreboard", "short_scoreboard", "selected"]


def passes(chip, *more):
    source = (ROOT / "collectors/counters.c").read_text()
    metrics = some(re.findall(r'^ +\[[A-Z_]+\] = "(.+)",$', source, re.M))
    header = next(toolkit_root().rglob("cupti_profiler_host.h"))
    cupti = next(header.parents[1].glob("lib*/libcupti.so.*"))
    flags = [f"-I{header.parent}", f"-L{cupti.parent}", f"-l:{cupti.name}"]
    counter = compiled("count_passes.cu", *flags)
    return int(run(counter, chip, *metrics, *more, env={"LD_LIBRARY_PATH": cupti.parent}).stdout)


@pytest.mark.parametrize("chip", CHIPS)
def test_the_counters_take_one_pass(chip):
    assert passes(chip) == 1


def test_more_counters_would_not():
    assert passes("GH100", *(f"smsp__warps_issue_stalled_{stall}.sum" for stall in STALLS)) > 1
