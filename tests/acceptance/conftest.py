import pytest


@pytest.fixture(scope="module")
def chromium():
    """For a module and no longer: Playwright holds the thread's event loop, and other processes wait for their turn."""
    from support.browser import opened_chromium

    with opened_chromium() as browser:
        yield browser


@pytest.fixture
def page(request, chromium, embedded):
    """On the shared service. The parameter True turns the back/forward cache on."""
    with chromium.page(embedded.base_url, cached=getattr(request, "param", False)) as page:
        yield page
