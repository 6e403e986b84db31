"""The charging of stalls on real cubins. nvdisasm says what the right charge is."""

import json
import random
import re
from collections import Counter, namedtuple
from functools import cache
from pathlib import Path

import pytest

from harness import BUILD, DATA, compiled, run, toolkit

ARCHITECTURES = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"]
BUILDS = [
    *((arch, "zoo.cu", []) for arch in ARCHITECTURES),
    *((arch, "scoreboards.cu", []) for arch in ARCHITECTURES),
    *((arch, "tricky.cu", ["-rdc=true", "-dlink"]) for arch in ARCHITECTURES),
    ("sm_90", "cures.cu", []),
]
PLAIN, LONG, PARTIAL_WAIT, RETURN = range(4)
THROUGH_L1 = re.compile(
    r"(LD|ST)[GL]?|ATOMG?|REDG?|CCTL|LDGSTS|LDGDEPBAR|TEX|TLD4?|TXD|TXQ|SU(LD|ST|ATOM|RED)"
)
ENDS_BLOCK = {"BRA", "BRX", "BRXU", "EXIT", "RET", "CALL"}
STALLS = """selected not_selected long_scoreboard short_scoreboard wait lg_throttle
            branch_resolving no_instructions""".split()

Instruction = namedtuple("Instruction", "offset opcode operands is_guarded control labels")
LISTING = re.compile(
    r"^\s*\.section\s+\.text\.([^,]+)|^(\S+):$"
    r"|/\*([0-9a-f]{4,})\*/\s+(@\S+ )?(\w+)(.*?);.*\n\s*/\* (0x\w{16})",
    re.M,
)


def build(arch, source, flags=()):
    """With the flags of test_decoder.py, so that both share one compilation."""
    return compiled(source, "-cubin", "-Xptxas", "-v", "-lineinfo", *flags, arch=arch)


@pytest.fixture(params=BUILDS, ids=lambda build: "-".join(build[:2]))
def code(request):
    return build(*request.param)


@cache
def sections(path):
    found, labels = {}, []
    text = run(toolkit("nvdisasm"), "-c", "-hex", path).stdout
    for section, label, offset, guard, opcode, operands, high in LISTING.findall(text):
        if section:
            listing, labels = found.setdefault(section, []), []
        elif label:
            labels.append(label)
        else:
            control = int(high, 16) >> 105 - 64
            listing.append(
                Instruction(int(offset, 16), opcode, operands, bool(guard), control, labels)
            )
            labels = []
    return found


def charged(path, samples=()):
    """The kernels, charged with rows of kernel, function, offset, stall and count."""
    Path("samples").write_text("".join(" ".join(map(str, row)) + " 0\n" for row in samples))
    lines = run(BUILD / "tests/test_charging", path, "samples").stdout.splitlines()
    return {kernel["symbol"]: kernel for kernel in map(json.loads, lines)}


def outlined(path):
    """Yields each function that has an outline: its kernel, position, record and instructions."""
    for symbol, kernel in charged(path).items():
        for position, function in enumerate(kernel["functions"]):
            first = function["start"] // 16
            listing = sections(path)[function["section"]][first : first + function["size"] // 16]
            if function["steps"]:
                yield symbol, position, function, listing


def site_charges(kernels):
    return {
        (symbol, position, site["offset"]): site["samples"]
        for symbol, kernel in kernels.items()
        for position, function in enumerate(kernel["functions"])
        for site in function["sites"]
    }


def expected_step(instruction):
    control, kind = instruction.control, PLAIN
    waits = control >> 11 & 0x3F
    if THROUGH_L1.fullmatch(instruction.opcode):
        kind = LONG
    elif instruction.opcode == "RET":
        kind = RETURN
    elif instruction.opcode == "DEPBAR":
        barrier, count, listed = re.match(
            r"(?:\.LE SB(\d), (\w+))?(.*)", instruction.operands
        ).groups()
        for number in re.findall(r"\d", listed + (barrier or "")):
            waits |= 1 << int(number)
        kind = PARTIAL_WAIT if int(count or "0", 16) else PLAIN
    return [waits, control >> 5 & 7, control >> 8 & 7, kind]


def test_outlines_agree_with_nvdisasm(code):
    functions = list(outlined(code))
    assert functions
    for _, _, function, listing in functions:
        steps = {label: i for i, one in enumerate(listing) for label in one.labels}
        jumps = set()
        for i, (step, one) in enumerate(zip(function["steps"], listing, strict=True)):
            assert step[:4] == expected_step(one), one
            if one.opcode in ("BRA", "BRX", "BRXU", "CALL"):
                targets = re.findall(r"\.L_x_\d+", one.operands)
                jumps |= {(i, steps[label]) for label in targets if label in steps}
            if one.is_guarded or one.opcode not in ENDS_BLOCK:
                assert step[4], one
            elif one.opcode in ("EXIT", "RET") or re.match(r" `", one.operands):
                assert not step[4] or one.opcode == "CALL", one
        ours = {tuple(jump) for jump in function["jumps"]}
        assert {j for j in ours if j[1] != j[0] + 1} == {j for j in jumps if j[1] != j[0] + 1}


def up_to_first_use(listing, start):
    """From after a load to the first mention of its register; empty if its block ends sooner."""
    register = re.search(r" (R\d+),", listing[start].operands)
    for end in range(start + 1, len(listing)):
        if not register or listing[end].labels or listing[end].opcode in ENDS_BLOCK:
            break
        if re.search(rf",.*\b{register[1]}\b", listing[end].operands):
            return listing[start + 1 : end + 1]
    return []


def test_a_load_is_charged_for_a_wait_before_its_first_use(code):
    """This holds the control bits to the data flow, without reading them."""
    samples, loads = set(), set()
    for symbol, position, function, listing in outlined(code):
        for i, load in enumerate(listing):
            # Loads finish in order, so one without a barrier relies on a later one's.
            if load.opcode == "LDL" and function["steps"][i][1] != 7:
                for one in up_to_first_use(listing, i):
                    samples.add((symbol, position, one.offset, "long_scoreboard", 100))
                    loads.add((symbol, position, load.offset))
    assert loads and loads <= site_charges(charged(code, samples)).keys()


def test_an_arrival_is_charged_to_its_call_or_return(code):
    samples, calls, returns = [], {}, Counter()
    functions = list(outlined(code))
    for symbol, position, _, listing in functions:
        for i, one in enumerate(listing):
            callee = [
                (number, function["start"])
                for kernel, number, function, _ in functions
                if kernel == symbol and one.operands.endswith(f"NOINC `({function['symbol']}) ")
            ]
            if one.opcode == "CALL" and callee and symbol not in returns:
                samples += [
                    (symbol, position, listing[i + 1].offset, "selected", 1),
                    (symbol, *callee[0], "no_instructions", 1000),
                    (symbol, position, listing[i + 1].offset, "no_instructions", 50),
                ]
                calls[symbol, position, one.offset] = 1001
                returns[symbol] = callee[0][0]
    kernels = charged(code, samples)
    ours = site_charges(kernels)
    assert calls and {site: ours[site] for site in calls} == calls
    for symbol, callee in returns.items():
        assert kernels[symbol]["functions"][callee]["returns"] == pytest.approx(50)


def everywhere(path, count):
    return [
        (symbol, position, offset, stall, count(stall))
        for symbol, kernel in charged(path).items()
        for position, function in enumerate(kernel["functions"])
        for offset in range(function["start"], function["start"] + function["size"], 16)
        for stall in STALLS
    ]


def test_every_sample_is_charged_once(code):
    generator = random.Random(1)
    samples = everywhere(code, lambda _: generator.choice([0, generator.randrange(1000)]))
    totals = Counter()
    for symbol, *_, count in samples:
        totals[symbol] += count
    for symbol, kernel in charged(code, samples).items():
        parts = [
            f["returns"] + f["other_code"] + sum(site["samples"] for site in f["sites"])
            for f in kernel["functions"]
        ]
        assert sum(parts) == pytest.approx(totals[symbol])


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_a_generic_access_is_a_site_only_where_it_can_reach_the_frame(arch):
    path = build(arch, "scoreboards.cu")
    kernels = charged(path, everywhere(path, lambda _: 3))
    sites = {
        symbol: [site for function in kernel["functions"] for site in function["sites"]]
        for symbol, kernel in kernels.items()
    }
    assert sum(site["is_generic"] for site in sites["generic_array"]) == 1
    assert sum(site["is_generic"] for site in sites["generic_elsewhere"]) == 0
    assert any(one.opcode == "LD" for one in sections(path)["generic_elsewhere"])
    # A section's last instruction has no samples behind it.
    assert all(2.5 < site["issued"] <= 3 for found in sites.values() for site in found)
    (plain,) = kernels["nothing_to_charge"]["functions"]
    assert plain["steps"] == [] and plain["other_code"] == 3 * len(STALLS) * plain["size"] / 16


def test_spills_to_shared_memory_are_charged_short_stalls():
    path = build("sm_90", "cures.cu")
    samples = everywhere(path, lambda stall: 10 * (stall == "short_scoreboard"))
    listing = sections(path)["shared_spill_fault"]
    opcodes = {
        listing[offset // 16].opcode
        for symbol, _, offset in site_charges(charged(path, samples))
        if symbol == "shared_spill_fault"
    }
    assert "LDS" in opcodes


def test_real_samples_of_a_ray_tracer():
    """From an H200, with the path in its cubin replaced. Its loop calls a virtual `distance`, which
    saves registers and calls a virtual `bump`. It has a small array too, and the slow paths of its
    divisions hardly run."""
    cubin, samples = (DATA / f"samples/ray_tracer.{ending}" for ending in ("cubin", "txt"))
    lines = run(BUILD / "tests/test_charging", cubin, samples).stdout.splitlines()
    (kernel,) = [k for k in map(json.loads, lines) if k["name"].startswith("render")]
    total = sum(int(line.split()[4]) for line in samples.read_text().splitlines())
    accesses, returns, calls = Counter(), Counter(), {}
    for function in kernel["functions"]:
        name = re.search(r"distance|bump|slowpath|$", function["symbol"])[0] or "render"
        returns[name] += function["returns"] / total
        for site in function["sites"]:
            assert not site["is_generic"]  # They all read the heap.
            if site["cause"]:
                accesses[name] += site["samples"] / total
            else:
                calls[site["offset"]] = site["issued"]
    assert accesses["distance"] == pytest.approx(0.38, abs=0.01) and accesses["render"] < 0.01
    assert returns["distance"] > 0.01 and returns["bump"] > 0.01 and returns["slowpath"] < 0.0001
    # Each call of a `distance` makes one of a `bump`.
    to_distance, to_bump = calls.pop(0x770), calls.pop(0xD50) + calls.pop(0x1390)
    assert to_bump == pytest.approx(to_distance, rel=0.15)
    assert sum(calls.values()) < 0.01 * to_distance
