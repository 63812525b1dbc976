"""The ensemble of "auto" beside AutoGluon, on the same outer splits and with the same processor time.

python benchmarks/autogluon.py PYTHON [TABLE ...]

PYTHON is the interpreter of an environment that has AutoGluon. DOUBLELOOP_REFERENCE_DATA names the folder of tables.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

from scipy.stats import rankdata

import services

FOLDS = 5
# Each table's file, and the roles of its columns.
TABLES: dict[str, tuple[str, dict[str, Any]]] = {
    "heart": ("formats/Heart.csv", {"target": "AHD"}),
    "credit approval": ("formats/crx.data", {"target": "col16"}),
    "German credit": ("formats/credit.g.arff", {"target": "class"}),
    "Pima": ("notebook/pima.csv.gz", {"target": "col1"}),
    "ionosphere": ("notebook/ionosphere.csv.gz", {"target": "col1"}),
    "liver": ("notebook/bupa.csv.gz", {"target": "col1"}),
    "birth weight": ("formats/lbw.dta", {"target": "low", "exclude": ["bwt"]}),
    "ozone": ("formats/ozone.csv", {"target": "maxO3", "exclude": ["obs"]}),
}


def ours(server: Any, table: str, bundle: Path) -> dict[str, Any]:
    """The ensemble's mean test score, and the processor time of the whole experiment. It saves the bundle."""
    path, roles = TABLES[table]
    file = Path(os.environ["DOUBLELOOP_REFERENCE_DATA"], path)
    dataset = server.api.upload(file.read_bytes(), file.name, **roles)
    spec = {"datasets": [dataset["id"]], "methods": "auto", "outer": {"folds": FOLDS, "stratify": True}}
    before = services.cpu_seconds(server)
    _, experiment = services.timed(server.api, spec)
    seconds = services.cpu_seconds(server) - before
    bundle.write_bytes(experiment.get("bundle.zip", tables=True).content)
    metric = experiment.info["spec"]["datasets"][0]["answer_metric"]
    score = fmean(experiment.values(method="ensemble", metric=metric))
    return {"rows": dataset["rows"], "metric": metric, "score": score, "seconds": seconds}


def theirs(python: str, bundle: Path, metric: str, seconds: float) -> dict[str, Any]:
    """AutoGluon's mean test score with so many seconds for all the splits, and what it used of them."""
    script = Path(__file__).with_name("autogluon_rival.py")
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    # Isolated, or this very file would be imported as AutoGluon.
    command = [python, "-I", str(script), str(bundle), metric, str(seconds)]
    done = subprocess.run(command, env=os.environ | one_thread, stdout=subprocess.PIPE, text=True, check=True)
    return dict(json.loads(done.stdout.splitlines()[-1]))


def main() -> None:
    """Print a row for each table, and the mean ranks."""
    python, *tables = sys.argv[1:]
    ranks = []
    print("| Table | Rows | Measure | Ensemble | AutoGluon | Our seconds | Its seconds | Its models |")
    with services.embedded(1) as server, tempfile.TemporaryDirectory() as folder:
        bundle = Path(folder, "bundle.zip")
        for table in tables or TABLES:
            we = ours(server, table, bundle)
            they = theirs(python, bundle, we["metric"], we["seconds"])
            ranks.append(rankdata([-we["score"], -they["score"]]))
            print(
                f"| {table} | {we['rows']:,} | {we['metric']} | {we['score']:.4f} | {they['score']:.4f} | "
                f"{we['seconds']:.0f} | {they['seconds']:.0f} | {they['models']:.1f} |",
                flush=True,
            )
    our_rank, their_rank = (fmean(column) for column in zip(*ranks, strict=True))
    print(f"Mean rank: {our_rank:.2f} for the ensemble, and {their_rank:.2f} for AutoGluon {they['version']}.")


if __name__ == "__main__":
    main()
