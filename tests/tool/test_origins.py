"""What `report` says of whose a kernel is, of kernels of one name, and of how they were built."""

import re

import pytest

from harness import DATA, by_kernel, edited_copy, tool, tool_json
from synthetic import AUTOTUNED, UNCOUNTED, key_of, sampled, with_ranks, with_samples

ZOO = DATA / "zoo.db"
ID = {name: row["kernel_id"] for name, row in by_kernel(ZOO).items()}
SITE = "/venv/lib/python3.12/site-packages"
INSPECTED = f"""{UNCOUNTED} UPDATE runs SET source = 'inspect'; DELETE FROM devices;
    UPDATE shapes SET device = NULL, launches = NULL, timed_launches = 0, marked_launches = 0,
        grid_x = NULL, block_x = NULL, dynamic_shared_bytes = NULL, theoretical_occupancy = NULL;"""


def said(*arguments):
    return " ".join(tool(*arguments).stdout.split())


def origins(**paths):
    return "UPDATE kernels SET origin = '/home/me/my app';" + "".join(
        f"UPDATE kernels SET origin = '{path}' WHERE name = '{name}';"
        for name, path in paths.items()
    )


def test_only_a_vendors_library_is_called_one():
    vendors = {
        "/usr/local/cuda/lib64/libcublas.so.13.0.0.19": "cuBLAS",
        f"{SITE}/nvidia/cublas/lib/libcublasLt.so.12": "cuBLAS",
        f"{SITE}/torch/lib/libcudnn-a1b2c3d4.so.8": "cuDNN",
        "/lib/libcudnn_engines_runtime_compiled.so.9": "cuDNN",
        "/lib/libnccl.so.2": "NCCL",
        f"{SITE}/torch/lib/libtorch_cuda.so": "PyTorch",
        "/lib/libcublas_wrapper.so": None,
        "/lib/libnccl-net.so": None,
        "/opt/libcublas.so.13/app": None,
        "/lib/libcublas.solver": None,
        f"{SITE}/torch/lib/libtorch_python.so": None,
        "/home/me/.triton/cache/A1/cuda_utils.cpython-312-x86_64-linux-gnu.so": None,
    }
    ranked = tool_json("report", DATA / "train.db")
    script = "".join(
        f"UPDATE kernels SET origin = '{path}' WHERE kernel_id = '{row['kernel_id']}';"
        for path, row in zip(vendors, ranked)
    )
    found = tool_json("report", with_samples(DATA / "train.db", script))
    assert [row["kernel_id"] for row in found] == [row["kernel_id"] for row in ranked]
    assert {row["origin"]: row["vendor"] for row in found} == {**vendors, None: None}


def test_a_vendors_kernel_is_not_the_users_to_change():
    script = origins(
        k_spill="/lib/libcublasLt.so.13",
        k_clean="/lib/libcublas.so.13",
        k_recurse="/lib/libnccl.so.2",
        k_param="/cache/cuda_utils.so",
    )
    script += f"UPDATE shapes SET nvtx_range = 'backward' WHERE kernel_key = {key_of('k_spill')}"
    text = said("report", with_samples(ZOO, script))
    for expected in [
        f"k_spill ({ID['k_spill']}) is from cuBLAS (libcublasLt.so.13), so its code is not yours "
        "to change; it was first launched in the NVTX range 'backward'.",
        "is from NCCL (libnccl.so.2), so its code is not yours to change. An NVTX range around",
        "Vendors' code (cuBLAS, NCCL) is not yours to change: 3 kernels, with 79.7% of the GPU's",
        "k_array my app",
        "k_param run time",
        "k_clean cuBLAS",
        f"spillscope show sampled.db {ID['k_array']}",
    ]:
        assert expected in text
    assert text.count("its code is not yours") == 2


def test_show_says_the_same():
    path = with_samples(ZOO, origins(k_spill="/lib/libnccl.so.2"))
    assert "origin from NCCL (libnccl.so.2), so its code is not" in said("show", path, "k_spill")
    assert "origin from /home/me/my app" in said("show", path, "k_call")


def test_a_sampled_vendors_kernel_too():
    script = origins(k_array="/lib/libcudnn.so.9") + UNCOUNTED
    path = with_samples(ZOO, script + sampled("k_array", {(0, "array"): 500}, other={0: 500}))
    text = said("report", path)
    assert f"k_array ({ID['k_array']}) is from cuDNN" in text


@pytest.mark.parametrize(
    "origin, sentence",
    [
        ("/home/me/my app", "Each kernel is from /home/me/my app."),
        ("/cache/cuda_utils.so", "Each kernel is loaded at run time by Triton (cuda_utils.so)."),
        ("/lib/libcufft.so.12", "Each kernel is from cuFFT (libcufft.so.12), so its code is not"),
    ],
)
def test_one_origin_is_said_once(origin, sentence):
    text = said("report", with_samples(ZOO, f"UPDATE kernels SET origin = '{origin}'"))
    assert sentence in text and "kernel from" not in text


def test_an_unknown_origin_is_nobodys():
    assert not re.search("from|yours|kernel is", said("report", ZOO))


def test_an_autotuners_kernels_are_told_apart():
    path = with_samples(ZOO, AUTOTUNED)
    text = said("report", path)
    for name, label in [
        ("k_spill", "tuned [4w 16K 32r]"),
        ("k_array", "tuned [8w 520B 32r]"),
        ("k_recurse", "tuned [8w 0B 24r]"),
        ("k_clean", "tuned [8w 0B 56r 4096x256]"),
        ("k_indirect", "tuned [8w 0B 56r 2048x256]"),
    ]:
        assert f"{ID[name]} {label}" in text
    table = text.split("Kernels of one name")[1]
    assert f"{ID['k_spill']} tuned 4 16.0 KiB 32 4096 5 8.58 ms" in table
    fastest_first = ["k_indirect", "k_clean", "k_recurse", "k_array", "k_spill"]
    assert re.findall(r"(\w{8}) tuned", table) == [ID[name] for name in fastest_first]
    assert "tuned [8w 0B 24r]" in said("calls", path)


def test_launch_counts_do_not_show_an_autotuners_choice():
    script = AUTOTUNED + "UPDATE shapes SET launches = 9000 WHERE block_x = 128"
    assert "went on" not in said("report", with_samples(ZOO, script))


def launched(*periods):
    """Gives the five candidates their first and last launch, in ms."""
    candidates = ["k_spill", "k_array", "k_recurse", "k_clean", "k_indirect"]
    return AUTOTUNED + "".join(
        f"""UPDATE shapes SET first_launch_ns = {first} * 1e6, last_launch_ns = {last} * 1e6
            WHERE kernel_key = (SELECT kernel_key FROM kernels WHERE kernel_id = '{ID[name]}');"""
        for name, (first, last) in zip(candidates, periods)
    )


CAME_BACK = launched((0, 100), (200, 901), (400, 500), (600, 700), (800, 900))


@pytest.mark.parametrize(
    "script, choice",
    [
        (CAME_BACK, "k_array"),
        (launched((0, 100), (200, 300), (400, 500), (600, 700), (800, 5000)), "k_indirect"),
        (launched((0, 1000), (200, 1200), (400, 9000), (600, 1600), (800, 1800)), "k_recurse"),
        (launched((0, 100), (200, 8999), (400, 9000), (600, 700), (800, 900)), None),
        (launched((0, 9004), (1, 9000), (2, 9001), (3, 9002), (4, 9003)), None),
        (launched((0, 100), (101, 200), (201, 300), (301, 400), (401, 500)), None),
        (launched((0, 100), (200, 901), (400, 500), (600, 700)), None),
        (CAME_BACK + "UPDATE runs SET complete = 0", None),
        (CAME_BACK + "INSERT INTO run_settings VALUES (1, 'stop-after', '2')", None),
        (CAME_BACK + "UPDATE shapes SET launches = 1", None),
    ],
    ids="back last retuned two_stay loop phases unknown killed stopped untried".split(),
)
def test_which_one_the_program_went_on_to_use(script, choice):
    text = tool("report", with_samples(ZOO, script)).stdout
    marked = re.findall(r"^(\w{8})  tuned .* the program went on to use it$", text, re.M)
    assert marked == ([ID[choice]] if choice else [])


def test_each_rank_chooses_for_itself():
    job = with_ranks(with_samples(ZOO, CAME_BACK), "job.db", 3)
    script = "UPDATE shapes SET last_launch_ns = 9e9 WHERE run_id = 2 AND block_x = 128"
    text = tool("report", edited_copy(job, "ranks.db", script)).stdout
    marked = re.findall(r"^(\w{8})  tuned .* use it, in (\d) of 3 runs$", text, re.M)
    assert dict(marked) == {ID["k_array"]: "2", ID["k_spill"]: "1"}


def test_copies_of_one_kernel_are_no_candidates():
    script = f"""UPDATE shapes SET grid_x = 7 WHERE kernel_key = {key_of("k_indirect")};
                 UPDATE kernels SET name = 'twin' WHERE name IN ('k_clean', 'k_indirect')"""
    text = said("report", with_samples(ZOO, script))
    assert "twin [7x256]" in text and "twin [4096x256]" in text and "of one name" not in text


def test_a_static_report_says_nothing_of_time():
    script = INSPECTED + f"DELETE FROM shapes WHERE kernel_key <> {key_of('k_clean')}"
    text = said("report", with_samples(ZOO, script))
    assert "No kernel's code has a local access" in text and "time" not in text
    assert "No kernel" not in said("report", with_samples(ZOO, INSPECTED))


def test_one_sound_kernel_does_not_clear_the_others():
    assert "No kernel" not in said("report", ZOO, "k_clean")


@pytest.mark.parametrize("base", ["", INSPECTED], ids=["recorded", "inspected"])
@pytest.mark.parametrize(
    "column, words",
    [
        ("is_debug", "this is unoptimised debug code.* The cure is to build without -G"),
        ("serialises_wgmma", "wgmma is serialised"),
        ("compiled_from_ptx", "the file holds PTX .* figures are of a compilation made here"),
    ],
)
def test_what_the_compiler_did(base, column, words):
    path = with_samples(ZOO, f"{base} UPDATE kernels SET {column} = name = 'k_array';")
    assert re.search(rf"For 1 kernel \({ID['k_array']}\), {words}", said("report", path))
    assert not re.search(words, said("report", path, "k_spill") + said("report", ZOO))
    assert [row["kernel"] for row in tool_json("report", path) if row[column]] == ["k_array"]
    every = with_samples(ZOO, f"{base} UPDATE kernels SET {column} = 1;")
    assert re.search(
        rf"For 9 kernels \({ID['k_spill']}, \w+, \w+, \.\.\.\), ", said("report", every)
    )


def test_a_training_run_stays_narrow_with_its_origins():
    script = f"""UPDATE kernels SET origin = '{SITE}/torch/lib/libtorch_cuda.so';
                 UPDATE kernels SET origin = '/lib/libcublasLt.so.13' WHERE name LIKE 'nvjet%';"""
    lines = tool("report", with_samples(DATA / "train.db", script)).stdout.splitlines()
    assert any(" PyTorch " in line and "never_executed" in line for line in lines)
    assert max(map(len, lines)) <= 132
