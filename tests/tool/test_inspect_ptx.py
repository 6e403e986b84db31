"""`inspect` compiles PTX as a build would, says so, and passes nothing that it did not compile."""

import os
from pathlib import Path

import pytest

from harness import compiled, cubin, nvcc, refusal, run, tool, tool_json, toolkit, values

FIGURES = """
    SELECT name, architecture, registers, stack_bytes,
           (SELECT count(*) FROM access_sites a WHERE a.kernel_key = k.kernel_key)
    FROM kernels k ORDER BY name
"""
SKIPPED = "SELECT kernel, form FROM skipped_kernels ORDER BY 1"
ENTRY = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry %s() { %s; }\n"


def inspect(code, *flags, **options):
    return tool("inspect", "-qf", "-o", "static.db", *flags, code, **options).stderr


def figures(code, *flags):
    inspect(code, *flags)
    return values("static.db", FIGURES)


def fatbin(name, *images):
    run(toolkit("fatbinary"), f"--create={name}", "-64", *[f"--image3={i}" for i in images])
    return Path(name).read_bytes()


def beside_a_cubin(ptx):
    """Two fatbins in one file, as a linker joins them."""
    Path("own.ptx").write_text(ptx)
    parts = fatbin("a", f"kind=elf,sm=90,file={cubin('twin.cu')}") + fatbin(
        "b", "kind=ptx,sm=90,file=own.ptx"
    )
    Path("both").write_bytes(parts)
    return "both"


@pytest.mark.parametrize(
    "form, limit, target",
    [("-ptx", [], "sm_80"), ("-fatbin", [], "sm_90"), ("-c", ["-maxrregcount=64"], "sm_80")],
)
def test_the_figures_are_those_of_a_build(form, limit, target):
    source = compiled("pressure.cu", form, *limit, arch="compute_80")
    built = compiled("pressure.cu", "-cubin", f"-code={target}", *limit, arch="compute_80")
    expected = figures(built)
    assert values("static.db", "SELECT DISTINCT compiled_from_ptx FROM kernels") == [(0,)]
    said = inspect(source, *([] if target == "sm_80" else ["--arch", target]))
    assert f"compiled 1 module of PTX for {target}" in said
    assert values("static.db", FIGURES) == expected and values("static.db", SKIPPED) == []
    assert values("static.db", "SELECT DISTINCT compiled_from_ptx FROM kernels") == [(1,)]
    tool("check", "static.db", "--max-stack", "0", status=1)


def test_compiled_code_can_be_annotated():
    inspect(compiled("pressure.cu", "-ptx", "-lineinfo", arch="compute_90"))
    path = f"{toolkit('nvdisasm').parent}:{os.environ['PATH']}"
    text = tool("annotate", "static.db", "k_held", env={"PATH": path}).stdout
    assert "compiled from PTX" in text and "120 at pressure.cu" in text
    assert "cannot be compared with what was built" in " ".join(text.split())


def test_ptx_as_an_editor_saves_it():
    text = "\ufeff// " + "long " * 1000 + "\n" + ENTRY % ("k", "ret")
    Path("é k.ptx").write_bytes(text.replace("\n", "\r\n").encode())
    assert [row[:2] for row in figures("é k.ptx")] == [("k", 90)]


def test_only_fatbins_without_a_cubin_are_compiled():
    assert "compiled" not in inspect(compiled("twin.cu", "-fatbin"))
    assert "compiled 1 module" in inspect(beside_a_cubin(ENTRY % ("own", "ret")))
    assert values("static.db", "SELECT name FROM kernels WHERE compiled_from_ptx") == [("own",)]
    tool("check", "static.db", "--max-registers", "255")


def test_a_program_that_was_built_as_ptx_alone():
    Path("a.cu").write_text("static __global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n")
    nvcc("-arch=compute_90", "a.cu", "-o", "app")
    assert [row[:2] for row in figures("app")] == [("k()", 90)]
    assert values("static.db", SKIPPED) == []


def test_it_says_if_the_gpu_would_run_a_cubin_instead():
    code = compiled("twin.cu", "-fatbin", arch="sm_80")
    assert "runs the file's cubins for sm_80" in inspect(code, "--arch", "86")
    assert "runs the file's" not in inspect(code, "--arch", "90")


@pytest.mark.parametrize(
    "body, flags, variables, words",
    [
        ("frobnicate", [], {}, "does not compile"),
        ("ret", ["--ptx=never"], {}, "--ptx never"),
        ("ret", [], {"PATH": "/none", "CUDA_HOME": "/none"}, "no ptxas"),
        pytest.param("ret;" + ' .pragma "a";' * 200000 + "ret", [], {}, "--ptx always", id="large"),
    ],
)
def test_what_was_not_compiled_is_not_passed(body, flags, variables, words):
    said = inspect(beside_a_cubin(ENTRY % ("own", body)), *flags, env=variables)
    assert words in said and values("static.db", SKIPPED) == [("own", "ptx")]
    (found,) = tool_json("check", "static.db", "--max-registers", "255", status=3)
    assert (found["kernel"], found["rule"]) == ("own", "skipped")
    assert words in refusal("inspect", *flags, "b", env=variables)


def test_large_ptx_is_compiled_when_asked_for():
    code = beside_a_cubin(ENTRY % ("own", "ret;" + ' .pragma "a";' * 200000 + "ret"))
    assert "compiled 1 module" in inspect(code, "--ptx=always")
    assert "compiled 1 module" in inspect("own.ptx")


@pytest.mark.parametrize("flags, words", [(["-dc"], "-rdc code"), (["-c", "-Xptxas=-O1"], "-O1")])
def test_ptx_whose_options_would_change_the_code(flags, words):
    assert words in refusal("inspect", compiled("twin.cu", *flags, arch="compute_90"))


def test_ptx_for_a_newer_gpu():
    Path("k.ptx").write_text(ENTRY % ("k", "ret"))
    assert "no cubin for sm_80; it holds PTX for sm_90" in refusal("inspect", "--arch=80", "k.ptx")
    assert "not one of auto|always|never" in refusal("inspect", "--ptx=yes", "k.ptx")


@pytest.mark.parametrize("name", ["sm90", "90", "sm_90", "compute_90", "9.0", "SM90", "sm90a"])
def test_the_ways_to_write_an_architecture(name):
    assert "for sm_90" in tool("inspect", "--arch", name, cubin("twin.cu")).stdout


@pytest.mark.parametrize("name", ["", "sm", "sm_", "sm_90x", "9.", "9.00", "-90", "sm__90"])
def test_what_is_no_architecture(name):
    assert "is not an architecture" in refusal("inspect", f"--arch={name}", cubin("twin.cu"))


def test_a_file_without_kernels_says_why():
    Path("data.cu").write_text("__device__ int table[4] = {1};\n")
    nvcc("-arch=sm_90", "-fatbin", "data.cu", "-o", "data")
    words = "no kernel for sm_90. It holds cubins for sm_90; PTX for sm_90. What was read has only"
    assert words in " ".join(tool("inspect", "data").stdout.split()) and words in inspect("data")
    assert tool_json("inspect", "data") == []
    tool("check", "static.db", "--max-stack", "0", status=3)
