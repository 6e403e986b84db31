"""Runs pip offline, and makes up NVIDIA's and Triton's packages, in their real layouts."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest

from harness import RELEASE, ROOT, by_kernel, run, value
from on_standin import app, environment

# It has the wheel's back end and auditwheel. `./dev test` and `./dev wheel` make it.
PYTHON = Path(os.environ.get("WHEEL_PYTHON", ROOT / "build/wheel-tools/bin/python"))
needs_pip = pytest.mark.skipif(
    not (ROOT / ".git").exists() or not ("WHEEL_PYTHON" in os.environ or PYTHON.exists()),
    reason="this needs a git checkout, in which `./dev wheel` has run",
)
# A machine with no toolkit, as far as variables can make it so, and no environment activated.
BARE = {
    **dict.fromkeys(["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONUSERBASE"], ""),
    "PYTHONNOUSERSITE": "",
    "CUDA_HOME": "/nonexistent",
    "HOME": "/nonexistent",
    "PATH": "/nonexistent",
    "SPILLSCOPE_CUPTI": "",
    "STANDIN_NO_TOOLKIT": 1,
}


def pip(*arguments, python=PYTHON, env=None):
    variables = {"PIP_NO_INDEX": 1, "PIP_CONFIG_FILE": os.devnull}
    command = [PYTHON, "-m", "pip", *([] if python == PYTHON else ["--python", python]), *arguments]
    return run(*command, env={**variables, **(env or {})}, timeout=900)


def install_in_new_venv(wheel, folder, *options):
    """Returns its folder of packages."""
    run(PYTHON, "-m", "venv", "--without-pip", *options, folder)
    pip("install", wheel, python=Path(folder, "bin/python").absolute())
    (packages,) = Path(folder).resolve().glob("lib/python3*/site-packages")
    return packages


def make_wheel(folder, name, version, files, metadata=None):
    """`files` has the source of each path in it."""
    stem = f"{name.replace('-', '_')}-{version}"
    texts = {
        "METADATA": metadata or f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(
        folder / f"{stem}-py3-none-any.whl", "w", strict_timestamps=False
    ) as wheel:
        for path, source in files.items():
            wheel.write(source, path)
        for file, text in texts.items():
            wheel.writestr(f"{stem}.dist-info/{file}", text)


def put_cupti(folder):
    """The stand-in, beside a library that stands for the one that CUPTI's counters need."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(RELEASE / "tests/cupti/libcupti.so.13", folder)
    name = "libnvperf_host.so"
    run("cc", "-shared", "-x", "c", os.devnull, f"-Wl,-soname,{name}", "-o", folder / name)
    return folder.resolve()


def cupti_of_a_recording(tool, **variables):
    """Records a program that is not Python's, and returns the folder of the CUPTI used."""
    command = [RELEASE / "tests/app", *app("launch k_spill times=5")[1:]]
    variables = environment(**{**BARE, **variables})
    assert "k_spill" in run(tool, "record", "-fo", "run.db", "--", *command, env=variables).stdout
    kernel = by_kernel("run.db")["k_spill"]
    assert kernel["counts_source"] == "sass" and kernel["achieved_occupancy"] > 0
    return Path(value("run.db", "SELECT cupti_path FROM run_info")).parent
