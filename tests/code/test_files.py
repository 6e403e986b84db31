"""The kinds of file that `inspect` reads, and those that it refuses."""

import os
import random
import shutil
import struct
from pathlib import Path

import pytest

from harness import (
    DATA,
    WORKLOADS,
    by_kernel,
    compiled,
    cubin,
    nvcc,
    refusal,
    tool,
    tool_json,
    values,
)

SEVERAL = [
    "-gencode=arch=compute_80,code=sm_80",
    "-gencode=arch=compute_90,code=[sm_90,compute_90]",
]


def figures(*arguments):
    return sorted(
        (row["kernel"], row["registers"], row["sites"]) for row in tool_json("inspect", *arguments)
    )


@pytest.mark.parametrize(
    "flags",
    [
        ["-c"],
        ["-lib"],
        ["-shared", "-Xcompiler=-fPIC"],
        ["-fatbin", "--compress-mode=none"],
        ["-fatbin", "--compress-mode=speed", "-Xfatbin=-compress-all"],
        ["-fatbin", "--compress-mode=size", "-Xfatbin=-compress-all"],
    ],
)
def test_each_container_gives_the_cubins_kernels(flags):
    shutil.copy(compiled("twin.cu", *flags), "my é file")
    assert len(figures(cubin("twin.cu"))) == 5
    assert figures("my é file") == figures(cubin("twin.cu"))
    assert os.listdir() == ["my é file"]


def test_an_unlinked_object_names_its_outside_callees():
    tool("inspect", "-q", "-o", "static.db", compiled("rdc_main.cu", "-dc"))
    assert values("static.db", "SELECT callee, kind FROM call_costs") == [
        ("far_helper(float const*, int)", "direct")
    ]


def test_what_needs_a_run_is_null():
    assert "Static" in tool("inspect", "-o", "static.db", cubin("zoo.cu")).stdout
    spill, clean = (by_kernel("static.db")[name] for name in ("k_spill", "k_clean"))
    for key in (
        "launches",
        "timed_launches",
        "mean_ns",
        "local_loads",
        "theoretical_occupancy",
        "est_lost_pct",
    ):
        assert spill[key] is None
    assert (spill["verdict"], spill["missing_reason"]) == (
        "not_measured",
        "the code was inspected, not run",
    )
    assert (clean["verdict"], clean["local_loads"]) == ("none", 0)
    assert values("static.db", "SELECT DISTINCT loads, sectors FROM local_traffic") == [
        (None, None)
    ]
    assert tool_json("report", "static.db")[0]["kernel"] == "k_spill"


def test_choosing_the_architecture():
    fat = compiled("twin.cu", "-fatbin", *SEVERAL, arch=None)
    held = "cubins for sm_80, sm_90; PTX for sm_90"
    done = tool("inspect", fat)
    assert "for sm_90" in done.stdout and held in done.stderr
    assert "for sm_80" in tool("inspect", "--arch", "80", fat).stdout
    assert f"no cubin for sm_100; it holds {held}" in refusal(
        "inspect", "--ptx=never", "--arch", "sm_100", fat
    )
    assert "'hopper' is not an architecture" in refusal("inspect", "--arch", "hopper", fat)


def test_files_without_cubins():
    assert "only PTX for sm_90" in refusal(
        "inspect", "--ptx=never", compiled("twin.cu", "-fatbin", arch="compute_90")
    )
    assert "only PTX for sm_90" in refusal("inspect", "--ptx=never", compiled("twin.cu", "-ptx"))
    assert "no CUDA device code" in refusal("inspect", "/bin/sh")
    Path("empty").touch()
    os.mkfifo("pipe")
    for name, words in [
        ("empty", "empty"),
        ("pipe", "not a regular file"),
        ("none", "No such file"),
    ]:
        assert f"cannot inspect {name}: " in refusal("inspect", name) and words in refusal(
            "inspect", name
        )


def test_the_input_is_never_the_output():
    shutil.copy(cubin("twin.cu"), "code")
    assert "is the file to inspect" in refusal("inspect", "code", "-fo", "./code")


@pytest.mark.parametrize(
    "size, words", [(1 << 40, "limit of 1024 MiB"), (1 << 29, "times its size")]
)
def test_an_entry_that_claims_to_unpack_hugely(size, words):
    fat = bytearray(
        compiled(
            "twin.cu", "-fatbin", "--compress-mode=size", "-Xfatbin=-compress-all"
        ).read_bytes()
    )
    struct.pack_into("<Q", fat, 16 + 56, size)
    Path("bomb").write_bytes(fat)
    assert words in refusal("inspect", "bomb")


@pytest.mark.parametrize("flag", ["-cubin", "-lib", "-fatbin"])
def test_damaged_files(flag):
    whole = compiled("twin.cu", "-lineinfo", flag).read_bytes()
    chance = random.Random(1)
    for cut in (10, 100, len(whole) // 2):
        Path("cut").write_bytes(whole[:cut])
        assert "cannot inspect cut" in refusal("inspect", "cut")
    for _ in range(25):
        damaged = bytearray(whole)
        for _ in range(30):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        Path("damaged").write_bytes(damaged)
        status = tool("inspect", "-qf", "-o", "static.db", "damaged", status=None).returncode
        assert status in (0, 2)
        if status == 0:
            tool(
                "query",
                "static.db",
                "SELECT source_chain(cubin_key, line_address) FROM access_costs",
            )


@pytest.mark.parametrize("path", ["dé jà/tracé 日本 😀.cu", "déjà/251.cu", "plain/é.cu"])
def test_a_source_path_outside_ascii(path):
    source = Path(path).resolve()
    source.parent.mkdir()
    shutil.copy(WORKLOADS / "twin.cu", source)
    nvcc("-arch=sm_90", "-cubin", "-lineinfo", source, "-o", "code")
    tool("inspect", "-q", "-o", "static.db", "code")
    lines = tool_json("show", "--table", "lines", "static.db", "k_clean")
    assert {row["path"] for row in lines} == {str(source)}
    assert f"{source.name}:7" in [row["line"] for row in lines]


def test_a_static_report_says_what_to_do_next():
    code = cubin("zoo.cu")
    assert "add -o FILE" in tool("inspect", code).stdout
    printed = " ".join(tool("inspect", "-o", "my code.db", code).stdout.split())
    assert (
        f"spillscope show 'my code.db' {by_kernel('my code.db')['k_spill']['kernel_id']}" in printed
    )
    assert "not counted" in tool("calls", "my code.db").stdout
    assert "not counted" not in tool("calls", DATA / "zoo.db").stdout
    assert "give --block" in " ".join(tool("occupancy", "my code.db").stdout.split())
