"""Each way to open, name and close an NVTX range, by tests/ranges with the real headers."""

import pytest

from harness import BUILD, cubin, run, tool, values
from on_standin import environment, preload_list

CORE_FORMS = ["narrow", "wide"]
EVENT_FORMS = """event event_wide event_registered event_registered_wide event_with_payload
    event_named_by_payload""".split()
PAYLOAD_FORMS = "handle packed placed pointer fixed unterminated utf16 utf32".split()
FORMS = CORE_FORMS + EVENT_FORMS + PAYLOAD_FORMS
KEPT_BYTES = 199
INSIDE, OUTSIDE = "launch - k_spill", "launch - k_clean"


def command(steps):
    return [BUILD / "tests/ranges", cubin("zoo.cu"), *" ".join(steps).split()]


def kernels():
    found = values("run.db", "SELECT kernel, launches, nvtx_range FROM kernel_summary")
    return {kernel: (launches, name) for kernel, launches, name in found}


def record(*steps, bound=None):
    """Each kernel's launches and range."""
    flags = ["--nvtx-range", bound] if bound else []
    tool("record", "-qf", "-o", "run.db", *flags, "--", *command(steps), env=environment())
    return kernels()


def each_way_around(name, forms):
    """One launch inside the range and one outside, for each way to open and to close it."""
    steps = []
    for form in forms:
        for domain, close in [("default", "plain"), ("narrow", "domain"), ("narrow", "payload")]:
            steps += [f"domain {'default' if form in CORE_FORMS else domain} library"]
            steps += [f"push {form} {name}", INSIDE, f"pop {close} -", OUTSIDE]
            steps += [f"start {form} {name}", INSIDE, f"end {close} -", OUTSIDE]
    return steps


@pytest.mark.parametrize("form", FORMS)
def test_every_way_to_open_pairs_with_every_way_to_close(form):
    steps = each_way_around("étape𝄞", [form])
    assert record(*steps, bound="étape𝄞") == {"k_spill": (6, "étape𝄞")}


def test_every_way_works_when_preloaded():
    variables = environment(
        LD_PRELOAD=preload_list(), SPILLSCOPE_OUTPUT="run.db", SPILLSCOPE_NVTX_RANGE="step"
    )
    done = run(*command(each_way_around("step", FORMS[::-1])), env=variables)
    assert (done.stderr, kernels()) == ("", {"k_spill": (6 * len(FORMS), "step")})


def test_each_domain_has_its_own_stack():
    steps = [
        "domain narrow program push event step launch - k_spill",
        "domain narrow library push event other launch - k_call",
        "pop plain - launch - k_array",  # The default domain has nothing to pop.
        "domain wide program pop domain - launch - k_clean",
        "push event later launch - k_param",
        "pop domain - domain narrow library pop domain - launch - k_trig",
    ]
    inside = {"k_spill": (1, "step"), "k_call": (1, "other"), "k_array": (1, "other")}
    outside = {"k_clean": (1, "other"), "k_param": (1, "later"), "k_trig": (1, None)}
    assert record(*steps) == {**inside, **outside}
    assert record(*steps, bound="step") == inside


def test_a_range_deeper_than_the_kept_names_still_bounds():
    steps = ["push narrow outer"] * 40 + ["push narrow step"] * 2
    steps += [INSIDE, "pop plain -", INSIDE, "pop plain -", OUTSIDE]
    assert record(*steps, bound="step") == {"k_spill": (2, "outer")}


@pytest.mark.parametrize("form", ["no_message", "no_length", "cut_short", "after_nested"])
def test_a_payload_without_a_readable_name_is_still_a_range(form):
    # The first schema has the same id, and a message where these have a wild pointer.
    steps = ["push handle step", f"push {form} x", INSIDE, "pop plain -", INSIDE, "pop plain -"]
    assert record(*steps, OUTSIDE, bound="step") == {"k_spill": (2, "step")}


def test_the_program_gets_the_answers_that_it_gets_without_a_tool():
    # The first range loads the library, which may set errno, and leaves a schema with a message.
    steps = ["domain narrow library push pointer x push handle x answers - step"]
    steps += [OUTSIDE, "push narrow step", INSIDE]
    bare = run(*command(steps), env=environment()).stdout
    flags = ["-q", "-o", "run.db", "--nvtx-range", "step"]
    recorded = tool("record", *flags, "--", *command(steps), env=environment()).stdout
    assert "nvtxRangePop() -2 " in bare and recorded == bare
    assert kernels() == {"k_spill": (1, "step")}


def test_other_extensions_do_nothing():
    steps = ["push narrow step", "extension - -", INSIDE, "pop plain -", OUTSIDE]
    assert record(*steps, bound="step") == {"k_spill": (1, "step")}


def test_a_pushed_range_ends_with_its_thread():
    steps = ["exit_thread narrow step", OUTSIDE, "push narrow step", INSIDE]
    assert record(*steps, bound="step") == {"k_spill": (1, "step")}


def test_a_range_that_is_ended_twice_does_not_hide_the_next():
    steps = ["start narrow step", "end plain -", "end plain -", OUTSIDE, "start narrow step"]
    assert record(*steps, INSIDE, bound="step") == {"k_spill": (1, None)}


@pytest.mark.parametrize("form", ["narrow", "wide", "event_registered", "event_registered_wide"])
def test_a_long_name_is_cut_between_characters(form):
    names = {
        kernel: "x" * shift + "𝄞" * 60
        for shift, kernel in enumerate(["k_spill", "k_clean", "k_call", "k_array"])
    }
    found = record(*[f"push {form} {name} launch - {kernel}" for kernel, name in names.items()])
    assert found == {
        kernel: (1, name.encode()[:KEPT_BYTES].decode(errors="ignore"))
        for kernel, name in names.items()
    }


@pytest.mark.parametrize(
    "bound, kept", [("é" * 150, "é" * 99), ("x" * KEPT_BYTES,) * 2], ids=["longer", "just fits"]
)
def test_a_long_name_matches_whole_in_every_form(bound, kept):
    steps = each_way_around(bound, FORMS)
    for other in (bound + "x", bound[:-1], bound[:-1] + "y"):
        steps += [f"push {form} {other} {OUTSIDE} pop domain -" for form in FORMS[2:]]
        steps += [f"push {form} {other} {OUTSIDE} pop plain -" for form in CORE_FORMS]
    assert record(*steps, bound=bound) == {"k_spill": (6 * len(FORMS), kept)}
