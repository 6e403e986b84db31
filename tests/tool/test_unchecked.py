"""`check` does not pass code that `inspect` skipped, or that is not linked yet."""

from pathlib import Path

import pytest

from harness import compiled, edited_copy, nvcc, run, tool, tool_json, values

SKIPPED = "SELECT kernel, form, architecture FROM skipped_kernels ORDER BY 1"
HEAVY_CALLEE = """
__device__ __noinline__ void heavy(float *data, int rounds) {
    float live[80];
    for (int i = 0; i < 80; i++)
        live[i] = data[i * 999];
    #pragma unroll 1
    while (rounds--)
        #pragma unroll
        for (int i = 0; i < 80; i++)
            live[i] += live[(i + 3) % 80] * live[i];
    for (int i = 0; i < 80; i++)
        data[i * 999] = live[i];
}
"""
LIGHT_KERNEL = """
__device__ void heavy(float *data, int rounds);
extern "C" __global__ void light(float *data, int rounds) { heavy(data + threadIdx.x, rounds); }
"""


def kernels(*names):
    return "".join(
        f'extern "C" __global__ void {name}(int *out) {{ *out = 1; }}\n' for name in names
    )


def build(name, source, *flags):
    Path(f"{name}.cu").write_text(source)
    nvcc(f"{name}.cu", *flags, "-o", name)
    return name


def archive(name, *members):
    run("ar", "rc", name, *members)
    return name


def inspect(code, *flags, output="static.db"):
    """Leaves PTX alone, as inspect does by itself where there is too much of it."""
    return tool("inspect", "-qf", "--ptx=never", "-o", output, *flags, code).stderr


def unchecked(*arguments, status=3):
    found = tool_json("check", *arguments, status=status)
    return [(row["kernel"], row["rule"], row["reason"]) for row in found]


@pytest.mark.parametrize(
    "flags, name, form, held_as",
    [
        (["-arch=compute_90", "-c"], "hidden", "ptx", "PTX for sm_90"),
        (["-arch=compute_90", "-c", "--compress-mode=none"], "hidden", "ptx", "PTX for sm_90"),
        (["-arch=sm_80", "-c"], "hidden", "cubin", "code for sm_80"),
        (["-gencode=arch=compute_90,code=lto_90", "-dc"], None, "lto_ir", "LTO IR for sm_90"),
    ],
)
def test_a_kernel_without_a_cubin(flags, name, form, held_as):
    seen = build("seen.o", kernels("seen"), "-arch=sm_90", "-c")
    library = archive("both.a", seen, build("hidden.o", kernels("hidden"), *flags))
    assert f"that exists only as {held_as}" in inspect(library)
    assert f"that exists only as {held_as}" in tool("inspect", "--ptx=never", library).stdout
    assert values("static.db", SKIPPED) == [(name, form, int(held_as[-2:]))]
    label = name or "fatbin 2"
    for rule in (["--max-registers", "255"], ["--baseline", "static.db"]):
        assert unchecked("static.db", *rule) == [(label, "skipped", f"it exists only as {held_as}")]
        assert unchecked("static.db", *rule, "--allow", label, status=0) == []
    text = tool("check", "static.db", "--max-registers", "1", status=1).stdout
    assert f"{label} cannot be checked" in text and "1 kernel regressed, 1 could not" in text


def test_a_program_with_one_fatbin_of_ptx():
    own = "static __global__ void own(int *out) { *out = 1; }\nvoid %s() { own<<<1, 1>>>(0); }\n"
    first = build("a.o", own % "a" + "int main() {}", "-arch=sm_90", "-c")
    second = build("b.o", own % "b", "-arch=compute_90", "-c")
    nvcc("-arch=sm_90", first, second, "-o", "app")
    inspect("app")
    assert values("static.db", SKIPPED) == [("own(int*)", "ptx", 90)]
    assert unchecked("static.db", "--max-stack", "0", "--allow", "own", status=0) == []


def test_other_forms_of_a_kernel_that_was_read_are_not_skipped():
    forms = [
        "-gencode=arch=compute_80,code=[sm_80,compute_80]",
        "-gencode=arch=compute_90,code=[sm_90,compute_90]",
    ]
    assert "skipped" not in inspect(compiled("twin.cu", "-fatbin", "-lineinfo", *forms, arch=None))
    assert unchecked("static.db", "--max-registers", "255", status=0) == []


@pytest.mark.parametrize("older, taken", [(2, 90), (3, 80)])
def test_the_newest_architecture_unless_it_has_under_half_the_kernels(older, taken):
    names = [f"old{number}" for number in range(1, older)]
    source = kernels("shared") + f"#if __CUDA_ARCH__ < 900\n{kernels(*names)}#endif\n"
    both = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]
    said = inspect(build("fat", source, "-fatbin", *both))
    assert values("static.db", "SELECT DISTINCT architecture FROM kernel_summary") == [(taken,)]
    sentence = "sm_80, which has the most kernels, 3 by name; the newest, sm_90, has only 1"
    assert (sentence in said) == (taken == 80)
    inspect("fat", "--arch", "90", output="90.db")
    assert values("90.db", SKIPPED) == [(name, "cubin", 80) for name in names]

    inspect("fat", "--arch", "80", output="80.db")
    tool("merge", "-o", "all.db", "80.db", "90.db")
    assert unchecked("all.db", "--max-stack", "0", status=0) == []


def test_copies_of_a_static_kernel_count_once():
    own = "static __global__ void own(int *out) { *out = 1; }\nvoid use() { own<<<1, 1>>>(0); }"
    copy = build("copy.o", own, "-arch=sm_80", "-c")
    run("ar", "qc", "all.a", copy, copy, copy, build("new.o", kernels("k"), "-arch=sm_90", "-c"))
    said = inspect("all.a")
    assert (
        "reading sm_90;" in said and "skipped 1 kernel that exists only as code for sm_80" in said
    )
    assert values("static.db", SKIPPED) == [("own(int*)", "cubin", 80)] * 3


def test_a_kernel_that_the_baseline_skipped_is_not_new():
    seen = build("seen.o", kernels("seen"), "-arch=sm_90", "-c")
    inspect(archive("a.a", seen, compiled("zoo.cu", "-c", arch="compute_90")), output="before.db")
    inspect(archive("b.a", seen, compiled("zoo.cu", "-c")))
    found = unchecked("static.db", "--baseline", "before.db")
    assert ("k_spill", "match", "the baseline has it only as PTX for sm_90") in found
    assert "lacks what inspect skipped" in tool("diff", "before.db", "static.db").stderr


@pytest.mark.parametrize("sources", [[HEAVY_CALLEE + LIGHT_KERNEL], [HEAVY_CALLEE, LIGHT_KERNEL]])
def test_objects_before_their_device_link(sources):
    objects = [build(f"{i}.o", text, "-arch=sm_90", "-dc") for i, text in enumerate(sources)]
    inspect(archive("unlinked.a", *objects))
    # Format 1 did not store whether code was linked.
    old = edited_copy("static.db", "old.db", "PRAGMA user_version = 1")
    for path in ("static.db", old):
        for rule in (["--max-registers", "64"], ["--max-stack", "999"], ["--baseline", path]):
            found = unchecked(path, *rule)
            assert found and all("before its device link" in reason for *_, reason in found)
        assert unchecked(path, "--max-registers", "8", status=1) == [
            ("light", "max_registers", None)
        ]
        shown = " ".join(tool("show", path, "light").stdout.split())
        assert "registers 24 before the device link" in shown and "callee sets" not in shown
        assert "before its device link" in tool("report", path).stdout
    unchecked("static.db", "--max-spills", "0", status=0 if len(sources) == 1 else 3)

    nvcc("-arch=sm_90", "-dlink", *objects, "-o", "linked.o")
    inspect("linked.o", output="linked.db")
    assert unchecked("linked.db", "--max-registers", "64", status=1) == [
        ("light", "max_registers", None)
    ]
    assert unchecked("linked.db", "--max-registers", "255", "-b", "linked.db", status=0) == []
    assert "device link" not in tool("show", "linked.db", "light").stdout
    assert "1 kernel is device-linked in only one" in tool("diff", "static.db", "linked.db").stderr
    assert tool("diff", "linked.db", "linked.db").stderr == ""


def test_a_pointer_can_lead_to_spills_in_another_object():
    source = 'extern "C" __global__ void pointed(void (*callee)()) { callee(); }\n'
    inspect(build("a.o", source + kernels("plain"), "-arch=sm_90", "-dc"))
    ((kernel, rule, reason),) = unchecked("static.db", "--max-spills", "0")
    assert (kernel, rule) == ("pointed", "max_spills") and "before its device link" in reason
