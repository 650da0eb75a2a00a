import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A browser page. The test fails on a script error, or on a request other than for a local video."""
    page, errors = browser.new_page(), []

    def record_request(request):
        is_local_video = request.resource_type == "media" and request.url.startswith("file:")
        if not (request.is_navigation_request() or is_local_video or request.url.startswith("data:")):
            errors.append(request.url)

    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", record_request)
    yield page
    page.close()
    assert errors == []
