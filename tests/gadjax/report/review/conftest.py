import pytest

from tests.gadjax.report.review.browsing import BROWSER, User, chromium


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def user(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        yield (user := User(context.new_page()))
    assert not user.errors
    assert all(url.startswith(("file:", "blob:")) for url in user.requests)
