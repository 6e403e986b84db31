"""The cubin reader against NVIDIA's own tools, on every supported architecture."""

import re
from collections import Counter

import pytest

from harness import ARCHITECTURES, compiled, rows, run, tool, toolkit, toolkit_root, value, values

BUILDS = [
    *((arch, "zoo.cu", []) for arch in ARCHITECTURES),
    *((arch, "tricky.cu", []) for arch in ARCHITECTURES),
    *((arch, "tricky.cu", ["-rdc=true"]) for arch in ARCHITECTURES),
    *((arch, "cures_rdc.cu cures_rdc_callees.cu", ["-rdc=true"]) for arch in ("sm_80", "sm_90")),
    ("sm_90", "cures.cu", []),
    ("sm_90", "zoo.cu", ["-G"]),
]
WIDTHS = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16}

# The symbol of each function, and that of the function whose section holds it.
FUNCTIONS = """
    SELECT f.*, coalesce(f.mangled_name, k.mangled_name) AS symbol,
           (SELECT coalesce(o.mangled_name, k.mangled_name) FROM functions o
            WHERE o.kernel_key = f.kernel_key AND o.section = f.section AND o.start_offset = 0
           ) AS owner
    FROM functions f JOIN kernels k USING (kernel_key)
"""


@pytest.fixture(params=BUILDS, ids=lambda build: "-".join([*build[:2], *build[2]]))
def code(request):
    arch, sources, flags = request.param
    linking = ["-dlink"] if "-rdc=true" in flags else []
    lines = [] if "-G" in flags else ["-lineinfo"]
    path = compiled(sources, "-cubin", "-Xptxas", "-v", *lines, *flags, *linking, arch=arch)
    tool("inspect", "-q", "-o", "static.db", path)
    return path


def disassembly(path):
    """Yields each instruction's section, offset, text and source lines, the innermost first."""
    section, lines, is_fresh = None, [], True
    for text in run(toolkit("nvdisasm"), "-c", "-gi", path).stdout.splitlines():
        if found := re.match(r"\s*\.section\s+\.text\.([^,]+)", text):
            section, lines = found[1], []
        elif found := re.match(r'\s*//## File ".*?([^/"]+)", line (\d+)', text):
            lines = ([] if is_fresh else lines) + [f"{found[1]}:{found[2]}"]
            is_fresh = False
        elif found := re.match(r"\s*/\*(\w+)\*/\s+(?:@\S+ )?(.*)", text):
            is_fresh = True
            yield section, int(found[1], 16), found[2], lines


def reachable(path):
    """The instructions of the functions that some kernel can reach."""
    spans = {}
    for function in rows("static.db", FUNCTIONS):
        start = function["start_offset"]
        spans.setdefault(function["owner"], []).append(range(start, start + function["size_bytes"]))
    return [
        one for one in disassembly(path) if any(one[1] in span for span in spans.get(one[0], []))
    ]


def test_accesses_and_calls_agree_with_nvdisasm(code):
    functions = {f["symbol"] for f in rows("static.db", FUNCTIONS)}
    accesses, calls = set(), set()
    for section, offset, text, _ in reachable(code):
        opcode, *modifiers = text.split()[0].split(".")
        target = re.search(r"`\((.*)\)", text)
        if opcode in ("LDL", "STL"):
            width = max([WIDTHS[word] for word in modifiers if word in WIDTHS], default=4)
            accesses.add((section, offset, opcode == "STL", width))
        elif opcode == "CALL" and re.search(r" U?R\d", text):
            calls.add((section, offset, None))
        elif opcode == "CALL" and not target[1].startswith(".L_"):
            calls.add((section, offset, target[1]))
            assert target[1] in functions | {"vprintf", "malloc", "__assertfail"}
    joined = f"JOIN ({FUNCTIONS}) f USING (kernel_key, function_no)"
    sql = f"SELECT owner, code_offset, is_store, width_bytes FROM access_sites {joined}"
    assert accesses and set(values("static.db", sql + " WHERE space = 'local'")) == accesses
    sql = f"""SELECT owner, code_offset, coalesce(external_name, (SELECT mangled_name FROM functions
              WHERE kernel_key = c.kernel_key AND function_no = callee_no))
              FROM call_sites c {joined}"""
    ours = {(section, offset): callee for section, offset, callee in values("static.db", sql)}
    assert calls and ours.keys() == {call[:2] for call in calls}
    assert all(callee in (None, ours[section, offset]) for section, offset, callee in calls)


def test_spills_and_saves_agree_with_ptxas(code):
    pattern = r"properties for (\S+)\n.*?(\d+) bytes spill stores, (\d+) bytes spill loads"
    told = Counter(re.findall(pattern, code.with_suffix(".log").read_text()))
    sql = f"""
        SELECT symbol, total(width_bytes * is_store), total(width_bytes * NOT is_store)
        FROM ({FUNCTIONS})
        LEFT JOIN (SELECT * FROM access_sites WHERE cause IN ('spill', 'call_save'))
        USING (kernel_key, function_no)
        WHERE NOT is_helper
          AND kernel_key NOT IN (SELECT kernel_key FROM access_sites WHERE space = 'shared')
        GROUP BY kernel_key, function_no"""
    ours = values("static.db", sql)
    assert any(stores for _, stores, _ in ours)
    for symbol, stores, loads in ours:
        name = symbol.split("$")[2] if symbol.startswith("$") else symbol
        assert (name, f"{stores:.0f}", f"{loads:.0f}") in told


def test_resources_agree_with_cuobjdump(code):
    usage = run(toolkit("cuobjdump"), "-res-usage", code).stdout
    told = re.findall(r"Function (\S+):\s+REG:(\d+) STACK:(\w+)", usage)
    ours = """SELECT mangled_name, registers || '', coalesce(stack_bytes || '', 'UNKNOWN')
              FROM kernel_summary"""
    assert value("static.db", "SELECT count(*) FROM kernel_summary") >= 6
    assert set(values("static.db", ours)) <= set(told)


def test_source_lines_agree_with_nvdisasm(code):
    sql = f"""SELECT owner || '+' || code_offset, source_chain(cubin_key, line_address)
              FROM access_costs JOIN ({FUNCTIONS}) USING (kernel_key, function_no)
              WHERE NOT is_helper"""
    ours = dict(
        line.split(",", 1)
        for line in tool("query", "--format", "csv", "static.db", sql).stdout.splitlines()[1:]
    )
    told = {
        f"{section}+{offset}": " < ".join(lines) for section, offset, _, lines in disassembly(code)
    }
    assert ours and ours == {site: told[site] for site in ours}


def test_nccls_pointers_are_not_followed():
    found = sorted(toolkit_root().glob("lib64/libnccl.so.*"))
    if not found:
        pytest.skip("the toolkit has no NCCL")
    tool("inspect", "-q", "--arch", "sm_90", "-o", "static.db", found[0])
    most = (
        "SELECT max(sites) FROM (SELECT sum(sites) AS sites FROM local_traffic GROUP BY kernel_id)"
    )
    assert 0 < value("static.db", most) <= 100000
    unfollowed = "SELECT DISTINCT verdict FROM kernel_summary WHERE stack_bounded IS NULL"
    assert values("static.db", unfollowed) == [("not_measured",)]


def test_all_of_cublas_agrees_with_cuobjdump():
    found = sorted(toolkit_root().glob("lib64/libcublas.so.*"))
    if not found:
        pytest.skip("the toolkit has no cuBLAS")
    tool("inspect", "-q", "--arch", "sm_90", "-o", "static.db", found[0])
    usage = run(toolkit("cuobjdump"), "-res-usage", "-arch", "sm_90", found[0]).stdout
    told = set(re.findall(r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", usage))
    ours = values(
        "static.db", "SELECT mangled_name, registers || '', stack_bytes || '' FROM kernels"
    )
    assert len(told) > 1000 and set(ours) == told
