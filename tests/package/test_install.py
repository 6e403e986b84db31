"""Each way of installing gives a tool that finds its library, outside the checkout."""

import os
import re
import shutil
from pathlib import Path

import pytest
from with_pip import PYTHON, cupti_of_a_recording, install_in_new_venv, needs_pip, put_cupti

from harness import RELEASE, ROOT, by_kernel, run, toolkit, toolkit_root
from on_standin import app, environment


def check_main_job(prefix):
    variables = environment(SPILLSCOPE_CUPTI=RELEASE / "tests/cupti")
    command = [
        RELEASE / "tests/app",
        *app("launch k_spill times=5", "system echo $CUDA_INJECTION64_PATH")[1:],
    ]
    Path("link").symlink_to(Path(prefix, "bin/spillscope").resolve())
    printed = run("./link", "record", "-o", "run.db", "--", *command, env=variables).stdout
    assert (
        printed.startswith(f"{Path(prefix).resolve()}/lib/libspillscope.so\n")
        and "k_spill" in printed
    )
    assert by_kernel("run.db")["k_spill"]["counts_source"] == "sass"
    assert Path(prefix, "share/man/man1/spillscope.1").exists()
    assert Path(prefix, "share/doc/spillscope/NOTICES.md").exists()


def package(generator, suffix):
    run(
        "cpack",
        "-G",
        generator,
        "--config",
        RELEASE / "CPackConfig.cmake",
        "-B",
        Path.cwd() / "out",
    )
    (made,) = Path("out").glob(f"*{suffix}")
    return made


def test_the_tarball_works_from_any_folder():
    Path("my é folder").mkdir()
    run("tar", "xf", package("TGZ", ".tar.gz"), "--strip-components=1", "-C", "my é folder")
    check_main_job("my é folder")


def has_static_dw():
    return "STATIC_DW_LINKS:INTERNAL=1" in (RELEASE / "CMakeCache.txt").read_text()


def test_the_debian_package():
    deb = package("DEB", ".deb")
    depends = run("dpkg-deb", "--field", deb, "Depends").stdout
    names = [re.sub(r"\d.*", "", part, flags=re.S) for part in depends.split(", ")]
    assert names == (["libc"] if has_static_dw() else ["libc", "libdw", "libelf"])
    run("dpkg-deb", "-x", deb, "root")
    check_main_job("root/usr")


@pytest.fixture(scope="module")
def compiler_cache(tmp_path_factory):
    """Variables with which the wheel's build reuses what the clone's first build compiled."""
    return {
        "CMAKE_C_COMPILER_LAUNCHER": "ccache" if shutil.which("ccache") else "",
        "CCACHE_DIR": tmp_path_factory.mktemp("ccache"),
        "CCACHE_NOHASHDIR": 1,
    }


@pytest.fixture
def clone(tmp_path_factory):
    """It has the same path for each test, as the compiler cache needs."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.getbasetemp() / "a clone"
    shutil.rmtree(folder, ignore_errors=True)
    run("git", "-c", "safe.directory=*", "clone", "-q", ROOT.as_uri(), folder)
    return folder


def test_a_clone_builds_and_installs(clone, compiler_cache):
    assert "k_spill" in run(clone / "dev", "demo", env=compiler_cache, timeout=900).stdout
    run("cmake", "--install", clone / "build", "--prefix", "prefix")
    shutil.rmtree(clone)
    check_main_job("prefix")


def glibc_needed(prefix):
    """The minor version."""
    binaries = [Path(prefix, "bin/spillscope"), Path(prefix, "lib/libspillscope.so")]
    return max(map(int, re.findall(r"GLIBC_2\.(\d+)", run("readelf", "-V", *binaries).stdout)))


@needs_pip
def test_a_clone_builds_a_manylinux_wheel(clone, compiler_cache):
    variables = {"WHEEL_PYTHON": PYTHON, **compiler_cache}
    done = run(
        clone / "dev", "wheel", status=0 if has_static_dw() else 2, env=variables, timeout=900
    )
    if done.returncode:
        assert "needs a shared libdw" in done.stderr
        return
    wheel = clone / done.stdout.strip()
    packages = install_in_new_venv(wheel, "venv")
    shutil.rmtree(clone)
    tag = re.search(r"-py3-none-manylinux_2_(\d+)_", wheel.name)
    assert 0 <= int(tag[1]) - glibc_needed("venv") <= 1  # Not every glibc has a tag.
    needed = run("readelf", "-d", "venv/bin/spillscope", "venv/lib/libspillscope.so").stdout
    assert set(re.findall(r"NEEDED.*\[([a-z]+)", needed)) <= {"libc", "libm", "ld"}
    check_main_job("venv")
    cupti = put_cupti(packages / "nvidia/cu13/lib")
    assert cupti_of_a_recording("venv/bin/spillscope") == cupti


def test_the_toolkit_is_found_behind_a_wrapper_script(monkeypatch):
    root = toolkit_root()
    wrapper = Path("wrappers/bin/nvcc").resolve()
    wrapper.parent.mkdir(parents=True)
    wrapper.write_text(f'#!/bin/sh\nexec "{toolkit("nvcc")}" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_HOME", raising=False)
    assert (toolkit("nvcc"), toolkit_root()) == (wrapper, root)
    run("cmake", "-S", ROOT, "-B", "build", "-G", "Ninja", "-DSPILLSCOPE_TESTS=OFF")
    cache = Path("build/CMakeCache.txt").read_text()
    assert f"NVCC:FILEPATH={wrapper}\n" in cache
    assert Path(re.search(r"^CUDA_INCLUDE:PATH=(.*)", cache, re.M)[1], "cuda.h").exists()


def test_the_stated_glibc_is_enough():
    stated = re.search(r"glibc 2\.(\d+)", (ROOT / "docs/install.md").read_text())[1]
    system = Path("/etc/os-release").read_text()
    if "ID=debian" not in system or "bookworm" not in system:
        pytest.skip("the stated glibc is that of packages built on Debian 12")
    assert glibc_needed(RELEASE) <= int(stated)


def test_the_man_page_names_every_verb_and_option():
    page = (ROOT / "docs/spillscope.1").read_text().replace("\\-", "-")
    tool = RELEASE / "bin/spillscope"
    verbs = re.findall(r"^  (\w+) ", run(tool, "--help").stdout, re.M)
    assert len(verbs) >= 13
    for verb in verbs:
        options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", run(tool, verb, "--help").stdout, re.M)
        assert options
        assert [word for word in [f".SS {verb}", *options] if word not in page] == []
