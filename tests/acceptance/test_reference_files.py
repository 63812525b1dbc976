"""Public files as they were published, uploaded with only their target named."""

import json

from support.api import warnings_of
from support.needs import reference

WARNINGS = {
    "formats/lbw.dta": ("label_leak", "'bwt'"),
    "formats/BreastTissue.xls": ("label_leak", "'Case #'"),
    "formats/spambase.arff": ("duplicate_rows", "391 rows"),
    "formats/ecoli.data": ("tiny_classes", "imL (2)"),
    "formats/abalone.csv": ("ambiguous_task", "28 distinct"),
    "formats/penguins_raw.csv": ("constant_columns", "'Region'"),
    "origins/heart-clinics.csv": ("undeclared_origin", "'clinic'"),
    "origins/parkinsons.data": ("undeclared_origin", "'name'"),
    "origins/vowel.arff": ("undeclared_origin", "'Speaker Number'"),
}
# How many of the last columns are targets, where none is named.
LAST = {"formats/abalone.csv": 1, "formats/emotions.arff": 6, "formats/medical.arff": 45}


def test_every_file_reads_as_listed_and_runs(embedded):
    for expected in json.loads(reference("expected.json").read_text()):
        file, content = expected["file"], reference(expected["file"]).read_bytes()
        if not (target := expected.get("target")):
            columns = embedded.upload(content, route="/v1/datasets/preview")["columns"]
            target = [column["name"] for column in columns[-LAST[file] :]]
        dataset = embedded.upload(content, target=target)
        assert dataset["rows"] == expected["rows"], file
        assert sum(column["type"] == "numeric" for column in dataset["columns"]) >= expected["numeric_at_least"], file
        if "class_sizes" in expected:
            assert sorted(dataset["classes"].values()) == expected["class_sizes"], file
        methods = [{"estimator": "knn", "grid": {"n_neighbors": [1, 5]}}]
        info = embedded.run(datasets=[dataset["id"]], methods=methods, outer={"repeats": 1}).info
        assert info["failed_cells"] == 0, file
        code, words = WARNINGS.get(file, ("", ""))
        for warnings in map(warnings_of, (dataset, info)):
            assert words in warnings.get(code, ""), file
            assert ("label_leak" in warnings) == (code == "label_leak"), (file, warnings)


def test_the_subject_cut_from_a_recordings_name(embedded):
    content = reference("origins/parkinsons.data").read_bytes()
    dataset = embedded.upload(content, target="status", origin="name", origin_separator="_")
    assert dataset["origins"] == 32
    entries = [dataset["id"], {"dataset": dataset["id"], "name": "leaky", "origin": None}]
    experiment = embedded.run(
        datasets=entries, methods=[{"estimator": "knn", "params": {"n_neighbors": 1}}], outer={"folds": 5}
    )
    honest, leaky = (item["mean"] for item in experiment.items("summary"))
    assert honest < 0.82 < 0.9 < leaky
