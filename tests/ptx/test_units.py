"""Programs linked with -rdc: their units' PTX, linking it again, and joining it."""

import re
from pathlib import Path

import pytest
from editing import (
    FLOATS,
    HEADER,
    Refusal,
    assembled,
    file_of,
    inlined,
    joined,
    kernel_of,
    opcodes,
    ptx,
    ptx_tool,
    resources,
    results,
    survey,
)

from harness import compiled, run, toolkit

SOURCES = "rdc_main.cu rdc_helper.cu"


def library(*flags, sources=SOURCES, **options):
    shared = ["-shared", "-Xcompiler=-fPIC", "-Xlinker=--allow-multiple-definition", "-lineinfo"]
    return compiled(f"{sources} no_runtime.cpp", *shared, *flags, **options)


def units():
    return [ptx(source, "-rdc=true") for source in SOURCES.split()]


def test_the_units_behind_a_linked_image_give_that_image_again():
    checksums = ptx_tool("units", library("-rdc=true"))
    run(toolkit("cuobjdump"), "-xelf", "all", "linked.fatbin")
    (shipped,) = Path().glob("*.cubin")
    assert checksums == ptx_tool("checksum", shipped)
    assert ptx_tool("compile", 90, "again,-,0,unit0.ptx,unit1.ptx") == "compiled\n"
    assert resources("again", "k_far") == resources(shipped, "k_far")
    assert opcodes("again") == opcodes(shipped)


def test_other_images_have_no_units():
    with pytest.raises(Refusal, match="no units"):
        ptx_tool("units", library(sources="rdc_helper.cu"))
    with pytest.raises(Refusal, match="no units"):
        ptx_tool("units", library("-rdc=true", arch="sm_100"))


def test_a_limit_holds_for_callees_in_other_units():
    main, helper = units()
    file_of(ptx_tool("limit", file_of(main), "k_far", 24), "main.ptx")
    file_of(helper, "helper.ptx")
    jobs = [f"{limit}.cubin,k_far,{limit},main.ptx,helper.ptx" for limit in (0, 24)]
    without, with_limit = ptx_tool("compile", 90, *jobs).splitlines()
    assert "max regcount of 24 calls function" in without and with_limit == "compiled"
    assert resources("24.cubin", "k_far")["REG"] == 24


def test_the_whole_program_needs_no_frame():
    text = joined(*units())
    assert assembled(text, "k_far") == {"REG": 48, "STACK": 0, "SHARED": 0}
    assert survey(text, "k_far")["obstacle"] == ""
    expected, called = results(text, "k_far", data=FLOATS)
    assert len(called) == 2
    assert results(inlined(text, "k_far"), "k_far", data=FLOATS) == (expected, set())


def test_lines_keep_their_files():
    sources = ["cures_rdc.cu", "cures_rdc_callees.cu", "variants.cu", "rdc_helper.cu"]
    texts = [ptx(source, "-rdc=true") for source in sources]

    def places(text):
        files = dict(re.findall(r'\.file\s+(\d+) "(.*)"', text))
        return {(files[f], line) for f, line in re.findall(r"(?:\.loc|_at)\s+(\d+) (\d+)", text)}

    text = joined(*texts)
    assert places(text) == set().union(*map(places, texts))
    assert ptx_tool("compile", 90, f"out,words,0,{file_of(text)}") == "compiled\n"


def returning(linkage, name, body):
    return f"""{linkage} .func (.param .b32 r) {name}() {{ .reg .u32 %r1; .reg .u64 %rd1;
        {body} st.param.b32 [r], %r1; ret; }}\n"""


def call(name):
    return f"{{ .param .b32 got; call (got), {name}, (); ld.param.u32 %r1, [got]; }}"


def test_names_mean_what_they_meant_to_the_linker():
    def private(number):
        variable = f".global .u32 own = {number};\n"
        return variable + returning("", "helper", "ld.global.u32 %r1, [own];")

    first = kernel_of(
        "".join(
            f"{call(name)} st.u8 [%out+{i}], %r1;"
            for i, name in enumerate(["helper", "far", "weak", "twin", "follow"])
        ),
        private(1)
        + ".extern .func (.param .b32 r) far();\n.extern .global .u32 late;\n"
        + ".global .u64 pointer = generic(late);\n"
        + returning(".weak", "weak", "mov.u32 %r1, 99;")
        + returning(".weak", "twin", "mov.u32 %r1, 4;")
        + returning("", "follow", "ld.global.u64 %rd1, [pointer]; ld.u32 %r1, [%rd1];"),
    )
    second = (
        HEADER.replace("8.0", "8.3")
        + private(2)
        + ".visible .global .u32 late = 5;\n"
        + returning(".visible", "far", f"{{ .reg .u32 own; mov.u32 own, 0; }} {call('helper')}")
        + returning(".visible", "weak", "mov.u32 %r1, 3;")
        + returning(".weak", "twin", "mov.u32 %r1, 4;")
        + returning(".visible", "follow", "mov.u32 %r1, 98;")
    )
    for text in joined(first, second), joined(second, first):
        assert text.startswith(".version 8.3")
        assert list(results(text, "k")[0][:5]) == [1, 2, 3, 4, 5]
        assembled(text, "k")


def test_what_no_unit_defines_is_declared_once():
    text = joined(ptx("obstacles.cu", "-rdc=true"), *units(), ptx("cures.cu", "-rdc=true"))
    assert len(re.findall(r"\.extern .* vprintf", text)) == 1
    run(toolkit("ptxas"), "-arch=sm_90", "-c", "-e", "prints", file_of(text), "-o", "out")


@pytest.mark.parametrize(
    "second, reason",
    [
        (kernel_of(""), "two of its units define k"),
        (HEADER + ".func f() {", "line 4 of its PTX"),
        (HEADER.replace("sm_90", "sm_90, debug"), "-G"),
    ],
)
def test_refuses(second, reason):
    with pytest.raises(Refusal, match=reason):
        joined(kernel_of(""), second)
