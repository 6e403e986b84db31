"""Each rule's advice names the right place, and following it in the source cures the kernel."""

import functools
import json
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from expected import CAUSES
from harness import WORKLOADS, by_kernel, cubin, program, tool, tool_json, value, values
from synthetic import with_kernels

ARCHITECTURES = ["sm_80", "sm_90", "sm_100"]
RDC = ["-rdc=true", "-dlink"]
HOPPER = ["-gencode", "arch=compute_90a,code=sm_90a"]
FLAGS = {"whole": [], "separate": RDC, "warpgroups": HOPPER, "debug": ["-G"]}
PICK = '_Pragma("unroll") for (int k = 0; k < {}; k++) {};'


class Case(NamedTuple):
    rule: str  # Of the first advice.
    says: str  # A pattern for its text.
    edits: dict[str, str]  # What following it changes in the source.


def inline(name):
    return {f"__noinline__ {name}(": f"__forceinline__ {name}("}


def bounds(kernel, old, new):
    return {f"{old} {kernel}(": f"{new} {kernel}("}


def fewer_blocks(kernel):
    return bounds(kernel, "(256, 4)", "(256, 2)")


WHOLE = {
    "limit_and_call": Case(
        "register_limit",
        "Ask for fewer blocks.* without the call to bump .* about 8[0-9] registers",
        fewer_blocks("limit_and_call"),
    ),
    "limit_and_printf": Case(
        "register_limit",
        "Ask for fewer blocks.* without the call to printf",
        fewer_blocks("limit_and_printf"),
    ),
    "callee_in_loop": Case(
        "register_limit", "Ask for fewer blocks(?!.*loop\\.$)", fewer_blocks("callee_in_loop")
    ),
    "held": Case("register_limit", "Raise __maxnreg__", bounds("held", "(40)", "(64)")),
    "one_block": Case(
        "register_limit",
        "all that one block of 1024 threads can have. Use smaller blocks",
        bounds("one_block", "(1024, 1)", "(512, 1)"),
    ),
    "all_registers": Case("register_limit", "Keep fewer values live", {"<260>": "<130>"}),
    "shared_spills": Case(
        "register_limit|shared_spills", "Raise __maxnreg__", bounds("shared_spills", "(48)", "(72)")
    ),
    "printf_in_loop": Case(
        "spills_around_call",
        "printf, so it cannot be inlined. Remove it, move it out of the loop, or call __trap",
        {'printf("round %d is negative\\n", round)': "__trap()"},
    ),
    "address_taken": Case(
        "array",
        r"goes to the call to accumulate at \S+ Inline accumulate \(__forceinline__\). "
        "Or pass and return by value.$",
        inline("void accumulate"),
    ),
    "address_passed_on": Case(
        "array",
        "Inline widen_twice .* also go to widen.$",
        {**inline("void widen"), **inline("void widen_twice")},
    ),
    "address_implied": Case("array", "^(?!.*index).*Inline powers_of", inline("void powers_of")),
    "copy_implied": Case(
        "parameter_copy", "Use a const reference.* Or inline weigh", {"Filter own": "Filter &own"}
    ),
    "one_index": Case(
        "array",
        r"^(?!.*unroll).*the index at whole.cu:\d+ is known only at run time. For each constant k",
        {"picked = bins[probe];": PICK.format(40, "picked = k <= probe ? bins[k] : picked")},
    ),
    "histogram": Case(
        "array",
        "^(?!.*unroll).*is known only at run time",
        {"bins[in[i]]++;": PICK.format(24, "bins[k] = k == in[i] ? bins[k] + 1 : bins[k]")},
    ),
    "rolled_loop": Case(
        "array", "^(?!.*run time).*not fully unrolled", {"#pragma unroll 2": "#pragma unroll"}
    ),
    "stored_pointer": Case("array", "a pointer to it that is stored", {"published[0] = pair;": ""}),
    "grown_stack": Case(
        "array",
        "by alloca.* shared memory",
        {
            "float *items = (float *)alloca(count * sizeof(float));": (
                "extern __shared__ float pool[]; float *items = pool + threadIdx.x * count;"
            )
        },
    ),
    "private_functor": Case(
        "parameter_copy",
        r"^(?!.*(declare|modif)).*Use a const reference.* Or inline Filter::operator\(\)",
        {"const Filter mine": "const Filter &mine"},
    ),
    "plain_functor": Case(
        "parameter_copy",
        "if the parameter is a __grid_constant__",
        {"(const Filter filter)": "(const __grid_constant__ Filter filter)"},
    ),
    "changed_parameter": Case(
        "parameter_copy",
        "changes the copy.* Leave the parameter as it is",
        {"filter.weights[tap] += 1;": "", "% 32];": "% 32] + (threadIdx.x % 32 == tap);"},
    ),
    "mutual_recursion": Case(
        "saved_registers",
        "^(?!.*Inline).*calls itself through (distance|nearer).* turn the recursion into a loop",
        {"= distance(tree, threadIdx.x)": "= distance_by_loop(tree, threadIdx.x)"},
    ),
    "prints": Case("printf_arguments", "Remove it", {'printf("%d\\n", count);': ""}),
    "helper_line": Case("range_reduction", "Use sinpi", {"sin(phase)": "sinpi(phase / M_PI)"}),
    "sine_and_cosine": Case(
        "range_reduction",
        "Use sinpi and cospi",
        {"cosf(angles": "cospif(angles", "sinf(angles": "sinpif(angles"},
    ),
}
SEPARATE = {
    "struct_by_value": Case(
        "arguments",
        "^(?!.*printf).*Inline advance .* fewer or smaller",
        inline("State advance"),
    ),
    "struct_returned": Case("arguments", "^A result.* Inline spread", inline("State spread")),
    "out_parameter": Case("array", "Inline split .*-dlto", inline("void split")),
    "fixed_frame": Case(
        "array",
        r"index at separate.cu:\d+ and separate.cu:\d+ is known only at run time",
        {
            "table[seed & 7] = index;": PICK.format(
                8, "table[k] = k == (seed & 7) ? index : table[k]"
            ),
            "return table[index];": "int x = 0; "
            + PICK.format(8, "x = k <= index ? table[k] : x")
            + " return x;",
        },
    ),
    "nested_calls": Case("saved_registers", "Inline norm_of", inline("float norm_of")),
}
WARPGROUPS = {
    "starved_role": Case(
        "role_budget",
        "setmaxnreg gives 24 registers. Raise that budget, and lower another",
        {"<24, 30, 240, 60>": "<56, 30, 224, 60>"},
    ),
    "serialised": Case(
        "serialised_wgmma",
        "^(?!.*loop).*__assertfail.* serialises the wgmma pipeline.* call __trap",
        {"assert(a != 0);": "if (a == 0) __trap();"},
    ),
}
CASES = {"whole": WHOLE, "separate": SEPARATE, "warpgroups": WARPGROUPS}
# For these targets, the compiler needs no stack.
NOT_IN_MEMORY = {
    ("sine_and_cosine", "sm_80"),
    ("sine_and_cosine", "sm_100"),
    ("plain_functor", "sm_100"),
}
BUILDS = [(name, arch) for name in ("whole", "separate") for arch in ARCHITECTURES]
BUILDS += [("warpgroups", None)]


@functools.cache
def source_of(name):
    return (WORKLOADS / "advice" / f"{name}.cu").read_text()


def inspected(path, output="static.db"):
    tool("inspect", "-qf", "-o", output, path)
    return output


def built(name, arch="sm_90", flags=None):
    flags = FLAGS[name] if flags is None else flags
    return inspected(
        cubin(f"advice/{name}.cu", *flags, arch=None if name == "warpgroups" else arch)
    )


def edited(name, edits):
    text = source_of(name)
    for old, new in edits.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    Path(f"{name}.cu").write_text(text)
    arch = None if name == "warpgroups" else "sm_90"
    return inspected(cubin(str(Path(f"{name}.cu").resolve()), *FLAGS[name], arch=arch), "cured.db")


def advice(path, kernel):
    """Without the remark that nothing was run."""
    found = tool_json("show", "--table", "advice", path, kernel)
    return [row for row in found if row["rule"] != "verdict"]


def marked_line(name, kernel):
    for number, line in enumerate(source_of(name).splitlines(), 1):
        if line.endswith(f"// {kernel}"):
            return f"{name}.cu:{number}"
    return None


def causes(path, kernel):
    return {cause for (cause,) in values(path, CAUSES, kernel)}


def shown(path, kernel):
    return " ".join(tool("show", path, kernel).stdout.split())


@pytest.mark.parametrize("name, arch", BUILDS)
def test_the_first_advice(name, arch):
    path = built(name, arch)
    for kernel, case in CASES[name].items():
        if (kernel, arch) in NOT_IN_MEMORY:
            assert by_kernel(path)[kernel]["stack_bytes"] == 0
            continue
        first = advice(path, kernel)[0]
        assert re.fullmatch(case.rule, first["rule"]), (kernel, first)
        assert re.search(case.says, first["advice"]), (kernel, first)
        assert marked_line(name, kernel) in (None, first["line"]), (kernel, first)


@pytest.mark.parametrize("name", CASES)
def test_following_it_removes_the_accesses(name):
    before = built(name)
    after = edited(
        name, {old: new for case in CASES[name].values() for old, new in case.edits.items()}
    )
    # These have a second fault, which had the second advice.
    still_print = ("limit_and_printf", "struct_by_value")
    for kernel in CASES[name]:
        assert causes(before, kernel) or by_kernel(before)[kernel]["serialises_wgmma"], kernel
        left = [row["rule"] for row in advice(after, kernel) if row["rule"] != "calls"]
        assert left == (["printf_arguments"] if kernel in still_print else []), kernel
        assert causes(after, kernel) == ({"call_args"} if kernel in still_print else set()), kernel


def test_inlining_cures_a_call_but_not_the_limit_or_a_recursion():
    (first,) = advice(built("whole"), "small_callee")
    assert (first["rule"], first["line"]) == ("calls", marked_line("whole", "small_callee"))
    assert first["advice"].endswith("Inline bump (__forceinline__).")
    after = edited("whole", {**inline("float bump"), **inline("float distance")})
    assert advice(after, "small_callee") == []
    assert causes(after, "limit_and_call") == {"spill"}
    assert causes(after, "mutual_recursion") == {"call_save"}


def test_link_time_optimisation_cures_what_it_is_advised_for():
    before = inspected(program("cures_rdc"))
    after = inspected(program("cures_lto"), "cured.db")
    for kernel, rule in (
        ("many_live", "spills_around_call"),
        ("hungry_callee", "callee_registers"),
    ):
        (found,) = [row for row in advice(before, f"{kernel}_fault") if row["rule"] == rule]
        assert "-dlto" in found["advice"] and advice(after, f"{kernel}_fault") == []


def test_a_routine_of_the_toolkit_is_named():
    first = advice(built("separate"), "toolkit_routine")[0]
    assert (first["rule"], first["line"]) == (
        "math_helper",
        marked_line("separate", "toolkit_routine"),
    )
    assert re.search("routine for lgamma.* Build without -rdc", first["advice"])
    assert advice(built("separate", flags=[]), "toolkit_routine") == []


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_causes_that_look_like_arrays(arch):
    path = built("whole", arch)
    assert causes(path, "printf_in_loop") == {"spill+", "call_args"}
    assert causes(path, "copy_implied") == {"param_copy"}
    assert causes(path, "sine_and_cosine") <= {"math"}
    lines = tool_json("show", "--table", "lines", path, "sines_around_array")
    source = source_of("whole").splitlines()
    assert "array" in {row["cause"] for row in lines}
    for row in lines:
        assert (row["cause"] == "array") == ("table[" in source[int(row["line"][9:]) - 1]), row

    path = built("separate", arch)
    assert causes(path, "struct_by_value") == causes(path, "struct_returned") == {"call_args"}
    assert causes(path, "out_parameter") == {"array"}
    assert causes(built("separate", arch, flags=[]), "struct_by_value") == {"call_args"}


def test_slow_paths_without_ptxas_optimising():
    Path("sines.cu").write_text(
        'extern "C" __global__ void sines(float *a) { a[1] = sinf(*a) * cosf(*a) + tanf(a[2]); }'
    )
    path = inspected(cubin(str(Path("sines.cu").resolve()), "-Xptxas", "-O0"))
    assert causes(path, "sines") == {"math"}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_an_aligned_frame_is_bounded(arch):
    path = built("separate", arch)
    kernel = by_kernel(path)["fixed_frame"]
    assert (kernel["stack_bounded"], kernel["stack_bytes"]) == (1, 40)
    assert "fixed_frame > lookup, 40 B" in shown(path, "fixed_frame")
    assert by_kernel(built("whole", arch))["grown_stack"]["stack_bounded"] == 0


def test_a_callee_is_in_the_loops_around_its_calls():
    depths = "SELECT DISTINCT function, loop_depth FROM access_costs WHERE kernel = ? ORDER BY 1"
    path = built("whole")
    assert values(path, depths, "callee_in_loop") == [("__internal_accurate_pow", 1)]
    assert {depth for _, depth in values(path, depths, "address_passed_on")} == {0}
    path = built("separate")
    assert values(path, depths, "nested_calls") == [("norm_of(float, float)", 1)]
    inner = "SELECT max(loop_depth) FROM call_site_costs WHERE callee = 'square(float)'"
    assert value(path, inner) == 1


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_a_debug_build(arch):
    path = built("debug", arch)
    assert by_kernel(path)["raise_all"]["is_debug"] == 1 and causes(path, "raise_all")
    (only,) = advice(path, "raise_all")
    assert "Build without -G" in only["advice"] and "debug build (-G)" in shown(path, "raise_all")
    path = built("debug", arch, flags=[])
    assert by_kernel(path)["raise_all"]["is_debug"] == 0 and advice(path, "raise_all") == []


def test_only_the_debug_part_of_a_program_is_called_so():
    objects = []
    for name, flags in (("slow", ["-G"]), ("fast", [])):
        Path(f"{name}.cu").write_text(f'extern "C" __global__ void {name}(int *a) {{ ++*a; }}')
        objects.append(Path(f"{name}.cubin").resolve())
        objects[-1].write_bytes(
            cubin(str(Path(f"{name}.cu").resolve()), "-rdc=true", *flags).read_bytes()
        )
    path = inspected(cubin(" ".join(map(str, objects)), "-dlink"))
    assert {name: row["is_debug"] for name, row in by_kernel(path).items()} == {
        "slow": 1,
        "fast": 0,
    }


def test_only_a_serialised_pipeline_is_called_so():
    kernels = by_kernel(built("warpgroups"))
    assert [name for name, row in kernels.items() if row["serialises_wgmma"] != 0] == ["serialised"]


def test_each_role_has_its_budget():
    path = built("warpgroups")
    assert re.search(
        r"budgets 24 \(\d+ spill sites\), 240 \(no spill sites\)", shown(path, "starved_role")
    )
    assert "budgets 40 (no spill sites), 232 (no spill sites)" in shown(path, "specialised")


def test_a_dropped_setmaxnreg():
    path = built("warpgroups", flags=HOPPER + RDC)
    (only,) = advice(path, "specialised")
    assert re.search("^Spills.* dropped setmaxnreg.* without -rdc", only["advice"])
    setters = {name: row["registers_set_by"] for name, row in by_kernel(path).items()}
    assert (setters["specialised"], setters["single"]) == ("setmaxnreg_dropped", "compiler")

    path = built("warpgroups")
    assert advice(path, "specialised") == []
    (only,) = tool_json("show", "--table", "advice", path, "unbounded_roles")
    assert "give the kernel __launch_bounds__" in only["advice"]
    cure = {"KERNEL unbounded_roles": "KERNEL __launch_bounds__(384, 1) unbounded_roles"}
    assert (
        by_kernel(edited("warpgroups", cure))["unbounded_roles"]["registers_set_by"] == "setmaxnreg"
    )


def test_the_page_has_the_advice_of_show_for_every_kernel():
    path = with_kernels(built("whole"), "many.db", 100)
    tool("html", "-o", "page.html", path)
    text = Path("page.html").read_text()
    on_page, _ = json.JSONDecoder().raw_decode(text, re.search(r'"advice": *(?=\[)', text).end())
    kernels = by_kernel(path)
    assert {row["kernel_id"] for row in on_page} == {row["kernel_id"] for row in kernels.values()}
    for name in ("copy3_printf_in_loop", "mutual_recursion", "one_index"):
        wanted = kernels[name]["kernel_id"]
        assert [row["advice"] for row in on_page if row["kernel_id"] == wanted] == [
            row["advice"] for row in tool_json("show", "--table", "advice", path, wanted)
        ]
