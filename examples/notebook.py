"""Run the experiment of Cheng Soon Ong's notebook on double loop validation, and print its tables.

    python examples/notebook.py FOLDER [URL]

FOLDER holds experiment.json, bupa.csv.gz, ionosphere.csv.gz and pima.csv.gz. The data files have no header, and the
label is their first column. The boxplot is saved in the current folder.
"""

import json
import sys
import time
from pathlib import Path

import httpx
import pandas as pd


def main(folder: str, url: str = "http://127.0.0.1:8000") -> None:
    """Upload the folder's data to the service at `url`, run its experiment, print the tables and save the boxplot."""
    http = httpx.Client(base_url=url, timeout=60)
    spec = json.loads(Path(folder, "experiment.json").read_text())
    for name in spec["datasets"]:
        with Path(folder, f"{name}.csv.gz").open("rb") as file:
            http.post("/v1/datasets", files={"file": file}, data={"target": "col1"}).raise_for_status()

    experiment = http.post("/v1/experiments", json=spec).raise_for_status().headers["Location"]
    while http.get(experiment).json()["status"] in ("queued", "running"):
        time.sleep(0.2)

    for table in ("scores", "best-params", "summary"):
        wide = http.get(f"{experiment}/{table}", params={"layout": "wide"}).json()
        print(f"\n{table}\n{pd.DataFrame.from_dict(wide, orient='tight').round(4).to_string()}")
    Path("boxplot.png").write_bytes(http.get(f"{experiment}/plots/boxplot.png").content)


if __name__ == "__main__":
    main(*sys.argv[1:])
