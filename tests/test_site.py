"""The manual's site, opened from disk in a real browser."""

import re
import subprocess
import sys
from html import unescape
from importlib import import_module
from pathlib import Path

import pytest
import typer

from shiftgauge.cli import app
from tests.snapshots.test_surface import APPLICATIONS, MODULES, commands

ROOT = Path(__file__).parents[1]
WIDE_TABLES = """() => {
  const edge = document.querySelector("article").getBoundingClientRect().right;
  return [...document.querySelectorAll("article table")]
    .filter((table) => table.getBoundingClientRect().left + table.scrollWidth > edge + 2)
    .map((table) => table.textContent.slice(0, 60));
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """What `./dev docs` built, unless that is older than its sources."""
    pytest.importorskip("material", reason="the site's theme is not installed")
    built = ROOT / "site" / "search" / "search_index.js"
    sources = [ROOT / "mkdocs.yml", *(ROOT / "docs").rglob("*.*"), *(ROOT / "src").rglob("*.py")]
    if built.exists() and all(
        p.stat().st_mtime <= built.stat().st_mtime for p in sources if p.suffix != ".pyc"
    ):
        return ROOT / "site"
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet", "-d", folder], cwd=ROOT, check=True)
    return folder


def test_search_works_from_disk_and_nothing_is_fetched(site, open_tab):
    tab = open_tab((site / "index.html").as_uri(), width=1300)
    found = tab.page.locator(".md-search-result__list")
    for query, word in [("CI", "CI"), ("--require", "require")]:
        tab.page.get_by_placeholder("Search").fill(query)
        tab.page.keyboard.press("End")
        found.locator(f"mark:text-is('{word}')").first.wait_for(state="attached")
    assert tab.requests_outside(site.as_uri()) == [] and tab.errors == []


def test_no_table_is_wider_than_the_page(site, open_tab):
    """Every page's tables go on one page, which is quicker than opening each."""
    pages = "".join(path.read_text(encoding="utf-8") for path in sorted(site.glob("*.html")))
    tables = re.findall(r"<table>.*?</table>", pages, re.DOTALL)
    home = (site / "index.html").read_text(encoding="utf-8")
    body = home.replace("</article>", "".join(tables) + "</article>")
    tab = open_tab((site / "index.html").as_uri())
    tab.page.route("**/index.html", lambda route: route.fulfill(content_type="text/html", body=body))
    tab.page.reload()
    assert tab.page.locator("article table").count() >= len(tables) > 20
    for media, width in [("screen", 1300), ("screen", 360), ("print", 690)]:
        tab.page.emulate_media(media=media)
        tab.page.set_viewport_size({"width": width, "height": 900})
        tab.page.evaluate("new Promise(requestAnimationFrame)")
        assert tab.page.evaluate(WIDE_TABLES) == [] and not tab.scrolls_sideways()


def test_the_command_reference_has_every_flag_under_its_command(site):
    page = (site / "commands.html").read_text(encoding="utf-8")
    sections = dict(re.findall(r'<h[23] id="([\w-]+)">(.*?)(?=<h[23] |</article>)', page, re.DOTALL))
    for name, command in typer.main.get_command(app).commands.items():
        for kind, *words, last in map(str.split, commands(name, command)):
            if kind == "flag":
                assert last in re.findall(r"-[\w-]+", unescape(sections["-".join(words)]))


def test_the_reference_has_every_public_name_and_returned_type(site):
    anchors = set(
        re.findall(r'id="(shiftgauge[\w.]*)"', (site / "reference.html").read_text(encoding="utf-8"))
    )
    modules = [f"shiftgauge{suffix}" for suffix in (*MODULES, *APPLICATIONS)]
    assert {f"{module}.{name}" for module in modules for name in import_module(module).__all__} <= anchors
    returned = {"MetricEstimate.low", "Segment.rows", "Cause.message", "Window.name", "History.windows"}
    assert returned | {"Estimate.level"} <= {".".join(anchor.split(".")[-2:]) for anchor in anchors}
    assert {"Update", "Notice", "RankedModel"} <= {anchor.split(".")[-1] for anchor in anchors}
