"""Calls ptx_tool and ptxas on texts, in the test's own folder."""

import json
import random
import re
import struct
from pathlib import Path

from interpreter import Block

from harness import BUILD, compiled, run, toolkit

PTX_TOOL = BUILD / "tests/ptx_tool"
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
WORDS = random.Random(1).randbytes(1024)
FLOATS = struct.pack("1024f", *(byte / 32 for byte in WORDS)) * 16


class Refusal(Exception):
    pass


def ptx(source, *flags):
    return compiled(source, "-ptx", "-lineinfo", *flags).read_text()


def file_of(text, name="input.ptx"):
    Path(name).write_bytes(text.encode())
    return name


def ptx_tool(*arguments, **options):
    done = run(PTX_TOOL, *arguments, status=None, **options)
    if done.returncode == 1:
        raise Refusal(done.stdout)
    assert done.returncode == 0, done.stderr
    return done.stdout


def inlined(text, kernel):
    return ptx_tool("inline", file_of(text), kernel)


def shared(text, kernel, threads, most_bytes=49152):
    return ptx_tool("shared", file_of(text), kernel, threads, most_bytes)


def joined(*texts):
    return ptx_tool("join", *(file_of(text, f"unit{i}.ptx") for i, text in enumerate(texts)))


def survey(text, kernel):
    return json.loads(ptx_tool("survey", file_of(text), kernel))


def resources(cubin, kernel):
    """REG, STACK and SHARED, as cuobjdump gives them."""
    listing = run(toolkit("cuobjdump"), "-res-usage", cubin).stdout
    line = re.search(rf"Function {kernel}:\n(.*)", listing)[1]
    return {name: int(count) for name, count in re.findall(r"(REG|STACK|SHARED):(\d+)", line)}


def assembled(text, kernel):
    run(toolkit("ptxas"), "-arch=sm_90", "-e", kernel, file_of(text), "-o", "kernel.cubin")
    return resources("kernel.cubin", kernel)


def opcodes(cubin="kernel.cubin"):
    listing = run(toolkit("nvdisasm"), "-c", cubin).stdout
    found = re.findall(r"^\s+/\*\w+\*/\s+(?:@\S+ )?(\w+)", listing, re.M)
    return sorted(opcode for opcode in found if opcode != "NOP")


def results(text, kernel, shape=(6, 1, 1), data=WORDS, n=3):
    """What a kernel (in, out, n) writes, and the functions that it called."""
    block = Block(text)
    _, out = block.launch(kernel, shape, data, bytes(512), n)
    assert any(out)
    return out, block.called


def kernel_of(body, before="", directives=""):
    """A module with a kernel k, which starts with its thread's number in %i, and with its own
    places in the input and the output in %in and %out."""
    return f"""{HEADER}{before}
        .visible .entry k(.param .u64 in, .param .u64 out, .param .u32 n) {directives} {{
        .reg .u64 %in, %out, %rd<9>; .reg .u32 %i, %r<9>; .reg .pred %p;
        mov.u32 %i, %tid.x; ld.param.u64 %in, [in]; ld.param.u64 %out, [out];
        mad.wide.u32 %in, %i, 16, %in; mad.wide.u32 %out, %i, 16, %out;
        {body}
        ret; }}
        """
