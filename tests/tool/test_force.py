"""`--force` replaces results, and never a program or what it reads."""

import os
import shutil
from pathlib import Path

import pytest

from harness import DATA, compiled, cubin, refusal, tool, value

ZOO = DATA / "zoo.db"


def assert_kept(path, words, *call, **options):
    before = Path(path).read_bytes(), sorted(os.listdir())
    assert f"is {words}, which not even --force replaces" in refusal(*call, **options)
    assert (Path(path).read_bytes(), sorted(os.listdir())) == before


@pytest.mark.parametrize("verb", ["record", "sweep"])
@pytest.mark.parametrize("output", ["app", "soft", "hard"])
def test_the_program(verb, output):
    Path("app").write_text("touch ran")
    Path("app").chmod(0o755)
    os.symlink("app", "soft")
    os.link("app", "hard")
    assert_kept("app", "an executable", verb, "-fo", output, "--", "./app")
    path = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    assert_kept("app", "an executable", verb, "-o", output, "--", "app", env=path)


@pytest.mark.parametrize(
    "flags", [["-c"], ["-lib"], ["-shared", "-Xcompiler=-fPIC"], ["-fatbin"], ["-cubin"], ["-ptx"]]
)
def test_compiled_code_in_every_verb(flags):
    shutil.copyfile(compiled("twin.cu", *flags), "out")
    for verb, *operands in [
        ["record", "touch", "ran"],
        ["sweep", "touch", "ran"],
        ["inspect", cubin("twin.cu")],
        ["merge", ZOO],
        ["html", ZOO],
    ]:
        assert_kept("out", "code", verb, "-fo", "out", *operands)


@pytest.mark.parametrize(
    "name, text", [("train.py", "pass"), ("app.cu", ""), ("job", "#!/bin/sh\n")]
)
def test_source_that_the_command_does_not_name(name, text):
    Path(name).write_text(text)
    assert_kept(name, "code", "record", "-fo", name, "touch", "ran")


@pytest.mark.parametrize(
    "call",
    [
        ["record", "sh", "./my job"],
        ["record", "sh", "link"],
        ["record", "true", "--script=my job"],
        ["record", "sh", "-c", "sh 'my job' 1"],
        ["record", "sh", "-c", "true; sh <link"],
        ["sweep", "--build", "sh link {}", "true"],
    ],
)
def test_a_file_that_the_command_names(call):
    Path("my job").write_text("touch ran")
    os.symlink("my job", "link")
    assert_kept("my job", "an input of the command", call[0], "-fo", "my job", *call[1:])


def test_a_script_on_standard_input():
    Path("job").write_text("touch ran")
    with open("job") as job:
        assert_kept("job", "an input of the command", "record", "-fo", "job", "sh", stdin=job)


def test_an_executable_that_appears_during_the_run():
    done = tool("record", "-qfo", "app", "sh", "-c", "cp /bin/true app")
    assert Path("app").read_bytes() == Path("/bin/true").read_bytes()
    assert "this is in app-1" in done.stderr and value("app-1", "SELECT count(*) FROM run_info")


def test_results_are_replaced_also_where_every_file_looks_executable():
    shutil.copyfile(ZOO, "run.db")
    tool("html", "-o", "page.html", ZOO)
    for name in ("run.db", "page.html"):
        Path(name).chmod(0o755)
    tool("record", "-qfo", "run.db", "ls", "run.db")
    tool("html", "-fo", "page.html", "run.db")
    assert value("run.db", "SELECT command FROM run_info") == "ls run.db"
    assert "k_spill" not in Path("page.html").read_text()
