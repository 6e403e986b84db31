"""The lint of includes, on small trees that each break one rule."""

import sys
from pathlib import Path

import pytest

from harness import TESTS, run

SOUND = {
    "base/text.h": "#include <string.h>",
    "base/text.c": '#include "base/text.h"',
    "collectors/api.h": '#include <cupti.h>\n#include "base/text.h"',
    "inject/state/root.h": '#include "collectors/api.h"\n#include "inject/policy/budget.h"',
    "inject/policy/budget.h": '#include "base/text.h"',
    "tools/verbs/show.c": '#include "tools/print/table.h"',
    "tests/unit/test.c": '#include "tools/print/table.h"\n#include "inject/state/root.h"',
    "out/CMakeCache.txt": "",
    "out/embedded/views_sql.c": "",
    **{f"schema/part{number}.c": "" for number in range(20)},
}


def lint(files, status):
    for name, text in {**SOUND, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    return run(sys.executable, TESTS / "layers.py", ".", status=status).stderr.splitlines()


def test_a_sound_tree_passes():
    assert lint({}, status=0) == []


@pytest.mark.parametrize(
    "file, header, words",
    [
        ("base/a.c", '"schema/b.h"', "schema/ is above base/"),
        ("schema/a.h", '"collectors/cubin/b.h"', "is above schema/"),
        ("collectors/a.c", '"tools/common/b.h"', "is above collectors/"),
        ("collectors/a.c", "<inject/policy/budget.h>", "is above collectors/"),
        ("tools/main.c", '"inject/policy/budget.h"', "is above tools/"),
        ("inject/entry/a.c", '"tools/common/b.h"', "barred from inject/entry/"),
        ("inject/measure/a.c", '"inject/replay/b.h"', "is above inject/measure/"),
        ("inject/policy/a.c", '"inject/state/root.h"', "is above inject/policy/"),
        ("inject/policy/a.c", '"collectors/cubin/cubin.h"', "barred from inject/policy/"),
        ("inject/policy/a.c", "<cuda.h>", "barred from inject/policy/"),
        ("inject/policy/a.c", "<cupti_target.h>", "barred from inject/policy/"),
        ("base/a.h", "<cuda.h>", "barred from base/"),
        ("tools/print/a.c", '"tools/verbs/b.h"', "is above tools/print/"),
        ("collectors/cubin/file/a.c", '"collectors/cubin/b.h"', "is above collectors/cubin/file/"),
        ("tools/print/a.c", '"../verbs/b.h"', "not in a known folder"),
        ("tools/print/a.c", '"b.h"', "not in a known folder"),
    ],
)
def test_an_include_in_the_wrong_direction(file, header, words):
    (message,) = lint({file: f"#include {header}"}, status=1)
    assert message.startswith(f"{file} includes {header[1:-1]}") and words in message


def test_a_cycle_through_the_c_files_of_one_folder():
    files = {f"base/{a}.c": f'#include "base/{b}.h"' for a, b in ("ab", "bc", "ca")}
    (message,) = lint(files, status=1)
    assert "cycle" in message and "base/a > base/b" in message


def test_a_crowded_folder():
    (message,) = lint({"schema/one_more.c": ""}, status=1)
    assert message.startswith("schema/ has 21 .c files")


@pytest.mark.parametrize("folder", ["tools/extras", "inject", "extras"])
def test_an_unknown_folder(folder):
    (message,) = lint({f"{folder}/a.c": ""}, status=1)
    assert message.startswith(f"{folder}/ is an unknown folder")
