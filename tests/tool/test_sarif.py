"""`check --format sarif`. With SPILLSCOPE_TEST_SARIF_SCHEMA set to a copy of OASIS's
sarif-schema-2.1.0.json, every log of these tests is validated against it too."""

import json
import os
import re
import shutil
import textwrap
from pathlib import Path
from urllib.parse import quote

import pytest

from harness import DATA, ROOT, TOOL, edited_copy, nvcc, refusal, run, tool, tool_json

ZOO = DATA / "zoo.db"
SCHEMA = os.environ.get("SPILLSCOPE_TEST_SARIF_SCHEMA")
SOURCE = "src dir/é.cu"
URI = "src%20dir/%C3%A9.cu"
PICK = """__device__ __forceinline__ float pick(float *data, int index) {
    float table[64];
    for (int i = 0; i <= index; i++) table[i] = data[i] * table[i / 2];
    return table[index];
}
"""
KERNEL = 'extern "C" __global__ void k(float *data, int index) { *data = pick(data, index); }\n'


def validated(text):
    log = json.loads(text)
    if SCHEMA:
        import jsonschema

        schema = json.loads(Path(SCHEMA).read_text())
        jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
    (only,) = log["runs"]
    rules = [rule["id"] for rule in only["tool"]["driver"]["rules"]]
    assert log["version"] == "2.1.0" and len(set(rules)) == len(rules)
    assert {result["ruleId"] for result in only["results"]} <= set(rules)
    return only


def sarif(*arguments, status=1, **options):
    done = tool("check", "--format", "sarif", *arguments, status=status, **options)
    only = validated(done.stdout)
    assert only["invocations"] == [{"executionSuccessful": True, "exitCode": status}]
    return only


def place(*arguments, **options):
    (result,) = sarif(*arguments, "--max-stack", "0", **options)["results"]
    where = result["locations"][0]["physicalLocation"]
    artifact = where["artifactLocation"]
    return artifact["uri"], artifact.get("uriBaseId"), where.get("region", {}).get("startLine")


def checkout(text, *flags):
    """A repository that is built in a folder of its own, as CMake would."""
    for folder in (".git", "build", "src dir"):
        Path("repo", folder).mkdir(parents=True)
    Path("repo", SOURCE).write_text(text)
    built = Path("repo/build").resolve()
    nvcc("-arch=sm_90", "-cubin", *flags, built / ".." / SOURCE, "-o", built / "code")
    tool("inspect", "-q", "-o", built / "new.db", built / "code")
    return built / "new.db"


def test_a_regression_is_at_its_line_in_the_repository():
    recording = checkout(PICK + KERNEL, "-lineinfo")
    (row,) = tool_json("check", recording, "--max-stack", "0", status=1)
    assert row["line"] == "é.cu:3" and Path(row["path"]).samefile(f"repo/{SOURCE}")
    only = sarif(recording, "--max-stack", "0", cwd="repo/build")
    root = f"file://{quote(str(Path('repo').resolve()))}/"
    assert only["originalUriBaseIds"] == {"SRCROOT": {"uri": root}}
    (result,) = only["results"]
    assert re.fullmatch("[0-9a-f]{16}", result.pop("partialFingerprints")["kernelAndRule/v1"])
    sentence = "regressed: its stack is 256 B, over the limit of 0 B; cause: array at é.cu:3."
    assert result == {
        "ruleId": "max_stack",
        "level": "error",
        "message": {"text": f"k ({row['kernel_id']}) {sentence}"},
        "locations": [
            {
                "physicalLocation": {
                    "artifactLocation": {"uri": URI, "uriBaseId": "SRCROOT"},
                    "region": {"startLine": 3},
                },
                "logicalLocations": [{"kind": "function", "fullyQualifiedName": "k"}],
            }
        ],
        "properties": {key: row[key] for key in ("rule", "kernel_id", "value", "bound", "cause")},
    }

    assert place(recording, "--source-dir", "repo/src dir") == ("%C3%A9.cu", "SRCROOT", 3)
    Path("other").mkdir()
    Path("other/é.cu").touch()  # Only its name is the same.
    uri, base, line = place(recording, "--source-dir", "other")
    assert uri.startswith("file:///") and uri.endswith(URI) and (base, line) == (None, 3)

    shutil.move("repo", "moved")
    assert place("build/new.db", cwd="moved") == (URI, "SRCROOT", 3)


def test_a_site_in_a_library_is_shown_at_its_kernel():
    Path("library.cuh").write_text(PICK)
    recording = checkout(f'#include "{Path.cwd()}/library.cuh"\n' + KERNEL, "-lineinfo")
    assert place(recording, cwd="repo") == (URI, "SRCROOT", 2)


def test_without_lines_a_result_still_has_a_file():
    assert place(checkout(PICK + KERNEL), cwd="repo") == ("build/new.db", "SRCROOT", None)


def test_a_pass_and_what_could_not_be_checked():
    assert sarif(ZOO, "--baseline", ZOO, status=0)["results"] == []
    cut = edited_copy(ZOO, "cut.db", "UPDATE runs SET complete = 0")
    results = sarif(cut, "--max-stack", "1k", status=3)["results"]
    assert [(one["ruleId"], one["level"], one["properties"]["rule"]) for one in results] == [
        ("not_checked", "warning", "recording"),
        ("not_checked", "warning", "max_stack"),
    ]


def test_names_stay_text_and_fingerprints_outlast_a_build():
    name = 'k"\\\033{0}[a](1)'
    script = f"UPDATE kernels SET name = '{name}' || CAST(x'ff' AS TEXT) WHERE name = 'k_spill';"
    first, second = (
        sarif(edited_copy(ZOO, "run.db", script + more), "--max-spills", "0")["results"][0]
        for more in ("", "UPDATE kernels SET kernel_id = 'x' || kernel_id")
    )
    assert first["locations"][0]["logicalLocations"][0]["fullyQualifiedName"] == name + "\ufffd"
    assert first["message"] != second["message"]
    assert first["partialFingerprints"] == second["partialFingerprints"]


def test_a_message_has_no_placeholder_and_no_link():
    script = "UPDATE kernels SET unread_reason = '{0} [a](1)', may_call = NULL"
    results = sarif(edited_copy(ZOO, "run.db", script), "--max-spills", "0", status=3)["results"]
    assert results[0]["message"]["text"].endswith(": {{0}} [a] (1).")


def test_each_result_has_its_own_fingerprint():
    limits = "--max-spills 0 --max-stack 0 --max-registers 8 --min-occupancy 99 --max-time-us 0.5"
    arguments = [ZOO, "-b", DATA / "rdc.db", "--strict", *limits.split()]
    results = sarif(*arguments)["results"]
    prints = {result["partialFingerprints"]["kernelAndRule/v1"] for result in results}
    assert len(prints) == len(results) == len(tool_json("check", *arguments, status=1)) > 30


@pytest.mark.parametrize(
    "call, words",
    [
        ("report --format sarif", "is not one of text|csv|json|markdown;"),
        ("check --format xml", "is not one of text|csv|json|markdown|sarif"),
        ("check --max-stack 0 --source-dir .", "needs --format sarif"),
        ("check --max-stack 0 --format sarif --source-dir gone", "'gone': No such file"),
    ],
)
def test_wrong_calls(call, words):
    assert words in refusal(*call.split(), ZOO)


def test_the_manuals_workflow_fails_on_a_regression():
    """Its steps that use spillscope, with nvcc in place of the project's build."""
    workflow = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]
    scripts = map(textwrap.dedent, re.findall(r"run: \|\n((?: {10}.*\n)+)", workflow))
    steps = [script for script in scripts if script.startswith("spillscope ")]
    for folder, text in [("base", "#define pick(data, index) 0\n"), (".", PICK)]:
        Path(folder, "build").mkdir(parents=True)
        Path(folder, "k.cu").write_text(text + KERNEL)
        nvcc("-arch=sm_90", "-cubin", "-lineinfo", f"{folder}/k.cu", "-o", f"{folder}/build/app")
    variables = {"PATH": f"{TOOL.parent}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "summary"}
    statuses = [run("sh", "-ec", step, env=variables, status=None).returncode for step in steps]
    assert statuses == [0, 1] and "1 kernel regressed" in Path("summary").read_text()
    result = validated(Path("spillscope.sarif").read_text())["results"][0]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].endswith("k.cu")
