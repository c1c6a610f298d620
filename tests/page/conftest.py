import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.data import program

expect.set_options(timeout=60_000)


# Playwright runs an event loop in this thread, so it must be gone before another package's tests start theirs.
@pytest.fixture(scope="module")
def browser():
    executable = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def visit(browser):
    """Opens a page. Console errors, exceptions, dialogs and requests to other places fail the test."""
    contexts, complaints, excuses = [], [], []

    def visit(url, width=1360, excusing=(), **options):
        excuses.extend(excusing)
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **options))
        page, origin = contexts[-1].new_page(), "/".join(url.split("/")[:3]) + "/"
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type in ("error", "warning") and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith((origin, "blob:")) or complaints.append(request.url))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not [text for text in complaints if not any(excuse in text for excuse in excuses)]
