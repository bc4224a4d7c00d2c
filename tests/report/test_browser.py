"""The page as Chromium draws it, opened from a file."""

import os
import shutil

import pytest
from playwright.sync_api import Error, sync_playwright

from cobblers.workflow.report_data.contents import render_report

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def unavailable(reason):
    """Skip, except in CI, where that would hide that the test never runs."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=path, args=QUIET)
        except Error as error:  # such as Ubuntu's placeholder for a snap
            unavailable(f"{path} does not start: {error.message.splitlines()[0]}")
        yield chromium
        chromium.close()


def draws_chinese(element):
    """Without a font for them, any two characters would be the same two boxes."""
    pictures = set()
    for text in "年龄", "体重":
        element.evaluate("(element, text) => element.textContent = text", text)
        pictures.add(element.screenshot())
    return len(pictures) == 2


@pytest.fixture
def chinese_font(browser):
    with browser.new_page() as page:
        page.set_content("<p></p>")
        if not draws_chinese(page.locator("p")):
            unavailable("no Chinese font is installed, such as fonts-noto-cjk")


@pytest.fixture
def show(browser, tmp_path):
    """Opens a study's report, and checks that it asked for nothing and drew no complaint."""
    page, path = browser.new_page(), tmp_path / "report.html"
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def opened(study):
        path.write_text(render_report(study), encoding="utf-8")
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        assert complaints == []
        return page

    yield opened
    page.close()


@pytest.mark.parametrize("study", ["two_classes", "regression", "awkward_names", "many_classes"])
def test_the_page_fits_a_phone_a_tablet_and_a_desktop(study, show, request):
    page = show(request.getfixturevalue(study))
    for width in 390, 768, 1280:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(".plot").first.bounding_box()["width"] > 250


def test_markup_in_names_is_only_text(awkward_names, show):
    page = show(awkward_names)
    assert page.locator("script, img, h1 i, td b, th b").count() == 0
    assert page.title().startswith("<i>类别</i>")
    names = page.locator("#data tbody th bdi").all_inner_texts()
    assert names[:6] == [
        "<i>类别</i>",
        "年龄",
        '"><img src=x.png>',
        "_$\\frac{a$",
        "\\u202egnp.exe",
        "{{ 7 * 7 }}",
    ]
    assert "_a $x^2$" in page.locator("#effects .legend bdi").all_inner_texts()
    assert "\u202e" not in page.content()


def test_the_policy_would_stop_a_script(two_classes, show):
    page = show(two_classes)
    page.evaluate(
        """document.body.append(Object.assign(
            document.createElement("script"), {text: "document.title = 'ran'"}))"""
    )
    assert page.title() != "ran"


def test_chinese_is_drawn(chinese_font, awkward_names, show):
    assert draws_chinese(show(awkward_names).locator("#data tbody th bdi").nth(1))
