"""Projects by clicks: choosing one for an upload, deleting a colleague's work knowingly, and the audit log."""

import re

from playwright.sync_api import expect

from support.api import Api, ok
from support.browser import follow, look, press, sign_in
from support.data import blobs
from support.servers import Server, keys


def test_an_admin_of_two_projects(chromium, tmp_path):
    head = keys("create", "head", "--role", "admin", "--project", "lung", "--project", "heart", data_dir=tmp_path)
    colleague = keys("create", "colleague", "--role", "write", "--project", "heart", data_dir=tmp_path)
    blobs().to_csv(tmp_path / "cohort.csv", index=False)
    with Server(data_dir=tmp_path, workers=1) as server, chromium.page(server.url) as page:
        page.goto("/upload")
        sign_in(page, head)
        page.get_by_label("Upload to the project").select_option("heart")
        page.locator("[name=file]").set_input_files(tmp_path / "cohort.csv")
        page.locator("[name=target]").first.select_option("y")
        look(page, "upload-to-a-project")
        press(page, "Save and build an experiment")
        expect(page.locator(".datasets")).to_contain_text("Project heart")
        look(page, "builder-with-projects")

        as_head, as_colleague = (
            Api(server.url, headers={"Authorization": f"Bearer {key}"}) for key in (head, colleague)
        )
        experiment = as_head.run(datasets=["cohort"], methods=[{"estimator": "lda"}], outer={"repeats": 2})
        model = ok(as_colleague.post(f"{experiment.url}/models", json={"method": "lda"}))["id"]
        page.goto("/")
        look(page, "experiments-with-projects")
        questions = []
        page.on("dialog", lambda asked: questions.append(asked.message))
        press(page, "Delete")
        expect(page.get_by_role("link", name="Upload a table")).to_be_visible()
        assert f"- the final model of 'lda', by 'colleague' ({model})" in questions[0]

        follow(page, "Audit log")
        look(page, "audit")
        follow(page, "delete_model")
        expect(page.locator("tbody tr")).to_have_text([re.compile(f"heart.*head.*{experiment.id}", re.DOTALL)])
