"""Holds the product's includes to one direction. `./dev lint` runs it on the repository."""

import graphlib
import re
import sys
from pathlib import Path

# Every folder of the product. A file may include from its own row, and from the rows below it.
LAYERS = [
    "inject/entry",
    "inject/hooks",
    "inject/hooks/nvtx",
    "inject/replay",
    "inject/measure",
    "inject/timing",
    "inject/output",
    "inject/state",
    "inject/policy",
    "tools",
    "tools/verbs",
    "tools/advice",
    "tools/annotate",
    "tools/sweep",
    "tools/ptx",
    "tools/compare",
    "tools/source",
    "tools/process",
    "tools/recording",
    "tools/cli",
    "tools/print",
    "tools/page",
    "tools/common",
    "collectors",
    "collectors/compat",
    "collectors/cubin",
    "collectors/cubin/stalls",
    "collectors/cubin/waits",
    "collectors/cubin/causes",
    "collectors/cubin/code",
    "collectors/cubin/sass",
    "collectors/cubin/file",
    "schema",
    "base",
]
CUDA = r"(.*/)?(cuda|cupti|nv|driver_types|vector_types)"
# What a folder may not include although the order allows it, as patterns for the starts of both.
# The policy may include schema/ and base/, so they must not bring it CUDA either.
BARRED = [
    ("inject", "tools/"),
    ("inject/policy", "collectors/"),
    ("inject/policy|schema|base", CUDA),
]
MOST_C_FILES = 20
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])(.*?)[">]', re.M)


def source_folders(root):
    """Each folder that holds C, with its files. Hidden folders and build trees are left out."""
    folders = {}
    for top in sorted(root.iterdir()):
        if top.name.startswith(".") or top.name == "build" or (top / "CMakeCache.txt").exists():
            continue
        for path in sorted(top.rglob("*.[ch]")):
            file = path.relative_to(root)
            folders.setdefault(str(file.parent), []).append(file)
    return folders


def include_fault(folder, header, must_be_ours):
    """Why a file in `folder` may not include `header`, or None."""
    target = str(Path(header).parent)
    if any(re.match(own, folder) and re.match(barred, header) for own, barred in BARRED):
        return f"which is barred from {folder}/"
    if target not in LAYERS:
        return "which is not in a known folder, named from the root" if must_be_ours else None
    if LAYERS.index(target) < LAYERS.index(folder):
        return f"but {target}/ is above {folder}/"
    return None


def violations(root):
    """Yields a sentence for each."""
    uses = {}  # By module: x.c and x.h are one.
    for folder, files in source_folders(root).items():
        if (count := sum(file.suffix == ".c" for file in files)) > MOST_C_FILES:
            yield f"{folder}/ has {count} .c files, over the limit of {MOST_C_FILES}"
        if Path(folder).parts[0] == "tests":
            continue
        if folder not in LAYERS:
            yield f"{folder}/ is an unknown folder; give it a row in tests/layers.py"
            continue
        for file in files:
            module = str(file.with_suffix(""))
            for mark, header in INCLUDE.findall((root / file).read_text()):
                is_ours = mark == '"' or (root / header).exists()
                if fault := include_fault(folder, header, is_ours):
                    yield f"{file} includes {header}, {fault}"
                if is_ours and (used := str(Path(header).with_suffix(""))) != module:
                    uses.setdefault(module, []).append(used)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        yield "these modules form a cycle: " + " > ".join(reversed(cycle.args[1]))


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
