"""The HTML report, in headless Chromium."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import DATA, by_kernel, edited_copy, tool
from synthetic import MIXED, UNPATCHED, sampled, with_kernels, with_samples

MARKUP = '</script><img src=x onerror="window.hacked=1"><!-- {{data}} \u2028 &amp;'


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
        "window-size=1280,1000",
        *["no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(f"--{name}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@pytest.fixture
def page(browser):
    def load(recording):
        tool("html", recording, "-fo", "my page.html")
        browser.get(Path("my page.html").resolve().as_uri())
        return browser

    yield load
    assert browser.get_log("browser") == []


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def names(browser):
    return browser.execute_script(
        "return [...document.querySelectorAll('#kernels tbody tr')].map(row => row.title)"
    )


def test_sorting_searching_and_details(page):
    browser = page(DATA / "zoo.db")
    assert not re.search(
        r"""(src|href)=|https?://(?!www.w3.org)""", Path("my page.html").read_text()
    )
    assert (names(browser)[0], len(find(browser, "#scatter circle"))) == ("k_spill", 9)
    assert find(browser, "#causes span")[0].text == "spill"
    assert "__launch_bounds__" in find(browser, "#detail")[0].text

    for first in ("k_clean k_indirect", "k_call"):
        next(
            button for button in find(browser, "#kernels th button") if button.text == "regs"
        ).click()
        assert names(browser)[0] in first.split()
    find(browser, "#search")[0].send_keys("CALL_save recu")
    assert names(browser) == ["k_recurse"]
    find(browser, "#kernels tbody tr")[0].click()
    detail = find(browser, "#detail")[0].text
    assert "fib(int) 2.16M calls" in detail and "zoo.cu:" in detail


def test_a_cause_is_given_only_once_it_is_decided(page):
    def detail(script):
        browser = page(with_samples(DATA / "zoo.db", MIXED + UNPATCHED + script))
        find(browser, "#search")[0].send_keys("k_indirect")
        find(browser, "#kernels tbody tr")[0].click()
        return find(browser, "#kernels tbody tr")[0].text, find(browser, "#detail")[0].text

    row, text = detail("")
    assert "one of array, call_save, calls" in row and "record --sampling auto" in text
    row, text = detail(sampled("k_indirect", {(1, "array"): 100}, other={0: 900}))
    assert "one of" not in row + text and "Cause: array, by the samples" in text
    assert "array op0(float const*, int) 100 10%" in text and "Other limiter: in 90%" in text


def test_a_sweep_marks_its_winner(page):
    browser = page(DATA / "sweep.db")
    assert len(find(browser, "#detail svg")) == len(find(browser, "#detail circle.winner")) == 3
    assert "__maxnreg__(64)" in find(browser, "#detail p.winner")[0].text


def test_markup_in_names_stays_text(page):
    browser = page(
        edited_copy(
            DATA / "zoo.db",
            "evil.db",
            f"""
        UPDATE kernels SET name = '{MARKUP}' || name;
        UPDATE functions SET name = '{MARKUP}' WHERE function_no;
        UPDATE runs SET command = '{MARKUP}'; UPDATE shapes SET nvtx_range = '{MARKUP}'""",
        )
    )
    for position in range(9):
        find(browser, "#kernels tbody tr")[position].click()
    assert sorted(names(browser)) == sorted(by_kernel("evil.db"))
    assert (find(browser, "img"), browser.execute_script("return window.hacked")) == ([], None)


def test_ten_thousand_kernels_are_drawn_a_page_at_a_time(page):
    browser = page(with_kernels(DATA / "train.db", "large.db", 10000))
    assert len(names(browser)) == 200 and len(find(browser, "circle")) <= 1500
    find(browser, "#search")[0].send_keys("copy227_")
    assert len(names(browser)) == 44


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast(page, scheme):
    browser = page(DATA / "zoo.db")
    media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def luminance(selector, part):
        colour = re.findall(r"\d+", find(browser, selector)[0].value_of_css_property(part))
        return 0.05 + sum(
            weight * (int(level) / 255) ** 2.2 for weight, level in zip((0.21, 0.72, 0.07), colour)
        )

    ground = luminance("section", "background-color")
    assert (ground > 0.5) == (scheme == "light")
    for ink in (luminance(selector, "color") for selector in ("h2", ".quiet", "td.costly")):
        assert max(ink, ground) / min(ink, ground) > 4.5


def test_an_empty_recording(page):
    tool("record", "-qo", "empty.db", "true")
    assert "0 kernels" in find(page("empty.db"), "#totals")[0].text
