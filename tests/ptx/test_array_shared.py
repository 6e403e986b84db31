"""The `array_shared` variant: what it keeps, and what it refuses."""

import re
import struct

import pytest
from editing import (
    FLOATS,
    WORDS,
    Refusal,
    assembled,
    file_of,
    inlined,
    kernel_of,
    opcodes,
    ptx,
    ptx_tool,
    results,
    shared,
)
from interpreter import Fault

SHAPE, THREADS = (3, 2, 2), 12


def slices_bytes(text):
    return int(re.search(r"\$slices\[(\d+)\]", text)[1])


def test_the_interpreter_gives_what_the_source_says():
    words = struct.unpack("256I", WORDS)
    expected = []
    for i in range(THREADS):
        array = [words[i * 5 + k] * 0x100000001B3 for k in range(16)]
        for t in range(3):
            array[words[i + t] & 15] += t + 1
        expected.append(sum(a % 2**32 * 31 ** (15 - k) for k, a in enumerate(array)) % 2**64)
    out, _ = results(ptx("variants.cu"), "words", SHAPE)
    assert list(struct.unpack_from(f"{THREADS}Q", out)) == expected


def test_the_interpreter_notices_wrong_slices():
    text = ptx("variants.cu")
    edited = shared(text, "longs", THREADS)

    def with_stride(stride):
        return results(edited.replace("%$thread, 72,", f"%$thread, {stride},"), "longs", SHAPE)

    assert with_stride(56) != results(text, "longs", SHAPE) == with_stride(72)
    for stride, fault in [(68, "misaligned"), (80, "outside")]:
        with pytest.raises(Fault, match=fault):
            with_stride(stride)


@pytest.mark.parametrize(
    "kernel, word_bytes",
    [
        ("bytes", 4),
        ("halves", 4),
        ("words", 4),
        ("longs", 8),
        ("three_arrays", 8),
        ("either_space", 4),
        ("beside_shared", 4),
    ],
)
def test_keeps_the_results(kernel, word_bytes):
    text = ptx("variants.cu")
    edited = shared(text, kernel, THREADS)
    assert results(edited, kernel, SHAPE) == results(text, kernel, SHAPE)
    assert slices_bytes(edited) / THREADS / word_bytes % 2 == 1
    assert assembled(text, kernel)["STACK"] > 0 == assembled(edited, kernel)["STACK"]


@pytest.mark.parametrize("source, kernel", [("zoo", "k_array"), ("held_out", "histogram_fault")])
def test_leaves_no_local_access(source, kernel):
    text = ptx(f"{source}.cu")
    edited = shared(text, kernel, 256)
    assert results(edited, kernel, data=FLOATS) == results(text, kernel, data=FLOATS)
    assert assembled(edited, kernel)["STACK"] == 0
    assert {"LDS", "STS"} == {"LDS", "STS", "LDL", "STL"} & set(opcodes())


@pytest.mark.parametrize("kernel", ["callee_array", "mixed_widths"])
def test_moves_arrays_after_their_callees_are_pasted(kernel):
    text = ptx("variants.cu")
    edited = shared(inlined(text, kernel), kernel, THREADS)
    assert results(edited, kernel, SHAPE)[0] == results(text, kernel, SHAPE)[0]
    assert assembled(edited, kernel)["STACK"] == 0


def test_refuses_a_frame_that_a_callee_sees():
    with pytest.raises(Refusal, match="reaches a callee"):
        shared(ptx("variants.cu"), "by_pointer", THREADS)


def test_a_larger_block_fails_even_after_a_new_limit():
    edited = shared(ptx("variants.cu"), "words", THREADS)
    with pytest.raises(Fault, match="too large"):
        results(edited, "words", (THREADS + 1, 1, 1))
    limited = ptx_tool("limit", file_of(edited), "words", 40)
    assert results(limited, "words", SHAPE) == results(edited, "words", SHAPE)
    with pytest.raises(Fault, match="trap"):
        results(limited, "words", (1, THREADS + 1, 1))


FILL = """.local .align 16 .b8 frame[32]; mov.u64 %rd1, frame;
    ld.v4.u32 {%r1, %r2, %r3, %r4}, [%in];
    st.local.v4.u32 [%rd1], {%r1, %r2, %r3, %r4}; st.local.v4.u32 [frame+16], {%r4, %r3, %r2, 1};"""
LOAD = "ld.local.u32 %r1, [%rd2]; st.u32 [%out], %r1;"
TRICKY = {
    "or for add": f"or.b64 %rd2, %rd1, 12; {LOAD}",
    "or of a bit that is set": f"add.u64 %rd3, %rd1, 20; or.b64 %rd2, %rd3, 12; {LOAD}",
    "a load over its own address": """ld.local.v2.u64 {%rd1, %rd2}, [%rd1+16];
        st.u64 [%out], %rd2;""",
    "a guard, a sink and a negative offset": """add.u64 %rd2, %rd1, 32; setp.lt.u32 %p, %i, 3;
        @!%p ld.local.cs.v4.u32 {%r1, _, %r2, %r3}, [%rd2+-16];
        st.v4.u32 [%out], {%r1, %r2, %r3, %r4};""",
    "a loop over pointers": """mov.u64 %rd2, %rd1; add.u64 %rd3, %rd1, 32;
        L: ld.local.u32 %r2, [%rd2]; mad.lo.u32 %r1, %r1, 3, %r2; add.u64 %rd2, %rd2, 4;
        setp.ne.u64 %p, %rd2, %rd3; @%p bra L; st.u32 [%out], %r1;""",
    "an inner register of the same name": f"""add.u64 %rd2, %rd1, 8; {LOAD}
        {{ .reg .u64 %rd1; mov.u64 %rd1, 7; st.u64 [%out+8], %rd1; }}""",
}


@pytest.mark.parametrize("case", TRICKY)
def test_keeps_the_results_of_handwritten_code(case):
    text = kernel_of(FILL + TRICKY[case])
    edited = shared(text, "k", 6)
    assert results(edited, "k") == results(text, "k")
    assert assembled(edited, "k")["STACK"] == 0


@pytest.mark.parametrize(
    "body, reason",
    [
        ("cvta.local.u64 %rd2, %rd1; st.u64 [%out], %rd2;", "stored in memory"),
        ("st.local.v2.u64 [%rd1], {%in, %rd1};", "stored in memory"),
        ("L: st.u64 [%out], %rd2; mov.u64 %rd2, %rd1; bra L;", "stored in memory"),
        ("mad.wide.u32 %rd3, %i, 16, %rd1; or.b64 %rd2, %rd3, 4;", "frame's alignment"),
        ("or.b64 %rd2, %rd1, 16;", "frame's alignment"),
        ("L: or.b64 %rd2, %rd1, 4; add.u64 %rd1, %rd1, 4; bra L;", "frame's alignment"),
        ("or.b64 %rd2, %in, %rd1;", "goes into or"),
        ("and.b64 %rd2, %rd1, -16;", "goes into and"),
        ("cvt.u32.u64 %r1, %rd1;", "goes into cvt"),
        ("mov.b64 {%r1, %r2}, %rd1;", "goes into mov"),
        ("add.u64 %rd2, %rd1, %rd1;", "goes into add"),
        ("sub.u64 %rd2, %in, %rd1;", "goes into sub"),
        ("setp.eq.u64 %p, %rd1, 0;", "goes into setp"),
        ("cvta.local.u64 %rd2, %rd1; isspacep.local %p, %rd2;", "goes into isspacep"),
        ("cvta.local.u64 %rd2, %rd1; atom.add.u32 %r1, [%rd2], 1;", "goes into atom"),
        ("cvta.to.local.u64 %rd2, %in;", "cannot be traced"),
        ("ld.local.u32 %r1, [%in];", "cannot be traced"),
        (".reg .b128 q; ld.local.b128 q, [%rd1];", "16 bytes"),
        ("alloca.u64 %rd2, 8;", "alloca"),
        ("mov.u32 %r1, %total_smem_size;", "size of its shared memory"),
    ],
)
def test_refuses_what_it_cannot_prove(body, reason):
    with pytest.raises(Refusal, match=reason):
        shared(kernel_of(FILL + body), "k", 6)


def test_refuses_an_access_that_is_aligned_by_luck():
    with pytest.raises(Refusal, match="wider than"):
        shared(kernel_of(".local .align 4 .b8 a[8]; ld.local.u64 %rd1, [a];"), "k", 6)


def test_counts_the_shared_memory_that_the_kernel_has_already():
    before = ".shared .b8 used[160], unused[9000];\n.func f() { st.shared.u8 [used], 1; }"
    text = kernel_of(f"{FILL} .shared .b8 own[32]; call f;", before)
    assert slices_bytes(shared(text, "k", 100, 3792)) == 3600
    with pytest.raises(Refusal, match="100 threads would need 3792 bytes"):
        shared(text, "k", 100, 3791)


@pytest.mark.parametrize(
    "directives, threads, left",
    [
        (".maxntid 256, 2 .minnctapersm 2", 64, [".minnctapersm 2", ".maxntid 64"]),
        (".maxntid 32", 32, [".maxntid 32"]),
        (".reqntid 32, 4", 128, [".reqntid 32"]),
        (".maxnreg 40", 64, [".maxnreg 40", ".maxntid 64"]),
    ],
)
def test_has_a_slice_for_each_thread_that_can_be_launched(directives, threads, left):
    edited = shared(kernel_of(FILL, directives=directives), "k", 64)
    assert slices_bytes(edited) == 36 * threads
    assert re.findall(r"\.(?:max|min|req)n\w+ \d+", edited) == left
    assembled(edited, "k")
