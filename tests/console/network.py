"""Making a browser's requests late or lost."""

from tests.support.server import wait_until


def hold_reply(page, pattern):
    """Returns a list that gets the next such request, for the test to let through or not."""
    held = []
    _intercept_next(page, pattern, held.append)
    return held


def lose_reply(page, pattern):
    _intercept_next(page, pattern, lambda route: (route.fetch(), route.abort()))


def _intercept_next(page, pattern, handle):
    """Chromium starts to intercept a little after `route` returns, so a probe waits for that."""
    unused = [handle]
    page.route(pattern, lambda route: unused.pop()(route) if unused else route.fallback())
    page.route("**/healthz", lambda route: route.fulfill(status=204))
    wait_until(lambda: page.evaluate("fetch('/healthz').then((reply) => reply.status)") == 204)
