"""`annotate` agrees with nvdisasm, names the lines that set values, and says what it lacks."""

import csv
import functools
import io
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from harness import (
    DATA,
    compiled,
    cubin,
    edited_copy,
    nvcc,
    refusal,
    rows,
    run,
    some,
    tool,
    tool_json,
    toolkit,
    value,
    values,
)

SECTIONS = """
    SELECT DISTINCT coalesce(f.name, k.name), coalesce(o.mangled_name, k.mangled_name),
                    f.start_offset, f.size_bytes
    FROM kernels k JOIN functions f USING (kernel_key)
    JOIN functions o ON o.kernel_key = f.kernel_key AND o.section = f.section AND o.start_offset = 0
    WHERE kernel_id = ?
"""


def inspected(code):
    tool("inspect", "-qf", "-o", "static.db", code)
    return "static.db"


def annotation(kernel, *flags, path="static.db", **options):
    return tool_json("annotate", path, kernel, *flags, **options)


def said(*arguments, **options):
    return " ".join(tool("annotate", *arguments, **options).stdout.split())


@pytest.fixture(autouse=True)
def nvdisasm_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{toolkit('nvdisasm').parent}:{os.environ['PATH']}")


def fake_nvdisasm(script):
    program = Path("bin/nvdisasm")
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return {"PATH": f"{program.parent.resolve()}:{os.environ['PATH']}"}


def counted_by_nvdisasm(code):
    """By section and offset. It asks for another layout than the tool does."""
    counts, section = {}, None
    for text in run(toolkit("nvdisasm"), "-c", "-lrm", "count", code).stdout.splitlines():
        if found := re.match(r"\s*\.section\s+\.text\.([^,]+)", text):
            section = found[1]
        elif found := re.match(r"\s*/\*(\w+)\*/.*?// \| *(\d*)", text):
            counts[section, int(found[1], 16)] = int(found[2] or 0)
    return counts


def check_live_registers(code, kernels):
    """`kernels` are ids in static.db."""
    expected = counted_by_nvdisasm(code)
    once = fake_nvdisasm(f'[ -e "seen$5" ] || {toolkit("nvdisasm")} "$@" >"seen$5"; cat "seen$5"')
    for kernel in some(kernels):
        found = annotation(kernel, "--sass", env=once)
        wanted = [
            (name, offset, count)
            for name, section, start, size in values("static.db", SECTIONS, kernel)
            for offset in range(start, start + size, 16)
            if (count := expected.get((section, offset))) is not None
        ]
        listed = found["instructions"]
        assert sorted((i["function"], i["code_offset"], i["live_registers"]) for i in listed) == (
            sorted(some(wanted))
        )
        for line in found["lines"]:
            here = [i for i in listed if (i["file"], i["line"]) == (line["file"], line["line"])]
            assert line["live_registers"] == max(i["live_registers"] for i in here)
        peak = max(i["live_registers"] for i in listed if "CALL" not in i["instruction"])
        assert found["kernel"][0]["peak_live_registers"] == peak
        outside = re.match(r"\d*", found["registers"][0]["note"] or "")[0]
        assert sum(i["defined_at_peak"] for i in listed) + int(outside or 0) == peak


@pytest.mark.parametrize(
    "arch, sources, flags",
    [
        ("sm_80", "zoo.cu", []),
        ("sm_90", "zoo.cu", []),
        ("sm_100", "zoo.cu", []),
        ("sm_90", "lifelike.cu", []),
        ("sm_90", "rdc_main.cu rdc_helper.cu", ["-rdc=true", "-dlink"]),
    ],
)
def test_live_registers_equal_nvdisasms(arch, sources, flags):
    code = compiled(sources, "-cubin", "-Xptxas", "-v", "-lineinfo", *flags, arch=arch)
    found = values(inspected(code), "SELECT kernel_id FROM kernels")
    check_live_registers(code, [kernel for (kernel,) in found])


@functools.cache
def marked_lines():
    text = (Path(__file__).parent.parent / "workloads/pressure.cu").read_text()
    found = [re.search(r"// (\w+)$", line) for line in text.splitlines()]
    return {mark[1]: number for number, mark in enumerate(found, 1) if mark}


def by_mark(found, column):
    figures = {line["line"]: line[column] for line in found["lines"]}
    return {mark: figures[number] for mark, number in marked_lines().items() if figures.get(number)}


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_100"])
def test_the_lines_that_set_what_is_live_at_the_peak(arch):
    inspected(cubin("pressure.cu", arch=arch))
    found = annotation("k_held")
    at_peak = by_mark(found, "defined_at_peak")
    # The peak can come before the last load, while the address that "early" made is still live.
    assert at_peak["many"] == 120 and at_peak["few"] in (19, 20) and at_peak.get("early", 0) <= 2
    assert [(row["role"], row["line"], row["registers"]) for row in found["registers"][1:3]] == [
        ("live_at_peak", f"pressure.cu:{marked_lines()[mark]}", count)
        for mark, count in [("many", 120), ("few", at_peak["few"])]
    ]
    assert len(found["registers"]) == 4 and found["registers"][0]["registers"] > 140


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_100"])
def test_a_kernel_with_255_registers(arch):
    """nvdisasm refuses to count those as they are."""
    inspected(cubin("pressure.cu", "-DHELD=260", arch=arch))
    found = annotation("k_held")
    (kernel,) = found["kernel"]
    assert kernel["registers"] == 255 and 250 <= kernel["peak_live_registers"] <= 253
    at_peak = by_mark(found, "defined_at_peak")
    assert at_peak["many"] + at_peak.get("few", 0) > 240


def test_a_call_does_not_set_what_is_kept_over_it():
    inspected(cubin("pressure.cu"))
    at_peak = by_mark(annotation("k_over_call"), "defined_at_peak")
    assert at_peak["kept"] == 6 and at_peak.get("call", 0) <= 1


def test_the_lines_that_set_what_is_spilled():
    inspected(cubin("pressure.cu"))
    found = annotation("k_spilled")
    stored = "SELECT sum(width_bytes) / 4 FROM access_costs WHERE is_store AND kernel = 'k_spilled'"
    spills = by_mark(found, "defined_spills")
    assert sum(line["defined_spills"] for line in found["lines"]) == value("static.db", stored)
    # Some are reloaded and stored again inside the loop. Only its counter and its sum are others.
    assert spills["loaded"] >= value("static.db", stored) - 2
    assert sum(line["local_sites"] for line in found["lines"]) == value(
        "static.db", "SELECT count(*) FROM access_costs WHERE kernel = 'k_spilled'"
    )
    text = said("static.db", "k_spilled")
    place = f"pressure.cu:{marked_lines()['loaded']}"
    assert f"set the most spilled registers: {spills['loaded']} at {place}" in text
    assert (
        f"The peak is {found['registers'][0]['registers']} live registers, at pressure.cu" in text
    )
    assert "values[k] = in[k * 32]; // loaded" in text
    assert re.search(r"spill pressure.cu:\d+ STL", said("static.db", "k_spilled", "--sass"))


def test_a_helper_has_the_line_of_its_call():
    inspected(cubin("zoo.cu"))
    (line,) = [line for line in annotation("k_trig")["lines"] if line["local_sites"]]
    assert "sin(" in line["text"]


def test_counts_of_a_recording_without_its_code():
    path = DATA / "zoo.db"
    lines = annotation("k_spill", path=path)["lines"]
    (kernel,) = rows(path, "SELECT * FROM kernel_summary WHERE kernel = 'k_spill'")
    for column in ("local_loads", "local_stores"):
        assert sum(line[column] or 0 for line in lines) == kernel[column] > 0
    assert {(line["live_registers"], line["defined_at_peak"]) for line in lines} == {(None, None)}
    assert "code was not kept in the recording" in said(path, "k_spill")


def test_code_comes_from_the_recording_or_else_the_same_build():
    shutil.copy(compiled("twin.cu", "-fatbin", "-lineinfo"), "the code")
    inspected("the code")
    assert values("static.db", "SELECT DISTINCT origin FROM kernels") == [
        (str(Path("the code").resolve()),)
    ]
    edited_copy("static.db", "bare.db", "DELETE FROM kept_cubins")
    edited_copy("static.db", "hurt.db", "UPDATE kept_cubins SET zstd = substr(zstd, 1, 99)")
    from_origin = annotation("k_clean", path="bare.db")
    os.rename("the code", "moved")
    shutil.copy(cubin("zoo.cu"), "the code")
    assert annotation("k_clean") == from_origin and from_origin["kernel"][0]["peak_live_registers"]
    assert annotation("k_clean", "--code", "moved", path="bare.db") == from_origin
    assert "was not kept" in said("bare.db", "k_clean") and "--code" in said("bare.db", "k_clean")
    assert "is damaged" in said("hurt.db", "k_clean")
    assert "another build" in refusal("annotate", "bare.db", "k_clean", "--code", "the code")
    assert "--code none: No such file" in refusal("annotate", "bare.db", "k_clean", "--code=none")


@pytest.mark.parametrize("packing", [[], ["--compress-all"]])
def test_the_kept_code_is_capped_and_favours_local_accesses(packing):
    """Each object is a small cubin with 3 MB of noise."""
    Path("one.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".visible .global .b8 noise[3000100] = {1};\n.visible .entry k_0() { ret; }\n"
    )
    run(toolkit("ptxas"), "-arch=sm_90", "one.ptx", "-o", "one.cubin")
    noise = b"\1" + random.Random(1).randbytes(3_000_000)
    noisy = Path("one.cubin").read_bytes().replace(b"\1" + bytes(3_000_000), noise)
    images = []
    for number in range(3):
        Path(f"{number}.cubin").write_bytes(noisy.replace(b"k_0", b"k_%d" % number))
        images.append(f"--image3=kind=elf,sm=90,file={number}.cubin")
    images.append(f"--image3=kind=elf,sm=90,file={compiled('zoo.cu', '-cubin')}")
    run(toolkit("fatbinary"), "--create=all", "-64", *packing, *images)
    kept = "SELECT name FROM kernels JOIN kept_cubins USING (cubin_key)"
    names = {name for (name,) in values(inspected("all"), kept)}
    assert "k_spill" in names and len(names & {"k_0", "k_1", "k_2"}) == 2
    assert Path("static.db").stat().st_size < 8.5 * 2**20


def test_without_nvdisasm_the_rest_is_shown():
    inspected(cubin("pressure.cu"))
    nowhere = {"PATH": "/none", "CUDA_HOME": "/none"}
    done = tool("annotate", "--format=json", "static.db", "k_spilled", env=nowhere)
    found = json.loads(done.stdout)
    assert "nvdisasm was not found" in done.stderr and found["registers"][0]["role"] == "missing"
    assert sum(line["local_sites"] for line in found["lines"]) > 10
    assert {line["live_registers"] for line in found["lines"]} == {None}
    for flags, words in [([], "// loaded"), (["--sass"], "spill pressure.cu:")]:
        text = said("static.db", "k_spilled", *flags, env=nowhere)
        assert "nvdisasm was not found" in text and words in text


@pytest.mark.parametrize(
    "script, words",
    [
        ("echo 'nvdisasm fatal   : Too new'; exit 1", "nvdisasm failed: Too new"),
        ("echo nonsense", "printed none of the kernel's instructions"),
        ('[ "$3" = --no-dataflow ] && exec {} "$@"; exit 1', "Live registers are missing"),
    ],
)
def test_a_failing_nvdisasm(script, words):
    inspected(cubin("pressure.cu"))
    Path("scratch").mkdir()
    variables = fake_nvdisasm(script.format(toolkit("nvdisasm")))
    text = said("static.db", "k_spilled", env={**variables, "TMPDIR": Path("scratch").resolve()})
    assert words in text and "// loaded" in text and os.listdir("scratch") == []


def test_without_lineinfo_the_instructions_are_shown():
    inspected(compiled("zoo.cu", "-cubin"))
    text = said("static.db", "k_call")
    assert "build the code with -lineinfo" in text and "CALL.REL" in text
    assert re.search(r"live registers, at offset 0x\w+ of k_call", text)


def test_sources_that_moved_or_changed():
    source = Path("my work/src/a b.cu").resolve()
    source.parent.mkdir(parents=True)
    body = "\t*out = 7; // \033[2J <b>"
    source.write_bytes(
        f'\ufeffextern "C" __global__ void k(int *out) {{\r\n{body}\r\n}}\r\n'.encode()
    )
    nvcc("-arch=sm_90", "-cubin", "-lineinfo", source, "-o", "code")
    inspected("code")
    quick = fake_nvdisasm("exit 1")

    def state(*flags):
        found = annotation("k", *flags, env=quick)
        (file,) = found["files"]
        assert file["file"] == str(source)
        return file["state"], {line["line"]: line["text"] for line in found["lines"]}[2]

    assert state() == ("same", body)
    text = said("static.db", "k", env=quick)
    assert "\\x1b[2J" in text and "\\x0d" not in text and "changed" not in text
    table = tool("annotate", "--format=csv", "static.db", "k", env=quick).stdout
    assert next(csv.DictReader(io.StringIO(table)))["text"].startswith('extern "C"')

    os.utime(source, (5, 5))
    assert state() == ("other_time", body)
    assert "may have changed" in said("static.db", "k", env=quick)
    Path("far/down").mkdir(parents=True)
    os.rename("my work", "far/down/moved")
    assert state() == ("missing", None) and "--source-dir" in said("static.db", "k", env=quick)
    for folder in ("far/down/moved", "far/down/moved/src", "far"):
        assert state("--source-dir", "bin", "--source-dir", folder) == ("other_time", body)

    moved = Path("far/down/moved/src/a b.cu")
    Path("far/a b.cu").write_text("another file\nof that name\n")
    assert state("--source-dir=far") == ("other_time", body)
    moved.write_bytes(moved.read_bytes() + b"\n")
    assert state("--source-dir=far/down") == ("changed", body)
    assert "has changed since the build" in said("static.db", "k", "--source-dir=far", env=quick)
    assert "none is not a folder" in refusal("annotate", "static.db", "k", "--source-dir=none")


def test_a_source_outside_ascii_is_found_but_cannot_be_compared():
    Path("dé jà").mkdir()
    Path("dé jà/é.cu").write_text("__global__ void k(int *out) { *out = 7; }\n")
    nvcc("-arch=sm_90", "-cubin", "-lineinfo", "dé jà/é.cu", "-o", "code")
    text = said(inspected("code"), "k", env=fake_nvdisasm("exit 1"))
    assert "dé jà/é.cu cannot be compared" in text and "*out = 7;" in text


def test_wrong_calls():
    assert "matches these kernels" in refusal("annotate", DATA / "zoo.db", "k_c")
    assert "no such kernel in that run" in refusal("annotate", DATA / "zoo.db", "k_call", "--run=4")
