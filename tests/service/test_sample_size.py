import json

from click.testing import CliRunner

from doubleloop.cli.main import main
from doubleloop.client import Client
from support.api import refusal
from support.data import blobs

CASE = {"parameters": 24, "prevalence": 0.174, "cox_snell_r2": 0.288}


def test_every_way_in_gives_the_published_figure(embedded):
    with Client(str(embedded.base_url)) as client:
        answer = client.sample_size(**CASE)
    assert (answer["needed"], [each["needed"] for each in answer["criteria"]]) == (662, [623, 662, 221])
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in CASE.items()]
    assert json.loads(CliRunner().invoke(main, ["sample-size", *flags, "--json"]).stdout) == answer
    assert "662 rows" in embedded.get("/sample-size", params=CASE).text
    assert "Keep one" in embedded.get("/sample-size", params=CASE | {"auc": 0.8}).text
    assert "/prevalence" in refusal(embedded.post("/v1/sample-size", json=CASE | {"prevalence": 17.4}))


def test_an_experiment(embedded):
    methods = [{"name": "m", "estimator": "lda", "features": list(blobs().columns[:2])}]
    experiment = embedded.run(datasets=[embedded.upload(blobs(), target="y")["id"]], methods=methods)
    (row,) = experiment.items("sample-size", method="m", auc=0.8)
    assert (row["parameters"], row["r2_source"]) == (2, "the value that an AUC of 0.8 implies")
    assert "with 4 candidate parameters needs" in embedded.get(f"/experiments/{experiment.id}").text
