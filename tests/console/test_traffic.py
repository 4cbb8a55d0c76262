from playwright.sync_api import expect

from tests.support.corpus import topics
from tests.support.server import wait_until


def test_quality_plots_the_traffic_and_warns_of_foreign_texts(page, server, model):
    server.learn(topics(150, clarity=0.7), model)
    server.post(f"/models/{model}/tune")
    page.goto(f"/console/models/{model}/quality")
    expect(page.locator("#traffic")).to_contain_text("No app has sent a text yet")

    server.post(f"/models/{model}/classify/batch", texts=[f"zebra{n}" for n in range(300)])
    wait_until(lambda: server.get(f"/models/{model}/traffic")["days"])
    page.reload()

    expect(page.get_by_role("alert")).to_contain_text("it knew 0% of their words")
    expect(page.locator("#traffic")).to_contain_text("300 got no answer")
    expect(page.locator("#traffic circle")).to_have_count(3)
