"""Making a browser's requests late or lost."""


def hold_reply(page, pattern):
    """Returns a list that gets the next such request, for the test to let through or not."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)
    return held


def lose_reply(page, pattern):
    page.route(pattern, lambda route: (route.fetch(), route.abort()), times=1)
