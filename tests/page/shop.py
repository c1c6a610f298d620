"""A hundred baskets whose rules can be worked out by hand."""

import csv
from pathlib import Path

BASKETS = [
    *[["gin", "tonic"]] * 8,
    *[["gin"]] * 2,
    *[["bread", "butter"]] * 20,
    *[["bread"]] * 20,
    *[["butter"]] * 5,
    *[["milk"]] * 45,
]
BY_LIFT = ["tonic → gin", "gin → tonic", "butter → bread", "bread → butter"]
OVERVIEW = ["tonic → gin", "butter → bread"]
GIVEN = "--min-count", "5"
MARKUP = ["<img src=x onerror=alert(1)>", "</script><b>&amp;", '<a href="x">=1,"2"</a>']


def rules_on(page):
    return page.locator("#rows button")


def figure(page, name):
    return page.locator("#health div", has=page.get_by_text(name, exact=True)).locator("dd").first


def exported(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    return list(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))


def point_at(page, mark):
    """Plotly lays a sheet over its marks, so the mouse goes to their place."""
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
    page.locator(".hovertext").wait_for()
