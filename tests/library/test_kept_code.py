"""A recording keeps the code of the kernels that matter, within limits on memory and its size."""

import os
import random
import shutil
from pathlib import Path

import pytest

from harness import by_kernel, cubin, run, tool_json, toolkit, value, values
from on_standin import record, released

KEPT = "SELECT name FROM kernels WHERE cubin_key IN (SELECT cubin_key FROM kept_cubins) ORDER BY 1"
PTX = """
.version 8.0
.target sm_90
.address_size 64
.visible .global .b8 table[%d] = {1};
.visible .entry k_00() { %s ret; }
"""
USES_LOCAL = """
.local .b32 array[64]; .reg .b32 index; .reg .b64 at, base;
mov.u32 index, %tid.x; mov.u64 base, array; mad.wide.u32 at, index, 4, base;
st.local.u32 [at], index; ld.local.u32 index, [array]; st.global.u32 [table], index;
"""


def cubins(count, table_bytes, noise_bytes=0, body=USES_LOCAL, first=0):
    """Files named after their one kernel, k_00 and on. Noise does not compress."""
    Path("one.ptx").write_text(PTX % (table_bytes + 100, body))
    run(toolkit("ptxas"), "-arch=sm_90", "one.ptx", "-o", "one")
    noise = b"\1" + random.Random(1).randbytes(noise_bytes) + bytes(table_bytes - noise_bytes)
    image = Path("one").read_bytes().replace(b"\1" + bytes(table_bytes), noise)
    names = [f"k_{number:02}" for number in range(first, first + count)]
    for name in names:
        Path(name).write_bytes(image.replace(b"k_00", name.encode()))
    return names


def use(name, ns):
    return f"module 1 {name}; kernel {name} ns={ns}; launch {name} from=1 times=2; sync; unload 1"


def kept():
    return [name for (name,) in values("run.db", KEPT)]


def test_a_recording_is_annotated_without_the_program():
    shutil.copy(cubin("zoo.cu"), "code")
    work = [
        "unload 0",
        "module 1 code",
        "kernel k_spill ns=5000000",
        "launch k_spill from=1 times=3",
    ]
    record(*work, "sync", "unload 1", flags=["--sampling", "first"])
    os.remove("code")
    path = f"{toolkit('nvdisasm').parent}:{os.environ['PATH']}"
    found = tool_json("annotate", "run.db", "k_spill", env={"PATH": path})
    assert (
        24
        < found["kernel"][0]["peak_live_registers"]
        <= by_kernel("run.db")["k_spill"]["registers"]
    )
    charged = value("run.db", "SELECT sum(samples) FROM access_costs")
    assert 0 < sum(line["charged_samples"] for line in found["lines"]) == pytest.approx(charged)


def test_code_that_was_not_launched_or_not_selected_is_not_kept():
    first, second = cubins(2, 1000)
    record(use(first, 1000), use(second, 1000), flags=["--kernel", second])
    assert kept() == [second] and value("run.db", "SELECT count(*) FROM kept_cubins") == 1


def test_large_code_is_kept_only_for_a_kernel_with_time_and_local_accesses():
    brief, long = cubins(2, 2**20, 2**20)
    (clean,) = cubins(1, 2**20, body="", first=2)
    record(use(brief, 1000), use(clean, 50_000_000), use(long, 5_000_000))
    assert kept() == [long]


def test_the_file_has_a_limit_and_minor_kernels_leave_room_in_it():
    minor = cubins(4, 200_000, 200_000)
    major = cubins(4, 2**20, 2**20, first=4)
    record(*(use(name, 1000) for name in minor), *(use(name, 5_000_000) for name in major))
    assert len(set(kept()) & set(major)) == 3 and len(set(kept()) & set(minor)) <= 2
    assert value("run.db", "SELECT sum(length(zstd)) FROM kept_cubins") <= 4 * 2**20


def test_memory_has_a_limit_and_small_code_still_gets_in():
    """Each large one is launched, so that unloading it does not free its copy."""
    large = cubins(24, 4 * 2**20, body="")
    (small,) = cubins(1, 1000, first=50)
    work = [use(name, 1000) for name in large]
    command, variables = released(*work[:10], "peak", *work[10:], use(small, 1000), "peak")
    full_kb, later_kb = map(int, run(*command, env=variables).stdout.split()[1::2])
    assert later_kb - full_kb < 14 * 4096 / 3 and kept() == [small]
