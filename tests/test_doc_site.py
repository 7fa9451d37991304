"""The site of `runnel doc --html`, opened from its files in Chromium."""

import html
import os
import re
import shutil
from itertools import chain

import pytest
from reference import doc, examples, matches, ops
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from test_doc import BEST_MATCH, CONCEPTS, LEADS_TO

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "new folder"
    assert doc("--html", folder) == f"{folder}/index.html\n"
    return folder


class Browser(webdriver.Chrome):
    def __init__(self, site):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        super().__init__(options, webdriver.ChromeService(shutil.which("chromedriver")))
        self.site = site

    def visit(self, page, width=1280, scheme="light"):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})
        self.get(f"{self.site.as_uri()}/{page}")

    def press(self, *keys):
        ActionChains(self, duration=0).send_keys(*keys).perform()

    def shown(self, selector):
        """The text of the visible elements."""
        script = (
            "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        )
        return self.execute_script(script + ".map(e => e.textContent)", selector)

    def reaches(self, name):
        return WebDriverWait(self, 30, 0.02).until(lambda _: self.title == f"{name} · Runnel")


@pytest.fixture(scope="module")
def chromium(site):
    with Browser(site) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.execute_script("localStorage.clear()")
    assert chromium.get_log("browser") == []


def test_there_is_a_page_for_each_op_and_every_link_stays_inside(site):
    names = {path.name for path in site.iterdir()}
    topics = [*ops(), *(file.stem for file in CONCEPTS)]
    assert {name for name in names if name.endswith(".html")} == {
        f"{t}.html" for t in [*topics, "index"]
    }
    assert len({name.lower() for name in names}) == len(names)
    for name in names - {"icon.svg"}:
        text = (site / name).read_text()
        assert "://" not in text, name
        if name.endswith(".html"):
            assert set(re.findall(r'(?:href|src)="([^"#]+)"', text)) <= names, name
    assert set(re.findall(r'href="(\S+)\.html"', (site / "index.html").read_text())) >= set(topics)


def test_summaries_stay_text(site):
    for name, op in ops().items():
        summary = re.search(r"</h1>\n<p>(.*)</p>", (site / f"{name}.html").read_text())[1]
        text = re.sub(r"</?code>|<a .*?>|</a>", "", summary)
        assert "<" not in text and html.unescape(text) == op.summary.replace("`", "")


def test_only_an_earlier_site_is_written_over(cli, site, tmp_path):
    assert cli("doc", "--html", site).returncode == 0
    (tmp_path / "index.html").write_text("mine")
    for folder, cause in [
        (tmp_path, "holds other files"),
        (tmp_path / "index.html", "not a folder"),
        ("", "empty"),
    ]:
        result = cli("doc", "--html", folder, cwd=tmp_path)
        assert result.returncode != 0 and cause in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_searching_by_keyboard(browser):
    browser.visit("Abs.html")
    browser.press("/", "r")
    assert browser.shown("#matches code")[0] == "Reshape"
    browser.press("el")
    assert browser.shown("#matches code")[:2] == ["Relu", "ReluGrad"]
    browser.press(Keys.DOWN, Keys.DOWN, Keys.UP)
    assert browser.shown("#matches [aria-selected=true] code") == ["ReluGrad"]
    browser.press(Keys.ESCAPE)
    assert browser.shown("#matches code") == []
    browser.press("/", "tf.linalg.inv", Keys.ENTER)
    assert browser.reaches("MatrixInverse")
    code, result = examples()["MatrixInverse"]
    assert browser.shown(".usage pre code")[:2] == [code, result]


def test_searching_by_mouse_and_by_address(browser):
    browser.visit("index.html")
    browser.press("potri")
    browser.find_element(By.CSS_SELECTOR, "#matches a").click()
    assert browser.reaches("getri")
    browser.find_element(By.LINK_TEXT, "Cholesky").click()
    assert browser.reaches("Cholesky")
    browser.visit("index.html?q=tf.concat")
    assert browser.reaches("ConcatV2")
    browser.visit("index.html?q=rehsape")
    assert browser.shown("#matches code")[0] == "Reshape"


def test_a_query_stays_text(browser):
    query = "<img src=x onerror=alert(1)>"
    browser.visit(f"index.html?q={query}")
    browser.press(Keys.DOWN, Keys.ENTER)
    assert browser.shown("#tally") == [f"Nothing is like “{query}”."]


def test_the_site_ranks_as_the_command_does(browser):
    browser.visit("index.html")
    queries = [
        *BEST_MATCH,
        *chain(*LEADS_TO.values()),
        "a",
        "pool",
        "sparse tensor",
        "-",
        "sigmod",
    ]
    ranked = browser.execute_script(
        "return arguments[0].map(q => search(q).map(m => m.name))", queries
    )
    assert dict(zip(queries, ranked, strict=True)) == {query: matches(query) for query in queries}


def test_the_language_is_chosen_by_keyboard_and_kept(browser):
    browser.visit("Neg.html")
    assert browser.shown("[role=tabpanel] code")[0].startswith("TF_OperationDescription")
    for _ in range(20):
        if browser.switch_to.active_element.aria_role != "tab":
            browser.press(Keys.TAB)
    browser.press(Keys.RIGHT, Keys.RIGHT)
    assert browser.shown("[role=tabpanel] code") == ["y = Tf.neg(x)\n"]
    browser.visit("Abs.html")
    assert browser.shown("[role=tabpanel] code") == ["y = Tf.abs(x)\n"]


def test_light_and_dark_follow_the_system_until_one_is_chosen(browser):
    def is_dark():
        colour = browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color")
        return int(re.search(r"\d+", colour)[0]) < 128

    browser.visit("Abs.html", scheme="dark")
    assert is_dark()
    browser.visit("Abs.html", scheme="light")
    assert not is_dark()
    browser.find_element(By.ID, "theme").send_keys(Keys.ENTER)
    browser.visit("Neg.html", scheme="light")
    assert is_dark()


@pytest.mark.parametrize("width", [320, 720, 1130])
def test_no_page_is_wider_than_the_screen(browser, width):
    longest = max(ops(), key=len)
    for page in ["index", longest, "ParseSequenceExampleV2", "Conv2D", *(f.stem for f in CONCEPTS)]:
        browser.visit(f"{page}.html", width)
        browser.press("/", "depthwise")
        root = "document.documentElement"
        assert browser.execute_script(f"return {root}.scrollWidth - {root}.clientWidth") == 0, page
