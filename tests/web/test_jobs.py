import re

from playwright.sync_api import expect

import papergrain as pg
from papergrain.simulation import pages


def test_a_batch_is_followed_and_its_failure_explained_and_retried(app, client, capture):
    batch = client.open_batch("<b>Drawer 4")
    app.open("jobs")
    expect(app.tab.get_by_role("list", name="Queues").get_by_role("listitem")).to_have_count(5)
    app.link("<b>Drawer 4").click()
    app.shows("0 of 0")
    client.submit("features", image=capture("fibre-fine", 9), name="sound.png", batch=batch["id"])
    failed = client.wait(client.submit("features", image=b"torn", name="torn.tif", batch=batch["id"]))
    app.shows("2 of 2")
    expect(app.tab.get_by_role("row", name="torn.tif")).to_contain_text(failed["error"]["message"])
    assert b"torn.tif" in app.download("Manifest")[1]

    with app.tab.expect_response("**/retry"):
        app.button("Retry the failed").click()
    assert client.wait(failed["id"])["finished_at"] > failed["finished_at"]

    app.link("sound.png").click()
    app.shows("Area-scale curve")
    app.open("jobs?status=failed&kind=features")
    app.link("torn.tif").click()
    app.tab.reload()
    expect(app.tab.get_by_role("alert")).to_contain_text(failed["error"]["message"])


def test_a_training_is_cancelled_retried_and_watched_by_keyboard(app, client):
    # Long enough that it cannot end first.
    images = [client.upload(pg.encode(pages.page(4, width=400, height=400)))] * 3000
    job = client.submit("train", images=images, name="Long training")
    try:
        app.open("jobs?kind=train")
        row = app.tab.get_by_role("row", name="Long training")
        row.get_by_role("button", name="Cancel").focus()
        with app.tab.expect_response("**/v1/status"):
            pass  # the focus must outlast a refresh
        app.tab.keyboard.press("Enter")
        expect(row).to_contain_text("Cancelled")
        assert client.job(job["id"])["status"] == "cancelled"
        app.link("Long training").press("Enter")
        app.shows("This job was cancelled")
        app.button("Retry").press("Enter")
        app.shows("Error so far")
        expect(app.tab.locator("polyline")).to_have_attribute("points", re.compile(r"\d \d"))
        assert client.job(job["id"])["status"] == "running"
    finally:
        client.post("jobs", job["id"], "cancel")


def test_an_address_that_leads_nowhere_says_so(app):
    app.refusals.add(404)
    app.open("jobs/" + "0" * 32)
    app.shows("There is no job")
    app.open("nowhere")
    app.shows("The app has no page at this address")


def test_an_outage_is_announced_and_waited_out(app):
    app.refusals.add("ERR_CONNECTION_REFUSED")
    app.tab.route("**/v1/status", lambda route: route.abort("connectionrefused"), times=1)
    app.open("jobs")
    app.shows("The service cannot be reached")
    app.shows("Synthesis")
    expect(app.tab.locator("#delay")).to_be_hidden()
