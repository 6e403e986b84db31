"""The HTML report, in headless Chromium."""

import functools
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import DATA, by_kernel, cubin, edited_copy, some, tool, tool_json, value
from synthetic import (
    MIXED,
    UNCOUNTED,
    UNPATCHED,
    as_rank,
    key_of,
    sampled,
    with_kernels,
    with_samples,
)

ZOO, SWEEP, TRAIN = DATA / "zoo.db", DATA / "sweep.db", DATA / "train.db"
MARKUP = '</script><img src=x onerror="window.hacked=1"><!-- {{data}} \u2028 &amp;'
DESKTOP, PHONE = (1280, 800), (360, 640)
TAB, ENTER, ESCAPE, UP, DOWN = "\ue004", "\ue007", "\ue00c", "\ue013", "\ue015"  # WebDriver's.


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = """headless disable-gpu disable-quic no-first-run disable-background-networking
               disable-component-update disable-sync"""
    for name in [
        *quiet.split(),
        "disable-dev-shm-usage",
        *["no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(f"--{name}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


def html_of(recording):
    return tool("html", recording, "-o", "-").stdout


html_of_fixture = functools.cache(html_of)


class Page:
    """A page as a reader has it. Each action returns once the page has drawn its result."""

    def __init__(self, browser):
        self.browser = browser
        self.path = Path("my page.html").resolve()

    def load(self, recording, address="", size=DESKTOP, edit=None):
        """`edit` may change the page's tables before the browser reads them."""
        text = (html_of_fixture if Path(recording).parent == DATA else html_of)(recording)
        start = text.index("{", text.index('<script id="data"'))
        self.data, end = json.JSONDecoder().raw_decode(text, start)
        if edit:
            edit(self.data)
            text = text[:start] + json.dumps(self.data).replace("<", "\\u003c") + text[end:]
        self.path.write_text(text)
        self.resize(size)
        self.open(address)

    def resize(self, size):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1}
        self.browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride", {**metrics, "mobile": size == PHONE}
        )

    def open(self, address):
        """As from a link in another page."""
        self.browser.get("about:blank")
        self.browser.get(self.path.as_uri() + address)
        self.settle()

    def settle(self):
        self.browser.execute_async_script(
            """const done = arguments[0];
               const wait = () => requestAnimationFrame(
                   () => shown.address === location.hash ? requestAnimationFrame(done) : wait());
               wait();"""
        )

    def get(self, expression, *arguments):
        return self.browser.execute_script(f"return {expression}", *arguments)

    def each(self, selector, expression):
        """`expression` for each displayed element `it`."""
        found = "[...document.querySelectorAll(arguments[0])].filter(it => it.checkVisibility())"
        return self.get(f"{found}.map(it => {expression})", selector)

    def texts(self, selector):
        found = self.each(selector, "it.innerText ?? it.textContent")
        return [" ".join(text.split()) for text in found]

    def text(self, selector):
        return " ".join(some(self.texts(selector)))

    def table(self, selector="#kernels"):
        titles = self.texts(f"{selector} th")
        cells = self.texts(f"{selector} td")
        return [
            dict(zip(titles, cells[first : first + len(titles)]))
            for first in range(0, len(cells), len(titles))
        ]

    def names(self):
        return self.each("#kernels tbody a", "it.title")

    def click(self, selector, text=None):
        position = 0 if text is None else self.texts(selector).index(text)
        self.each(selector, "it")[position].click()
        self.settle()

    def press(self, *keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.browser, duration=0).send_keys(*keys).perform()
        self.settle()

    def back(self):
        self.browser.back()
        self.settle()

    def go(self, address):
        self.get("location.assign(arguments[0])", address)
        self.settle()

    def search(self, words):
        self.get(
            "(search.value = arguments[0], search.dispatchEvent(new Event('input')))",
            words,
        )
        return self.names()

    def address(self):
        return self.get("location.hash")

    def address_of(self, kernel):
        return next(f"#{r['kernel_id']}" for r in self.data["kernels"] if r["kernel"] == kernel)

    def focused(self):
        return self.get("document.activeElement.id || document.activeElement.innerText")

    def is_on_screen(self, selector, first_screen=True):
        """Whole, with no scrolling sideways."""
        width, height = self.get("[document.documentElement.clientWidth, innerHeight]")
        return all(
            box["left"] >= 0
            and box["right"] <= width
            and (not first_screen or 0 <= box["top"] < box["bottom"] <= height)
            for box in some(self.each(selector, "it.getBoundingClientRect().toJSON()"))
        )


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.get_log("browser") == []


def test_sorting_searching_and_details(page):
    page.load(ZOO)
    assert not re.search(r"""(src|href)=|https?://(?!www.w3.org)""", page.path.read_text())
    assert page.names()[0] == "k_spill" and page.texts("#causes span")[0] == "spill"
    assert "__launch_bounds__" in page.texts("#answer li")[0]

    for first in ("k_clean k_indirect", "k_call"):
        page.click("#kernels th button", "regs")
        assert page.names()[0] in first.split()
    page.click("#search")
    page.press("CALL_save recu")
    assert page.names() == ["k_recurse"]
    page.click("#kernels td.cause")
    detail = page.text("#detail")
    assert "fib(int) 2.16M calls" in detail and "zoo.cu:" in detail


def test_the_answer_agrees_with_the_report(page):
    page.load(ZOO)
    ranked = tool_json("report", ZOO)
    costly = [row for row in ranked if row["verdict"] == "costly"]
    lost_ms = sum(row["est_lost_ns"] for row in costly) / 1e6
    assert f"{len(costly)} of 9 kernels lose an estimated {lost_ms:.3g} ms" in page.text("#answer")
    costly.sort(key=lambda row: -row["est_lost_ns"])
    assert page.texts("#answer .name") == [row["kernel"] for row in costly[:3]]
    assert [(row["kernel"], row["verdict"], row["cause"]) for row in page.table()] == [
        (row["kernel"], row["verdict"], row["main_cause"] or "") for row in ranked
    ]


def test_what_was_not_measured_is_not_called_harmless(page):
    def answer(script):
        page.load(with_samples(ZOO, script))
        return page.text("#answer")

    assert "Nothing was counted, so what they cost is not known" in answer(UNCOUNTED)
    assert "est. lost" not in page.table()[0]
    only_trig = f"""UPDATE shapes SET sass_reason = 'patching is off';
        CREATE TEMP TABLE kept AS SELECT shape_no FROM shapes WHERE kernel_key = {key_of("k_trig")};
        DELETE FROM sass_totals WHERE shape_no NOT IN kept;
        DELETE FROM counter_totals WHERE shape_no NOT IN kept;"""
    text = answer(only_trig)
    assert "No measured kernel loses" in text and "7 of 9 kernels were not measured" in text


def test_each_view_has_an_address_and_back_works(page):
    page.load(SWEEP)
    steps = [
        ("#views a", "Kernels"),
        ("#kernels th button", "regs"),
        ("#kernels a", "k_array"),
        ("#detail nav a", "Source"),
        ("#detail nav a", "Sweep"),
    ]
    seen = [(page.address(), page.text("main"))]
    for step in steps:
        page.click(*step)
        seen.append((page.address(), page.text("main")))
    assert len({text for _, text in seen}) == len(seen)
    array = page.address_of("k_array")
    assert [address for address, _ in seen] == [
        *["", "#all", "#all?sort=-registers"],
        *[array, f"{array}/source", f"{array}/sweep"],
    ]
    for earlier in reversed(seen[:-1]):
        page.back()
        assert (page.address(), page.text("main")) == earlier
    for address, text in seen[1:]:
        page.open(address)
        assert page.text("main") == text


def test_a_search_is_in_the_address_and_not_in_the_history(page):
    page.load(ZOO)
    steps = page.get("history.length")
    page.press("/", '"8.58 ms" #&?%')
    assert (page.names(), page.get("history.length")) == ([], steps)
    page.open(page.address())
    assert page.get("search.value") == '"8.58 ms" #&?%' and "No kernel" in page.text("#count")


def test_an_unknown_address_says_so(page):
    page.load(ZOO)
    for address in ("#zzzzzzzz", "#sweep", "#%E0%A4%A/?%", "#constructor"):
        page.go(address)
        assert "no such kernel" in page.text("main")
    page.go("#all?sort=nothing")
    assert len(page.names()) == 9


def test_the_keyboard_reaches_a_kernel_and_returns_to_its_row(page):
    page.load(ZOO)
    page.press("/", DOWN, DOWN, DOWN, UP)
    assert page.focused() == "k_array"
    page.press(ENTER)
    assert page.address() == page.address_of("k_array") and page.focused() == "k_array"
    page.press(TAB, TAB, ENTER)
    assert page.address().endswith("/source") and page.focused() == "Source"
    page.press(ESCAPE)
    assert page.texts("#kernels a:focus") == ["k_array"]
    page.press(TAB)
    assert page.focused() == "k_recurse"
    page.press(TAB * 7)
    assert page.each("#kernels :focus", "1") == [] and page.each("#scatter :focus", "1") == [1]


def test_back_restores_the_scroll_and_sorting_returns_to_the_top(page):
    page.load(TRAIN)
    page.get("scrollTo(0, document.body.scrollHeight)")
    scroll, last = page.get("scrollY"), page.texts("#kernels tbody a")[-1]
    page.click("#kernels tbody tr:last-child a")
    assert scroll > 500 and page.get("scrollY") == 0
    page.back()
    assert (page.get("scrollY"), page.focused()) == (scroll, last)
    assert page.is_on_screen("#kernels th")
    page.click("#kernels th button", "launches")
    assert page.is_on_screen("#kernels tbody tr:first-child") and page.focused() == "launches"


def test_search_finds_whatever_is_displayed(page):
    page.load(TRAIN)
    missed = page.get(
        """[...kernels.querySelectorAll('tbody tr')]
           .flatMap(row => [...row.cells].map(it => [row.querySelector('a').hash, it.innerText]))
           .filter(([address, text]) => {
               listing.search = `"${text}"`;
               return !foundKernels().some(kernel => kernel.address === address);
           })"""
    )
    assert len(page.names()) == 44 and missed == []
    cut = some([row["kernel"] for row in page.table() if ".." in row["kernel"]])[0]
    assert len(page.search(cut)) == 1
    assert len(page.search('"24.1 us" minor')) == 1


@pytest.mark.parametrize("recording", [ZOO, TRAIN, SWEEP], ids=lambda path: path.stem)
def test_the_answer_is_on_a_phones_screen(page, recording):
    page.load(recording, "#all", PHONE)
    assert page.is_on_screen("#answer h2, #answer .findings li:first-child .facts > *")
    assert list(page.table()[0]) == ["kernel", "verdict", "cause", "est. lost", "time"]
    assert page.is_on_screen("#kernels td", first_screen=False)
    addresses = ["#all", f"#{page.data['kernels'][0]['kernel_id']}"]
    page.go(addresses[1])
    assert page.is_on_screen("dl.answer > div")
    for address in addresses + ["#sweep", addresses[1] + "/sweep"] * (recording == SWEEP):
        page.go(address)
        assert page.get("document.documentElement.scrollWidth") == PHONE[0]
        if address != addresses[1]:
            assert min(page.each("svg text", "it.getBoundingClientRect().height")) >= 12
            assert page.is_on_screen("svg text", first_screen=False)


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_dots_have_labels_that_do_not_overlap(page, size):
    page.load(ZOO, size=size)
    labels = set(page.texts("#scatter .dot text"))
    assert labels >= {"k_spill", "k_array", "k_recurse", "k_indirect", "k_param"}
    assert size == PHONE or labels == set(page.names())
    boxes = page.each("#scatter .dot text", "it.getBoundingClientRect().toJSON()")
    for index, a in enumerate(boxes):
        for b in boxes[:index]:
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert across <= 1 or min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) <= 1
    page.click("#scatter .dot text", "k_array")
    assert page.address() == page.address_of("k_array")


def test_a_cause_is_given_only_once_it_is_decided(page):
    def detail(script):
        page.load(with_samples(ZOO, MIXED + UNPATCHED + script), "#all?search=k_indirect")
        cause = page.table()[0]["cause"]
        page.click("#kernels tbody a")
        return cause, page.text("#detail")

    cause, text = detail("")
    assert cause == "one of array, call_save, calls" and "record --sampling auto" in text
    cause, text = detail(sampled("k_indirect", {(1, "array"): 100}, other={0: 900}))
    assert cause == "array" and "one of" not in text and "Cause array by the samples" in text
    assert page.text("#detail .meters") == "array 10% other code 90%"
    assert "array op0(float const*, int) 100 10%" in text and "Other limiter: in 90%" in text


def test_traffic_that_only_the_counters_saw_is_given_no_cause(page):
    page.load(with_samples(ZOO, MIXED + UNPATCHED))
    assert "not placed" in page.texts("#causes span")
    page.go(page.address_of("k_indirect"))
    assert "not placed \u2013 46.1M 0" in page.text("#detail")


def test_all_advice_that_there_is_is_shown(page):
    def advise(data):
        data["advice"] = [
            {"kernel_id": row["kernel_id"], "advice": f"{which} for {row['kernel_id']}."}
            for row in data["kernels"]
            for which in ("First", "Second")
        ]

    page.load(TRAIN, edit=advise)
    last_of_each = {row["verdict"]: row["kernel_id"] for row in page.data["kernels"]}
    assert len(last_of_each) == 3
    for kernel in last_of_each.values():
        page.go(f"#{kernel}")
        assert page.texts(".advice li")[:2] == [f"First for {kernel}.", f"Second for {kernel}."]


def test_a_static_page_counts_spill_sites(page):
    tool("inspect", "-qo", "static.db", cubin("zoo.cu"))
    page.load("static.db")
    rows = {row["kernel"]: row for row in page.table()}
    spills = value(
        "static.db",
        "SELECT count(*) FROM access_costs WHERE kernel = 'k_spill' AND cause = 'spill'",
    )
    assert spills > 100 and rows["k_spill"]["spill sites"] == str(spills)
    assert rows["k_array"]["spill sites"] == "0" != rows["k_array"]["local sites"]
    assert "Nothing was run" in page.text("#answer") and "est. lost" not in rows["k_spill"]

    unmarked = (
        "UPDATE kernels SET compiler_version = 120; UPDATE access_sites SET cause = 'unknown'"
    )
    page.load(edited_copy("static.db", "unmarked.db", unmarked), size=PHONE)
    rows = {row["kernel"]: row["spill sites"] for row in page.table()}
    assert (rows["k_spill"], rows["k_clean"]) == ("\u2013", "0")


def test_an_unbounded_stack_is_no_number(page):
    page.load(SWEEP, "#all?sort=-stack")
    assert [(row["kernel"], row["stack"]) for row in page.table()[:2]] == [
        ("k_recurse", "unbounded"),
        ("k_spill", "288"),
    ]
    page.click("#kernels tbody a")
    assert "Stack unbounded" in page.text("#detail")
    page.click("#detail nav a", "Sweep")
    assert {row["stack"] for row in page.table("#detail")} == {"unbounded"}


def test_origin_and_range_are_shown_where_known(page):
    script = f"""UPDATE kernels SET origin = '/opt/caf\u00e9 1/libmine.so' WHERE name = 'k_spill';
        UPDATE shapes SET nvtx_range = 'step/backward' WHERE kernel_key = {key_of("k_spill")};"""
    page.load(with_samples(ZOO, script))
    assert page.texts("small") == ["from libmine.so, in step/backward"] * 2
    assert page.search("libmine") == page.search('"in step/backward"') == ["k_spill"]
    page.go(page.address_of("k_spill"))
    assert "from /opt/caf\u00e9 1/libmine.so NVTX range step/backward" in page.text("#detail")
    page.go(page.address_of("k_array"))
    assert "NVTX" not in page.text("#detail")


def test_a_vendors_kernel_is_not_the_readers_to_change(page):
    script = "UPDATE kernels SET origin = '/usr/lib/libcublas.so.13' WHERE name = 'k_spill'"
    page.load(with_samples(ZOO, script))
    assert page.texts("small") == ["from cuBLAS, so not yours to change"] * 2
    page.go(page.address_of("k_spill"))
    assert "not yours to change" in page.texts(".advice li")[0]


def test_many_ranks_show_a_kernel_once_with_its_spread_and_slowest_rank(page):
    slow = f"UPDATE shapes SET timed_ns = 2 * timed_ns WHERE kernel_key = {key_of('k_spill')}"
    edited_copy(ZOO, "slow.db", slow)
    ranks = [as_rank("slow.db" if rank == 7 else ZOO, f"{rank}.db", rank) for rank in (3, 5, 7, 9)]
    tool("merge", "-o", "all.db", *ranks)
    page.load("all.db")
    assert sorted(page.names()) == sorted(by_kernel(ZOO)) and "4 runs" in page.text("#totals")
    assert [(row["spread"], row["slowest"]) for row in page.table()[:2]] == [
        ("80%", "rank 7"),
        ("0%", "\u2013"),
    ]
    page.click("#kernels tbody a")
    assert "Spread 80% 8.58 ms to 17.2 ms" in page.text("#detail")
    assert "Slowest rank 7" in page.text("#detail") and "of rank 7, GPU 0" in page.text("#detail")


def test_a_kernel_has_an_address_on_each_device_of_a_process(page):
    page.load(
        edited_copy(
            ZOO,
            "two.db",
            f"""CREATE TEMP TABLE second AS SELECT * FROM shapes
                WHERE kernel_key = {key_of("k_spill")};
                UPDATE second SET shape_no = 100, device = 1, launches = 4;
                INSERT INTO shapes SELECT * FROM second;""",
        ),
        "#all?search=k_spill",
    )
    assert [row["GPU"] for row in page.table()] == ["0", "1"]
    page.click("#kernels tbody tr:last-child a")
    assert page.address() == page.address_of("k_spill") + ".1"
    assert "Launches 4" in page.text("#detail") and "of run 1, GPU 0" in page.text("#detail")


def test_a_sweep_opens_with_the_decision_of_the_text(page):
    page.load(SWEEP)
    report = " ".join(tool("report", "--all", SWEEP).stdout.split())
    assert "wins for 2 of 9" in page.text("#detail h2") and page.is_on_screen(".findings")
    decision = report.partition("Faster builds, by the time saved")[2]
    assert page.texts(".findings b.winner") == re.findall(r"[\d.]+ times as fast", decision)
    assert page.texts(".change code") == ["__maxnreg__(64)", "__maxnreg__(128)"]
    assert all(sentence in report for sentence in page.texts(".change"))
    assert page.texts(".findings .badge") == ["unverified"] * 2
    noises = [float(noise) for noise in re.findall(r"noise of ([\d.]+) us", report)]
    shown = [float(noise) for noise in re.findall(r"noise of ([\d.]+) ", page.text("#detail"))]
    assert len(shown) == 7 and shown == pytest.approx(noises, abs=0.006)

    page.click(".findings a")
    assert page.each("svg", "it.ariaLabel") == [
        "speed against register limit",
        "achieved occupancy against register limit",
    ]
    assert page.texts(".dot.winner text") == ["32.83\u00d7", "47.4%"]
    heights = page.each(".chart:first-child circle", "[it.cx.baseVal.value, it.cy.baseVal.value]")
    rising = [-height for _, height in sorted(heights)]
    assert len(rising) == 5 and rising[:4] == sorted(set(rising[:4]))


def test_a_lost_compilers_message_is_not_garbled(page):
    page.load(SWEEP)
    page.go(page.address_of("k_indirect") + "/sweep")
    assert page.table("#detail")[-1]["remark"] == (
        "it does not compile; the compiler's message was not kept"
    )


def test_a_winner_is_verified_only_by_identical_results(page):
    def replayed(data):
        data["sweep_total"] = [{"shipped_ns": 350e6, "applied_ns": 70e6}]
        for row in data["sweep"]:
            row.update(method="replay", results="identical")
        spill, array = (row for row in data["sweep"] if row["is_winner"])
        spill.update(saved_ns=2e6, results="unrepeatable", change=f"Write {MARKUP}")
        array.update(saved_ns=26e6, variant="array_shared", register_limit=None)
        array.update(line_to_write=None, change="Move the array to shared memory.")

    page.load(SWEEP, edit=replayed)
    assert "350 ms as shipped, and 70 ms with the winners applied, 5.00" in page.text("#whole")
    assert page.texts(".findings .name") == ["k_array", "k_spill"]
    assert page.texts(".findings .badge") == ["verified", "unverified"]
    assert "array_shared: 2.04 ms \u2192 1.15 ms a launch, 26 ms saved" in page.text(".findings")
    assert page.texts(".change") == [
        "Move the array to shared memory.",
        " ".join(f"Write {MARKUP}".split()),
    ]
    page.click(".findings a")
    assert {(row["method"], row["results"]) for row in page.table("#detail")} == {
        ("replay", "identical")
    }


def test_each_sweep_of_a_merged_recording_has_its_own_decision(page):
    edited_copy(SWEEP, "again.db", "UPDATE runs SET uid = uid || 'again'")
    tool("merge", "-o", "both.db", SWEEP, "again.db")
    page.load("both.db")
    assert "wins for 2 of 9" in page.text("#detail h2")
    page.go(page.address_of("k_spill") + "/sweep")
    assert page.each("#detail tbody", "it.rows.length") == [7, 7]
    assert page.texts(".change code") == ["__maxnreg__(64)"] * 2


def test_source_is_there_only_when_asked_for(page):
    page.load(ZOO)
    page.go(page.address_of("k_spill") + "/source")
    assert "source" not in page.data and "spillscope html --source" in page.text("#detail")


def test_html_source_has_annotates_lines():
    tool("inspect", "-q", "-o", "code.db", cubin("zoo.cu"))
    text = tool("html", "--source", "-o", "-", "code.db").stdout
    source = json.JSONDecoder().raw_decode(text, text.index("[", text.index('"source":')))[0]
    annotated = tool_json("annotate", "code.db", "k_spill")
    own = [row for row in source if row["kernel_id"] == annotated["kernel"][0]["kernel_id"]]
    keys = ("file", "line", "local_sites", "live_registers", "defined_at_peak")
    expected = {tuple(row[key] for key in keys) for row in annotated["lines"]}
    assert expected and expected <= {tuple(row[key] for key in keys) for row in own}
    assert any("fmaf(a[k]" in row["text"] for row in own)
    assert "fmaf" not in tool("html", "-o", "-", "code.db").stdout


def test_source_is_shown_as_text_beside_its_figures(page):
    code = {31: f"\t  if (a < b) {MARKUP}", 32: "    x[i] += y;", 33: "", 90: "}"}

    def add_source(data):
        row = {"kernel_id": data["kernels"][0]["kernel_id"], "file": "/src/a b/common.cuh"}
        row.update(local_sites=None, samples=None, live_registers=None, defined_at_peak=None)
        data["source"] = [{**row, "line": line, "text": "// far"} for line in range(1, 31)]
        data["source"] += [{**row, "line": line, "text": text} for line, text in code.items()]
        data["source"][31].update(local_sites=129, samples=4000, live_registers=30)
        data["source"] += [{**row, "file": f"/{MARKUP}", "line": 1, "text": ""}]

    page.load(ZOO, size=PHONE, edit=add_source)
    page.go(page.address_of("k_spill"))
    page.click("#detail td a", "common.cuh:32")
    assert page.texts("tr:focus td") == ["129", "4k", "30", "32", "x[i] += y;"]
    assert page.is_on_screen("tr:focus td:first-child")
    assert page.each("td.text", "it.innerText")[30:] == [*code.values(), ""]
    assert page.texts("tr.skip") == ["90 }"] and "at peak" not in page.text("#detail")
    assert "Most samples common.cuh:32 (4k)" in page.text("#detail")
    assert page.get("[document.documentElement.scrollWidth, document.images.length]") == [360, 0]
    page.go(page.address_of("k_array") + "/source")
    assert "none for this kernel" in page.text("#detail")


def test_markup_in_names_stays_text(page):
    script = f"""UPDATE kernels SET name = '{MARKUP}' || name, origin = '{MARKUP}';
        UPDATE functions SET name = '{MARKUP}' WHERE function_no;
        UPDATE runs SET command = '{MARKUP}', host = '{MARKUP}';
        UPDATE shapes SET nvtx_range = '{MARKUP}';
        UPDATE sweep_variants SET reason = '{MARKUP}' WHERE reason IS NOT NULL"""
    page.load(with_samples(SWEEP, script), "#all")
    assert sorted(page.names()) == sorted(MARKUP + name for name in by_kernel(ZOO))
    views = [
        f"#{row['kernel_id']}{view}" for row in page.data["kernels"] for view in ("", "/sweep")
    ]
    for address in ["#sweep", *views]:
        page.go(address)
        assert page.get("[document.images.length, window.hacked]") == [0, None]


def test_ten_thousand_kernels_are_drawn_a_page_at_a_time(page):
    page.load(with_kernels(TRAIN, "large.db", 10000))
    assert len(page.names()) == 200 and len(page.each("circle", "1")) <= 1500
    assert len(page.each("svg a:not([tabindex])", "1")) <= 24
    page.click("#more")
    assert len(page.names()) == 1200 and page.each("#kernels tr:nth-child(201) :focus", "1")
    assert len(page.search("copy227_")) == 44


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast(page, scheme):
    media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
    page.load(SWEEP)

    def luminance(colour):
        levels = re.findall(r"\d+", colour)
        return 0.05 + sum(
            weight * (int(level) / 255) ** 2.2 for weight, level in zip((0.21, 0.72, 0.07), levels)
        )

    ground = luminance(page.each("section", "getComputedStyle(it).backgroundColor")[0])
    assert (ground > 0.5) == (scheme == "light")
    colours = set(page.each("main *", "getComputedStyle(it).color"))
    page.go("#all")
    colours |= set(page.each("main *", "getComputedStyle(it).color"))
    assert len(colours) >= 6
    for ink in map(luminance, colours):
        assert max(ink, ground) / min(ink, ground) > 4.5


def test_an_empty_recording(page):
    tool("record", "-qo", "empty.db", "true")
    page.load("empty.db")
    assert (page.text("#totals"), page.text("h2")) == ("0 kernels", "No kernel was launched.")
    assert "no process used CUDA" in page.text("#remarks")
