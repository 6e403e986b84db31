"""Runs the built tool, compiles workloads, and reads recordings."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
BUILD = Path(os.environ.get("SPILLSCOPE_TEST_BUILD", ROOT / "build")).resolve()
# Without sanitizers, for what is shipped and for real CUDA programs.
RELEASE = Path(os.environ.get("SPILLSCOPE_TEST_RELEASE", BUILD)).resolve()
TOOL = BUILD / "bin/spillscope"
LIBRARY = BUILD / "lib/libspillscope.so"
WORKLOADS = TESTS / "workloads"
DATA = TESTS / "data"
CACHE = RELEASE / "workloads"
# That of format 1's fixtures, and that of this release.
DROP_KEPT_SUMMARY = "DROP TABLE IF EXISTS kept_summary_1; DROP TABLE IF EXISTS kept_summary_2;"
ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"]


def whole_environment(variables):
    return {**os.environ, **{name: str(value) for name, value in variables.items()}}


def run(*command, status=0, env=None, timeout=300, **options):
    done = subprocess.run(
        [str(word) for word in command],
        env=whole_environment(env or {}),
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        timeout=timeout,
        **options,
    )
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def tool(*arguments, **options):
    return run(TOOL, *arguments, **options)


def tool_json(verb, *arguments, **options):
    return json.loads(tool(verb, "--format", "json", *arguments, **options).stdout)


def refusal(*arguments, **options):
    """The message of a call that must end with status 2 and print no result."""
    done = tool(*arguments, status=2, **options)
    assert done.stdout == ""
    return done.stderr


def warnings(done):
    lines = [line for line in done.stderr.splitlines() if line.startswith("spillscope: ")]
    return [line for line in lines if not line.startswith("spillscope: wrote")]


def rows(path, sql, *parameters):
    uri = Path(path).resolve().as_uri() + "?mode=ro"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql, parameters)]


def values(path, sql, *parameters):
    return [tuple(row.values()) for row in rows(path, sql, *parameters)]


def value(path, sql, *parameters):
    ((result,),) = values(path, sql, *parameters)
    return result


def some(found):
    """For a loop of assertions, which would pass if there were nothing to look at."""
    assert found, "there are no rows"
    return found


def by_kernel(path, view="kernel_summary"):
    found = rows(path, f"SELECT * FROM {view}")
    named = {row["kernel"]: row for row in found}
    assert len(named) == len(found)
    return named


def edited_copy(source, target, script):
    shutil.copyfile(source, target)
    with contextlib.closing(sqlite3.connect(target)) as database:
        database.executescript(DROP_KEPT_SUMMARY + script)
    return target


def toolkit(name):
    folders = [os.environ["PATH"], os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin"]
    found = shutil.which(name, path=os.pathsep.join(folders))
    assert found, f"the tests need {name}"
    return Path(found)


def toolkit_root():
    """The nvcc on PATH may be a wrapper script far from the toolkit, so nvcc itself is asked."""
    steps = run(toolkit("nvcc"), "--dryrun", "-E", "-x", "cu", os.devnull).stderr
    return Path(re.search(r"^#\$ TOP=(.*)", steps, re.M)[1]).resolve()


def nvcc(*arguments):
    root = toolkit_root()
    if "-dlto" not in arguments or (root / "nvvm/lib64").exists():
        return run(toolkit("nvcc"), *arguments)
    # A toolkit put together from wheels has libnvvm elsewhere than nvcc tells nvlink.
    steps = run(toolkit("nvcc"), *arguments, "--dryrun").stderr.splitlines()
    script = [step[3:] for step in steps if not re.match(r"#\$ (\w+=|rm )", step)]
    variables = {
        "CICC_PATH": root / "nvvm/bin",
        "NVVMIR_LIBRARY_DIR": root / "nvvm/libdevice",
        "PATH": f"{root}/bin:{os.environ['PATH']}",
    }
    fixed = re.sub(r'-nvvmpath="[^"]*"', f'-nvvmpath="{root}"', "\n".join(script))
    return run("sh", "-ec", fixed, env=variables)


def compiled(sources, *flags, arch="sm_90"):
    """Compiles workloads once, and returns the result. What nvcc printed is in RESULT.log."""
    paths = [WORKLOADS / name for name in sources.split()]
    command = ["-O3", *([f"-arch={arch}"] if arch else []), *map(str, flags)]
    inputs = [*paths, *sorted(WORKLOADS.glob("*.cuh"))]
    digest = hashlib.sha256(repr(command).encode() + b"".join(p.read_bytes() for p in inputs))
    result = CACHE / digest.hexdigest()[:16] / paths[0].stem
    if not result.exists():
        result.parent.mkdir(parents=True, exist_ok=True)
        draft = result.with_name(f"draft{os.getpid()}")
        done = nvcc(*paths, *command, "-o", draft)
        result.with_suffix(".log").write_text(done.stdout + done.stderr)
        draft.rename(result)
    return result


def cubin(source, *flags, arch="sm_90"):
    return compiled(source, "-cubin", "-lineinfo", *flags, arch=arch)


def program(name, *flags):
    """A workload by its short name."""
    sources, own_flags = {
        "rdc": ("rdc_main.cu rdc_helper.cu", ["-rdc=true"]),
        "rdc_lto": ("rdc_main.cu rdc_helper.cu", ["-dlto"]),
        "cures_rdc": ("cures_rdc.cu cures_rdc_callees.cu", ["-rdc=true"]),
        "cures_lto": ("cures_rdc.cu cures_rdc_callees.cu", ["-dlto"]),
        "beside_cublas": ("beside_cublas.cu", ["-lcublas"]),
    }.get(name, (f"{name}.cu", []))
    return compiled(sources, "-lineinfo", *own_flags, *flags)
