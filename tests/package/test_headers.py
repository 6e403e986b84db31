"""The library works whichever CUDA's headers built it. The stand-in CUPTI is as strict about the
sizes of structs as 12.6. `./dev test` fetches the headers, and builds with them."""

import re

import pytest

from harness import RELEASE, by_kernel, run, warnings
from on_standin import released

pytestmark = pytest.mark.skipif(
    not re.search(
        r"^SPILLSCOPE_OTHER_HEADERS:\w+=.", (RELEASE / "CMakeCache.txt").read_text(), re.M
    ),
    reason="this build has no SPILLSCOPE_OTHER_HEADERS",
)


def record_with(headers, **variables):
    command, environment = released(
        "kernel k_spill ns=5000000", "launch k_spill times=5", "sync", **variables
    )
    environment["CUDA_INJECTION64_PATH"] = RELEASE / f"other_headers/{headers}/libspillscope.so"
    assert warnings(run(*command, env=environment)) == []
    return by_kernel("run.db")["k_spill"]


@pytest.mark.parametrize("headers", ["12.6", "newest"])
@pytest.mark.parametrize("sass, source", [("never", "counters"), ("always", "sass")])
def test_it_counts_and_times(headers, sass, source):
    kernel = record_with(headers, SPILLSCOPE_SASS=sass)
    assert (kernel["counts_source"], kernel["launches"]) == (source, 5)
    assert kernel["local_loads"] > 0 and kernel["achieved_occupancy"] > 0 and kernel["mean_ns"] > 0


@pytest.mark.parametrize("headers", ["12.6", "newest"])
def test_it_samples(headers):
    assert record_with(headers, SPILLSCOPE_SAMPLING="first")["samples"] > 0
