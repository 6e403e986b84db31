"""pip builds from a git URL without a toolkit, and what it installs finds NVIDIA's packages."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from with_pip import (
    BARE,
    PYTHON,
    cupti_of_a_recording,
    install_in_new_venv,
    make_wheel,
    needs_pip,
    pip,
    put_cupti,
)

from harness import RELEASE, ROOT, run, tool, value

pytestmark = needs_pip

TRITON = "triton/backends/nvidia"
# Prints the back end and all that it requires, from the Python that has them.
DESCRIBE_BACK_END = """
import importlib.metadata, json
from packaging.requirements import Requirement
names, found = ["scikit-build-core"], {}
for name in names:
    package = importlib.metadata.distribution(name)
    wanted = map(Requirement, package.requires or [])
    names += [one.name for one in wanted if not one.marker or one.marker.evaluate({"extra": ""})]
    files = {
        str(path): str(path.locate())
        for path in package.files
        if path.suffix != ".pyc" and path.parts[0] != ".."
        and not (path.parent.suffix == ".dist-info" and path.name != "entry_points.txt")
    }
    found[name] = (package.version, files, package.read_text("METADATA"))
print(json.dumps(found))
"""


def make_index(folder):
    """What the build would download: the back end, and the headers in NVIDIA's four packages."""
    for name, package in json.loads(run(PYTHON, "-c", DESCRIBE_BACK_END).stdout).items():
        make_wheel(folder, name, *package)
    cache = (RELEASE / "CMakeCache.txt").read_text()
    for name, variable, patterns in [
        ("nvidia-cuda-runtime", "CUDA", "cuda*.h *_types.h host_*.h"),
        ("nvidia-cuda-crt", "CUDA", "crt/*"),
        ("nvidia-nvtx", "CUDA", "nvtx3/**/*.h"),
        ("nvidia-cuda-cupti", "CUPTI", "cupti*.h generated_*.h cuda_stdint.h"),
    ]:
        root = Path(re.search(rf"^{variable}_INCLUDE:PATH=(.*)", cache, re.M)[1])
        paths = [path for pattern in patterns.split() for path in root.glob(pattern)]
        files = {f"nvidia/cu13/include/{path.relative_to(root)}": path for path in paths}
        make_wheel(folder, name, "13.0.1", files)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The wheel and pip's log. It is not optimised, to save time; test_install.py's is."""
    folder = tmp_path_factory.mktemp("index")
    make_index(folder)
    variables = {
        "CUDA_HOME": "/nonexistent",
        "CFLAGS": "-O0",
        "GIT_CONFIG_COUNT": 1,
        "GIT_CONFIG_KEY_0": "safe.directory",
        "GIT_CONFIG_VALUE_0": "*",
    }
    commit = run("git", "-c", "safe.directory=*", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
    options = ["-v", "-f", folder, "--prefix", folder, "--config-settings=cmake.build-type=None"]
    url = f"git+{ROOT.as_uri()}@{commit}"
    done = pip("install", *options, "--cache-dir", folder / "cache", url, env=variables)
    assert run(folder / "bin/spillscope", "--version").stdout.startswith("spillscope ")
    (wheel,) = folder.glob("cache/**/spillscope-*.whl")  # pip keeps what it built from a commit.
    return wheel, done.stdout + done.stderr


@pytest.fixture
def wheel(built):
    return built[0]


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    program = tmp_path_factory.mktemp("finder") / "find_program"
    libraries = [RELEASE / "libtools.a", RELEASE / "libbase.a"]
    run("cc", f"-I{ROOT}", Path(__file__).with_name("find_program.c"), *libraries, "-o", program)
    return program


def put_programs(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).touch(0o755)
    return folder.resolve()


def folders_found(finder, beside, *names, **variables):
    """Where a tool in the folder `beside` finds each program."""
    found = run(shutil.copy(finder, beside), *names, env={**BARE, **variables}).stdout.splitlines()
    return [None if path == "none" else Path(path).parent for path in found]


def test_the_build_takes_its_headers_from_pip(built):
    wheel, log = built
    assert re.search(r"CUPTI's headers: .*/pip-build-env-.*/nvidia/cu13/include\n", log)
    version = tool("--version").stdout.split()[1]
    assert wheel.name == f"spillscope-{version}-py3-none-linux_{os.uname().machine}.whl"


def test_a_virtual_environment_that_is_not_activated(wheel, finder):
    venv = Path("my é [env] {a,b}")
    packages = install_in_new_venv(wheel, venv)
    Path("link").symlink_to(venv / "bin/spillscope")  # As pipx makes.
    programs = ["ptxas", "nvdisasm", "nvlink"]
    assert folders_found(finder, venv / "bin", *programs) == [None, None, None]

    # Each comes before the last.
    for place in [f"{TRITON}/lib/cupti", "nvidia/cuda_cupti/lib", "nvidia/cu13/lib"]:
        cupti = put_cupti(packages / place)
        assert cupti_of_a_recording("./link") == cupti
    triton = put_programs(packages / TRITON / "bin", "ptxas", "nvdisasm")
    assert folders_found(finder, venv / "bin", *programs) == [triton, triton, None]
    cu12 = put_programs(packages / "nvidia/cuda_nvcc/bin", "ptxas")
    assert folders_found(finder, venv / "bin", *programs) == [cu12, triton, None]
    cu13 = put_programs(packages / "nvidia/cu13/bin", *programs)
    assert folders_found(finder, venv / "bin", *programs) == [cu13] * 3

    # What the user has chosen comes first.
    home = Path("toolkit").resolve()
    assert (
        cupti_of_a_recording("./link", CUDA_HOME=put_cupti(home / "lib64").parent) == home / "lib64"
    )
    chosen = {"PATH": put_programs(Path("path"), "ptxas"), "CUDA_HOME": home}
    put_programs(home / "bin", "ptxas", "nvdisasm")
    found = folders_found(finder, venv / "bin", *programs, **chosen)
    assert found == [chosen["PATH"], home / "bin", cu13]

    pip("uninstall", "-y", "spillscope", python=(venv / "bin/python").absolute())
    assert [path for path in venv.rglob("*spillscope*") if path.is_file()] == []


def test_a_python_program_uses_the_cupti_of_its_own_environment(wheel):
    put_cupti(install_in_new_venv(wheel, "tools") / "nvidia/cu13/lib")
    run(PYTHON, "-m", "venv", "--without-pip", "work")
    cupti = put_cupti(next(Path("work").glob("lib/*/site-packages")) / "nvidia/cu13/lib")
    script = f"""
import ctypes
driver = ctypes.CDLL({str(RELEASE / "tests/driver/libcuda.so.1")!r})
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
"""
    command = ["record", "-o", "run.db", "--", "work/bin/python", "-c", script]
    run("tools/bin/spillscope", *command, env=BARE)
    assert Path(value("run.db", "SELECT cupti_path FROM run_info")).parent == cupti


def test_a_users_own_folder(wheel, finder):
    prefix = Path("home/.local").absolute()
    pip("install", "--user", "--break-system-packages", wheel, env={"PYTHONUSERBASE": prefix})
    packages = next(prefix.rglob("spillscope-*.dist-info")).parent
    # That of another Python, which spillscope was not installed for.
    put_cupti(prefix / "lib/python3.0/site-packages/nvidia/cu13/lib")
    cupti = put_cupti(packages / "nvidia/cu13/lib")
    triton = put_programs(packages / TRITON / "bin", "ptxas")
    assert cupti_of_a_recording(prefix / "bin/spillscope") == cupti
    assert folders_found(finder, prefix / "bin", "ptxas") == [triton]


def test_a_conda_environment_that_is_not_activated(wheel, finder):
    prefix = Path("conda").resolve()
    pip("install", "--prefix", prefix, wheel)
    assert put_cupti(prefix / "lib") == cupti_of_a_recording(prefix / "bin/spillscope")
    packages = next(prefix.glob("lib/*/site-packages"))
    triton = put_programs(packages / TRITON / "bin", "ptxas", "nvdisasm")
    put_programs(prefix / "bin", "ptxas")
    assert folders_found(finder, prefix / "bin", "ptxas", "nvdisasm") == [prefix / "bin", triton]


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX", "PATH", "HOME", "PYTHONPATH"])
def test_a_tool_installed_elsewhere_looks_in_the_users_python(finder, variable):
    python = put_programs(Path("python/bin"), "python3.12")
    (python / "python3").symlink_to("python3.12")
    setting, packages = {
        "VIRTUAL_ENV": (python.parent, "python/lib/python3.12/site-packages"),
        "CONDA_PREFIX": (python.parent, "python/lib/python3.12/site-packages"),
        "PATH": (python, "python/local/lib/python3.12/dist-packages"),
        "HOME": (Path.cwd(), ".local/lib/python3.12/site-packages"),
        "PYTHONPATH": (f"/nonexistent::{Path.cwd()}/extra", "extra"),
    }[variable]
    triton = put_programs(Path(packages, TRITON, "bin"), "ptxas")
    assert folders_found(finder, Path.cwd(), "ptxas") == [None]
    path = {"PATH": python} if variable in ("HOME", "PYTHONPATH") else {}
    assert folders_found(finder, Path.cwd(), "ptxas", **path, **{variable: setting}) == [triton]
