"""What the workloads' source says of them, for live recordings and for those in tests/data."""

# Kernel: (its one cause, calls a launch).
REFERENCE = {
    "zoo": {
        "k_clean": (None, 0),
        "k_spill": ("spill", 0),
        "k_array": ("array", 0),
        "k_call": (None, 2097152),
        "k_recurse": ("call_save", 2195456),
        "k_escape": (None, 2097152),
        "k_param": ("param_copy", 0),
        "k_trig": ("math", 0),
        "k_indirect": ("call_save", 262144),
    },
    "rdc": {"k_far": ("call_save", 2097152), "k_near": (None, 0)},
}

# The causes in the code of each fault; "spill+" is a spill across a call.
FAULTS = {
    "cures": {
        "noinline_2": set(),
        "noinline_24": set(),
        "noinline_400": set(),
        "printf_often": {"call_args"},
        "printf_once": {"call_args"},
        "virtual_call": {"call_save", "array"},
        "by_reference": {"param_copy"},
        "not_unrolled": {"array"},
        "hot_spill": {"spill"},
        "slight_spill": {"spill"},
        "cold_spill": {"spill"},
        "shared_spill": {"spill", "spill_shared"},
        "slow_sine": {"math"},
        "lone_call": set(),
        "lone_spill": {"spill"},
    },
    "cures_rdc": {"many_arguments": {"call_args"}, "many_live": {"spill+"}, "hungry_callee": set()},
}

CAUSES = """
    SELECT DISTINCT cause || CASE WHEN across_call THEN '+' ELSE '' END
    FROM local_traffic WHERE kernel = ? AND sites
"""

# Each fault's estimate, beside the share of its time that its cure saves.
PAIRS = """
    SELECT replace(f.kernel, '_fault', '') AS pair, f.est_lost_pct AS estimate,
           100 - 100 * c.mean_ns / f.mean_ns AS measured, f.verdict
    FROM kernel_summary f JOIN kernel_summary c
      ON c.kernel = replace(f.kernel, '_fault', '_cure') AND c.run_id = f.run_id
    WHERE f.kernel LIKE '%_fault' ORDER BY measured DESC
"""


def is_miss(pair):
    return pair["measured"] < 2 if pair["verdict"] == "costly" else pair["measured"] >= 10
