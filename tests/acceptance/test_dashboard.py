"""In a real browser: finding, reading and changing what is stored."""

import json
import subprocess

import pandas as pd
from playwright.sync_api import expect

from support.api import ok
from support.browser import MARKUP, downloaded, follow, look, press, sign_in, verdict
from support.data import blobs
from support.models import FinalModel
from support.needs import program
from support.servers import Redis, Server, eventually, keys

SLOW = {"estimator": "troublemaker", "params": {"seconds": 1}}


def test_names_stay_text_and_each_page_shows_its_request(page, embedded, tmp_path):
    frame = blobs(origins=6).rename(columns={"y": MARKUP})
    frame.assign(clinic=frame.clinic + "<b>", copy=range(90)).to_csv(tmp_path / "it's.csv", index=False)

    def as_shown(place):
        command = place.locator("pre").last.text_content().splitlines()[0].replace("curl", program("curl"), 1)
        return json.loads(subprocess.check_output(["bash", "-c", command + " -s --noproxy '*'"], cwd=tmp_path))

    page.goto("/upload")
    page.locator("[name=file]").set_input_files(tmp_path / "it's.csv")
    page.locator("[name=target]").first.select_option(MARKUP)
    page.locator("[name=origin]").select_option("clinic")
    expect(page.get_by_text("6 origins")).to_be_visible()
    dataset = as_shown(page)
    press(page, "Save")
    page.wait_for_url(f"**/new?dataset={dataset['id']}")
    expect(page.locator("#fits")).to_contain_text(" fits")
    page.get_by_label("The standard set").check()
    page.get_by_label("My own list").check()
    for _ in range(4):
        page.get_by_role("button", name="Remove").nth(1).click()
    page.get_by_label("Name of the experiment").fill(MARKUP)
    expect(page.locator("pre")).to_contain_text("onerror")
    expect(page.locator("#fits")).to_have_text("6 fits")
    by_command = as_shown(page)
    press(page, "Start")
    verdict(page)
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert ok(embedded.get(f"/v1/experiments/{page.url.rpartition('/')[2]}"))["spec"] == by_command["spec"]
    assert as_shown(page)["items"][0]["leader"] == "dummy"
    assert len(downloaded(page, page.get_by_label("scores as csv", exact=True)).splitlines()) == 1 + 6
    follow(page, "it's")
    expect(page.locator("dl")).to_contain_text("copy (see the warnings)")
    expect(page.get_by_role("cell", name="c00<b>").first).to_be_visible()
    assert as_shown(page.locator("section").first)["target"] == MARKUP


def test_failures_searching_and_deleting(page, embedded):
    dataset = embedded.upload(blobs(), name="with failures", target="y")
    methods = [{"estimator": "knn", "grid": {"n_neighbors": [5, 60]}}, {"estimator": "dummy"}]
    methods.append({"name": "broken", "estimator": "troublemaker", "params": {"act": "raise"}})
    experiment = embedded.run(name="Needle", datasets=[dataset["id"]], methods=methods, metrics=["f1"])
    page.goto("/")
    page.get_by_label("Name, dataset, tag or id").fill("with fail")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row")).to_have_count(2)
    follow(page, "Needle")
    for words in ("60 failed cells", "knn: 50 like this one", "broken has no results"):
        expect(page.locator("main")).to_contain_text(words)
    look(page, "failures")

    follow(page, "Data")
    press(page, "Delete with failures")
    page.get_by_role("alert").get_by_role("link", name=experiment.id).click()
    press(page, "Delete Needle")
    page.wait_for_url("/")
    follow(page, "Data")
    press(page, "Delete with failures")
    expect(page.get_by_role("cell", name="with failures", exact=True)).to_have_count(0)
    for address in (f"/experiments/{experiment.id}", f"/datasets/{dataset['id']}", "/models/none"):
        assert page.goto(address).status == 404
    look(page, "missing")


def test_every_plot_and_table_is_within_reach(page, embedded):
    frames = [blobs(classes=3, origins=6, seed=seed).replace({"y": {0: "甲", 1: "b&c", 2: "d"}}) for seed in (0, 1)]
    datasets = [embedded.upload(frame, target="y", origin="clinic")["id"] for frame in frames]
    methods = [{"name": "_baseline", "estimator": "lda"}, {"estimator": "knn", "grid": {"n_neighbors": [3, 9]}}]
    experiment = embedded.run(datasets=datasets, methods=methods)
    address = f"/experiments/{experiment.id}"
    page.goto(address)
    links = page.locator("#plots a, #tables li > a").evaluate_all("links => links.map(link => link.pathname)")
    assert {"precision-recall", "calibration", "confusion", "ranks"} <= {link.rpartition("/")[2] for link in links}
    for link in links:
        assert 'class="error" role="alert">' not in embedded.get(link).raise_for_status().text.partition("<main")[2], (
            link
        )
    follow(page, "Precision-recall curves")
    page.get_by_label("Class").select_option("甲")
    press(page, "Show")
    expect(page.locator("figure img")).to_have_attribute(
        "src", f"/v1{address}/plots/precision-recall.svg?label=%E7%94%B2"
    )
    look(page, "plot")
    follow(page, "Paired differences")
    page.get_by_label("Smallest difference that matters").fill("-1")
    press(page, "Show")
    expect(page.locator("main")).to_contain_text("Give 0.0 or more")


def test_a_number_is_never_broken_across_lines(page, embedded):
    dataset = embedded.upload(blobs().assign(y=lambda rows: rows.x0 * 4e5), target="y")["id"]
    page.goto(f"/experiments/{embedded.run(datasets=[dataset], methods=[{'estimator': 'dummy'}], metrics=['rmse']).id}")
    page.set_viewport_size({"width": 320, "height": 700})
    broken = """cells => cells.flatMap(cell => [...cell.textContent.matchAll(/[\\d.]{4,}/g)].filter(found => {
        const range = new Range();
        range.setStart(cell.firstChild, found.index);
        range.setEnd(cell.firstChild, found.index + found[0].length);
        return range.getClientRects().length > 1;
    }).map(String))"""
    assert page.locator("td.figures").count() > 3
    assert page.locator("td.figures").evaluate_all(broken) == []


def test_long_names_and_cells_leave_the_rows_low_and_their_buttons_in_view(page, embedded):
    name = "W" * 190
    dataset = embedded.upload(blobs().rename(columns={"y": name}), name=name, target=name)["id"]
    methods = [{"estimator": "knn", "grid": {"n_neighbors": [3, 5], "weights": ["distance"]}}]
    methods.append({"estimator": "knn", "name": "too many", "grid": {"n_neighbors": [3, 80]}})
    experiment = embedded.run(name=name, tags=[name], datasets=[dataset], methods=methods, outer={"folds": 2})
    page.set_viewport_size({"width": 1200, "height": 800})
    for address in ("/", "/upload"):
        page.goto(address)
        assert page.locator(".scroll").evaluate("table => table.scrollWidth <= table.clientWidth"), address
        assert page.locator("tbody tr").first.bounding_box()["height"] < 200, address
        look(page, f"long{address.replace('/', '-')}")
    page.goto(f"/new?like={experiment.id}")
    look(page, "long-builder")

    page.goto(f"/experiments/{experiment.id}")
    look(page, "long-result")
    scores = page.get_by_role("region", name="Means over the splits")
    assert scores.evaluate("table => table.scrollWidth <= table.clientWidth")
    shown = ""
    for link in page.locator("#tables li > a").evaluate_all("links => links.map(link => link.pathname)"):
        page.goto(link)
        heights = page.locator("tbody tr").evaluate_all("rows => rows.map(row => row.offsetHeight)")
        assert max(heights, default=0) < 120, link
        shown += " ".join(page.locator("tbody").all_text_contents())
    assert "weights = distance" in shown
    assert "{" not in shown


def test_an_analysis_that_has_ended_is_shown_while_another_goes_on(page, embedded):
    dataset = embedded.upload(blobs(), target="y")["id"]
    methods = [{"name": "m", "estimator": "troublemaker", "params": {"seconds": 0.2}}]
    experiment = embedded.run(datasets=[dataset], methods=methods, outer={"folds": 2})
    first, second = (experiment.analyse("permutation_test", permutations=count) for count in (998, 999))
    page.goto(f"/experiments/{experiment.id}")
    expect(page.get_by_text("not finished")).to_have_count(2)
    ok(embedded.post(f"/v1/analyses/{first.id}/cancel"))
    expect(page.get_by_text("The analysis is cancelled")).to_be_visible()
    ok(embedded.post(f"/v1/analyses/{second.id}/cancel"))


def test_sending_predictions(page, embedded, tmp_path):
    dataset = embedded.upload(frame := blobs(), target="y")["id"]
    methods = [{"name": "mine", "estimator": "external"}, {"estimator": "lda"}]
    page.goto(f"/experiments/{embedded.run(datasets=[dataset], methods=methods, outer={'folds': 3}).id}")
    (tmp_path / "splits.csv").write_text(downloaded(page, page.get_by_role("link", name="the splits", exact=True)))
    tested = pd.read_csv(tmp_path / "splits.csv").query("role == 'test'")[["split", "row"]]

    def send(rows):
        rows.to_csv(tmp_path / "mine.csv", index=False)
        page.get_by_label("Its predictions").set_input_files([])
        page.get_by_label("Its predictions").set_input_files(tmp_path / "mine.csv")
        press(page, "Send predictions")

    send(tested.assign(row=tested.row + 1, predicted=0))
    expect(page.locator("#send")).to_contain_text("from 1")
    look(page, "external")
    page.get_by_label("Replace earlier ones").click(click_count=2)
    expect(page.locator("#send")).not_to_contain_text("from 1")
    send(tested.assign(predicted=(frame.x0[tested.row] > 0).astype(int).to_numpy()))
    expect(page.get_by_role("row", name="mine (external) accuracy 0.")).to_be_visible()


def test_the_demo_an_outage_and_cancelling(chromium, tmp_path):
    with Server(data_dir=tmp_path) as server, chromium.page(server.url) as page:
        page.goto("/")
        look(page, "empty")
        press(page, "Run the demo")
        verdict(page)
        look(page, "demo")

        slow = server.api.submit(datasets=["demo wine"], methods=[{"estimator": "lda"}, SLOW], outer={"repeats": 90})
        builder = page.context.new_page()
        builder.goto(f"{server.url}/new?like={slow.id}")
        page.goto(f"/experiments/{slow.id}")
        expect(page.get_by_text(" left")).to_be_visible()
        eventually(lambda: len(slow.items("scores", method="lda")) == 90)
        look(page, "progress")
        server.kill()
        expect(page.get_by_text("may be out of date")).to_be_visible()
        expect(page.get_by_text(" left")).to_be_hidden()
        press(page, "Cancel")
        expect(page.locator("#problem")).to_contain_text("does not answer")
        builder.get_by_label("Seed").fill("7")
        expect(builder.locator("#fits")).to_have_text("The service does not answer")
        server.start()
        expect(builder.locator("#fits")).to_have_text("180 fits")
        expect(builder.locator("#start")).to_be_enabled()
        expect(page.get_by_text("may be out of date")).to_be_hidden()
        expect(page.locator("#problem")).to_have_text(
            "The last request got no answer. The service is back, so try again."
        )

        press(page, "Cancel")
        expect(page.get_by_role("region", name="Means over the splits")).to_contain_text("linear discriminant")
        look(page, "cancelled")
        press(page, "Resume")
        page.get_by_role("button", name="Cancel").wait_for()
        page.goto("/")
        look(page, "front")
        page.goto("/docs")
        expect(page.get_by_text("/v1/experiments/validate").first).to_be_visible()
        assert server.tracebacks == []


def test_a_sign_in_that_has_ended_shows_the_sign_in_page_in_cluster_mode(chromium, postgres):
    with Redis() as broker, chromium.page() as page:
        settings = {"database_url": postgres.new_database(), "broker_url": broker.url}
        key = keys("create", "lab", "--role", "write", **settings)
        with Server(**settings) as server:
            server.api.headers["Authorization"] = f"Bearer {key}"
            dataset = server.api.upload(blobs(), target="y")["id"]
            experiment = server.api.run(datasets=[dataset], methods=[{"estimator": "external"}])
            address = f"{server.url}/experiments/{experiment.id}"
            assert "default-src 'self'" in page.goto(address).headers["content-security-policy"]
            sign_in(page, key)
            verdict(page)

            # Before the page has noticed.
            page.route("**/session", lambda route: route.fulfill(status=204))
            page.context.clear_cookies()
            page.get_by_label("scores as csv", exact=True).click()
            sign_in(page, key)
            assert page.url == address
            press(page, "Sign out")
            expect(page.get_by_label("API key")).to_be_visible()
            page.go_back()
            sign_in(page, key)

            page.unroute("**/session")
            page.goto(address)
            keys("revoke", "lab", **settings)
            expect(page.get_by_label("API key")).to_be_visible()
            assert server.api.get("/v1/datasets", headers={"Accept": "text/html"}).status_code == 401


def test_one_patient(page, embedded):
    frame = blobs().rename(columns={"x0": MARKUP})
    methods = [{"name": "m", "estimator": "lda", "features": [MARKUP, "x1"]}]
    model = FinalModel(embedded.run(datasets=[embedded.upload(frame, target="y")["id"]], methods=methods), "m")
    page.goto(model.url.removeprefix("/v1"))
    page.locator("[data-column]").first.fill("0.25")
    press(page, "Work it out")
    (item,) = model.served(pd.DataFrame({MARKUP: [0.25], "x1": [None]}))
    answer = page.locator("#patient-answer")
    expect(answer).to_contain_text(f"{item['scores'][model.info['classes'][1]]:.1%}")
    expect(answer.locator("tbody tr").first).to_contain_text(MARKUP)
    look(page, "patient")
    page.locator("[data-column]").first.fill("1")
    expect(answer).to_be_empty()
