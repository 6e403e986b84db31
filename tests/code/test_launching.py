"""What a kernel's code says about launching it: whether it can wait, and the sizes it requires."""

import json
import re

import pytest

from harness import ARCHITECTURES, BUILD, compiled, cubin, nvcc, run, toolkit

# With -G, every access is generic and every atomic a call, so these look like waits.
UNCLEAR_WITHOUT_OPTIMISATION = {
    "runs_block_barrier",
    "runs_block_work_queue",
    "runs_double_product",
    "runs_float_maximum",
    "runs_last_block",
    "runs_long_work_queue",
    "runs_maximum_if_larger",
    "runs_shared_flag",
    "runs_volatile_local",
    "runs_work_queue",
}


def kernels(path):
    lines = run(BUILD / "tests/test_code", path).stdout.splitlines()
    assert lines
    return {kernel["symbol"]: kernel for kernel in map(json.loads, lines)}


def waiting(path):
    return {name for name, kernel in kernels(path).items() if kernel["can_wait"]}


def named_waits(path):
    names = {name for name in kernels(path) if name.startswith("waits_")}
    assert len(names) > 60 and len(kernels(path)) - len(names) > 20
    return names


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_waits_are_told_from_their_lookalikes(arch):
    path = cubin("waits.cu", arch=arch)
    assert waiting(path) == named_waits(path)


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_waits_are_found_in_separately_compiled_callees(arch):
    path = cubin("waits.cu", "-rdc=true", "-dlink", arch=arch)
    assert waiting(path) == named_waits(path)


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_no_wait_is_missed_in_debug_code(arch):
    path = compiled("waits.cu", "-cubin", "-G", arch=arch)
    assert waiting(path) - UNCLEAR_WITHOUT_OPTIMISATION == named_waits(path)


@pytest.mark.parametrize(
    ("sources", "flags", "expected"),
    [
        ("pair.cu", [], {"k_wait"}),
        ("zoo.cu", [], set()),
        ("cures.cu", [], set()),
        ("held_out.cu", [], set()),
        ("tricky.cu", [], set()),
        ("tricky.cu", ["-rdc=true", "-dlink"], set()),
        ("rdc_main.cu rdc_helper.cu", ["-rdc=true", "-dlink"], set()),
        ("cures_rdc.cu cures_rdc_callees.cu", ["-rdc=true", "-dlink"], set()),
    ],
)
def test_the_other_workloads_keep_their_counts(sources, flags, expected):
    assert waiting(cubin(sources, *flags)) == expected


def test_a_callee_that_is_not_linked_yet_may_wait():
    assert waiting(cubin("rdc_main.cu", "-rdc=true"))


def sizes(path):
    keys = ["threads", "block", "cluster", "grid_counts_clusters"]
    return {name: [kernel[key] for key in keys] for name, kernel in kernels(path).items()}


@pytest.mark.parametrize("arch", ["sm_90", "sm_100", "sm_120"])
def test_required_sizes_are_those_of_the_source(arch):
    none = [0, 0, 0]
    expected = {
        "k_free": [-1, none, none, False],
        "k_bounded": [128, none, none, False],
        "k_cluster": [-1, none, [2, 3, 1], False],
    }
    if int(re.search(r"release (\d+)", run(toolkit("nvcc"), "--version").stdout)[1]) >= 13:
        expected["k_block"] = [192, [32, 2, 3], [1, 1, 1], True]
        expected["k_block_and_cluster"] = [192, [32, 2, 3], [2, 1, 4], True]
    assert sizes(cubin("sizes.cu", arch=arch)) == expected


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_a_required_block_alone_is_a_launch_bound(arch, tmp_path):
    source = tmp_path / "required.ptx"
    source.write_text(
        ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k() .reqntid 64, 2 { ret; }"
    )
    nvcc("-cubin", f"-arch={arch}", source, "-o", tmp_path / "required.cubin")
    assert sizes(tmp_path / "required.cubin") == {"k": [128, [64, 2, 1], [0, 0, 0], False]}
