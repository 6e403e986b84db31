"""Each way of installing gives a tool that finds its library, outside the checkout."""

import os
import re
import shutil
from pathlib import Path

import pytest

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


def test_the_debian_package():
    deb = package("DEB", ".deb")
    depends = run("dpkg-deb", "--field", deb, "Depends").stdout
    is_static = "STATIC_DW_LINKS:INTERNAL=1" in (RELEASE / "CMakeCache.txt").read_text()
    names = [re.sub(r"\d.*", "", part, flags=re.S) for part in depends.split(", ")]
    assert names == (["libc"] if is_static else ["libc", "libdw", "libelf"])
    run("dpkg-deb", "-x", deb, "root")
    check_main_job("root/usr")


def test_a_clone_builds_and_installs():
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    run("git", "-c", "safe.directory=*", "clone", "-q", ROOT.as_uri(), "a clone")
    assert "k_spill" in run("a clone/dev", "demo", timeout=900).stdout
    run("cmake", "--install", "a clone/build", "--prefix", "prefix")
    shutil.rmtree("a clone")
    check_main_job("prefix")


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
    for binary in ("bin/spillscope", "lib/libspillscope.so"):
        needed = re.findall(r"GLIBC_2\.(\d+)", run("readelf", "-V", RELEASE / binary).stdout)
        if (
            "ID=debian" not in Path("/etc/os-release").read_text()
            or "bookworm" not in Path("/etc/os-release").read_text()
        ):
            pytest.skip("the stated glibc is that of packages built on Debian 12")
        assert max(map(int, needed)) <= int(stated)


def test_the_man_page_names_every_verb_and_option():
    page = (ROOT / "docs/spillscope.1").read_text().replace("\\-", "-")
    tool = RELEASE / "bin/spillscope"
    verbs = re.findall(r"^  (\w+) ", run(tool, "--help").stdout, re.M)
    assert len(verbs) >= 13
    for verb in verbs:
        options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", run(tool, verb, "--help").stdout, re.M)
        assert options
        assert [word for word in [f".SS {verb}", *options] if word not in page] == []
