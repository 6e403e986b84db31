"""The `inlined` variant, against __forceinline__ and in the interpreter."""

import pytest
from editing import FLOATS, Refusal, assembled, inlined, kernel_of, opcodes, ptx, ptx_tool, results

from harness import compiled, cubin


@pytest.mark.parametrize("name", ["noinline_2", "noinline_24", "lone_call"])
def test_gives_what_forceinline_gives(name):
    text, fault = ptx("cures.cu"), f"{name}_fault"
    cure = assembled(text, f"{name}_cure"), opcodes()
    assert (assembled(text, fault), opcodes()) != cure
    edited = inlined(text, fault)
    assert (assembled(edited, fault), opcodes()) == cure
    assert results(edited, fault, data=FLOATS, n=1)[0] == results(text, fault, data=FLOATS, n=1)[0]


FORMS = {
    "nvcc": lambda: ptx("variants.cu"),
    "fatbin": lambda: ptx_tool("extract", compiled("variants.cu", "-fatbin")),
    "cubin": lambda: ptx_tool("extract", cubin("variants.cu")),
    "CRLF and comments": lambda: ptx("variants.cu").replace(";\n", "; /* } call; { */\r\n"),
}
KERNELS = ["nested_calls", "mixed_widths", "by_value", "callee_array", "by_pointer"]


@pytest.mark.parametrize(
    "kernel, form", [(k, "nvcc") for k in KERNELS[1:]] + [(KERNELS[0], form) for form in FORMS]
)
def test_keeps_the_results(kernel, form):
    text = FORMS[form]()
    edited = inlined(text, kernel)
    expected, called = results(text, kernel)
    assert called and results(edited, kernel) == (expected, set())
    assembled(edited, kernel)
    assert "CALL" not in opcodes()


@pytest.mark.parametrize("kernel", ["callee_array", "mixed_widths"])
def test_the_frame_holds_one_array_and_no_parameters(kernel):
    assert assembled(inlined(ptx("variants.cu"), kernel), kernel)["STACK"] == 64


def test_leaves_recursion_and_pastes_what_is_around_it():
    text = ptx("variants.cu")
    edited = inlined(text, "recursion")
    assert results(edited, "recursion") == (results(text, "recursion")[0], {"_Z4pingj", "_Z4pongj"})
    assembled(edited, "recursion")


def function(body, name="f"):
    return f""".func (.param .b32 result) {name}(.param .b32 x) {{
        .reg .u32 %r<3>; .reg .pred %p; ld.param.u32 %r1, [x];
        {body} st.param.b32 [result], %r1; ret; }}\n"""


def call(name="f", guard=""):
    return f"""{{ .param .b32 x; .param .b32 result; st.param.b32 [x], %r1;
        {guard} call (result), {name}, (x); {guard} ld.param.u32 %r1, [result]; }}"""


LOAD, STORE = "ld.u32 %r1, [%in];", "st.u32 [%out], %r1;"
ODD = "and.b32 %r2, %i, 1; setp.eq.u32 %p, %r2, 1;"
ADD = "add.u32 %r1, %r1, 5;"
TRICKY = {
    "a guard": (function(ADD), f"{ODD} {call(guard='@!%p')}"),
    "a guarded return": (
        function(f"st.param.b32 [result], 7; setp.lt.s32 %p, %r1, 0; @%p ret; {ADD}"),
        call(),
    ),
    "one label in both": (function(f"bra L; {ADD} L: {ADD}"), f"bra L; {call()} L: {call()}"),
    "a register that hides the callee's variable": (
        ".global .u32 g = 9;\n" + function("ld.global.u32 %r2, [g]; add.u32 %r1, %r1, %r2;"),
        f".reg .u64 g; mov.u64 g, %in; {call()}",
    ),
    "parts of words": (
        function(
            """.reg .b16 %h, %g; .reg .s64 %w; ld.param.s8 %w, [x+3]; ld.param.v2.u8 {%h, %g}, [x];
            shr.u64 %w, %w, 40; st.param.b16 [result], %w; st.param.v2.b8 [result+2], {-2, %h};
            ret;"""
        ),
        call(),
    ),
    "a parameter's address": (
        function(".reg .u64 %a; mov.u64 %a, x; st.local.u32 [%a], 3; ld.local.u32 %r1, [%a];"),
        call(),
    ),
}


@pytest.mark.parametrize("case", TRICKY)
def test_keeps_the_results_of_handwritten_code(case):
    before, calls = TRICKY[case]
    text = kernel_of(LOAD + calls + STORE, before)
    edited = inlined(text, "k")
    assert results(edited, "k") == (results(text, "k")[0], set())
    assembled(edited, "k")


def test_keeps_the_labels_that_sections_refer_to():
    """Triton writes such sections, and such blanks."""
    body = f"$L__func_begin0: ld.b32 {{ %r1 }}, [ %in + 0 ]; {call()} {STORE}"
    text = kernel_of(body, function(ADD)) + ".section .debug_info { .b64 $L__func_begin0 }"
    assert "$L__func_begin0:" in inlined(text, "k")
    assembled(inlined(text, "k"), "k")


def tower(levels):
    """Each function calls the one before it twice."""
    calls = (function(2 * call(f"f{i}"), f"f{i + 1}") for i in range(levels))
    return function(ADD, "f0") + "".join(calls)


REFUSED = {
    "another module": (".extern .func (.param .b32 r) f(.param .b32 x);", call()),
    "that all calls share": (function(".shared .u32 s; st.shared.u32 [s], 1;"), call()),
    "alloca": (function(".reg .u64 %a; alloca.u64 %a, 8;"), call()),
    "in registers": (".func (.reg .b32 r) f(.reg .b32 x) { ret; }", "call (%r1), f, (%r1);"),
    "the form that compilers": (function(ADD), call().replace("call ", "call (x), f, (x); call ")),
    "over 200000 statements": (tower(30), call("f30")),
    "that a callee uses": (".global .u32 n;\n" + function("st.global.u32 [n], 1;"), call()),
    "line 9 of its PTX": ("", "mov ] ;"),
    "not understood": (function("add.u32 %r01, %r1, 1;"), call()),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refuses_handwritten_code(reason):
    before, calls = REFUSED[reason]
    with pytest.raises(Refusal, match=reason):
        inlined(kernel_of(calls, before), "k")


@pytest.mark.parametrize(
    "kernel, reason",
    [
        ("k_clean", "no calls"),
        ("k_recurse", "recursive"),
        ("k_indirect", "through a pointer"),
        ("k_trig", "math library"),
        ("k_absent", "lacks its body"),
    ],
)
def test_says_why_nothing_can_be_pasted(kernel, reason):
    with pytest.raises(Refusal, match=reason):
        inlined(ptx("zoo.cu"), kernel)
