"""Run the four clinics of the UCI heart disease data on default settings, with and without their origin.

    python examples/clinics.py heart-clinics.csv [URL]

The file has the columns `clinic` and `disease`. docs/validation.md explains the difference.
"""

import sys
import time
from pathlib import Path

import httpx
import pandas as pd


def main(path: str, url: str = "http://127.0.0.1:8000") -> None:
    """Upload the file to the service at `url`, run the experiment, and print its summary and the scores by clinic."""
    http = httpx.Client(base_url=url, timeout=60)
    with Path(path).open("rb") as file:
        upload = http.post("/v1/datasets", files={"file": file}, data={"target": "disease", "origin": "clinic"})
    dataset = upload.raise_for_status().json()["id"]
    spec = {
        "name": "four clinics",
        "datasets": [
            {"dataset": dataset, "name": "new clinic"},
            {"dataset": dataset, "name": "same clinics", "origin": None},
        ],
    }
    experiment = http.post("/v1/experiments", json=spec).raise_for_status().headers["Location"]
    while http.get(experiment).json()["status"] in ("queued", "running"):
        time.sleep(0.2)

    summary = pd.DataFrame(http.get(f"{experiment}/summary").json()["items"])
    print(summary[["dataset", "method", "mean", "ci_low", "ci_high", "pooled"]].round(3).to_string(index=False))
    by_clinic = http.get(f"{experiment}/group-scores", params={"by": "clinic", "layout": "wide"}).json()
    print(f"\nAccuracy by clinic\n{pd.DataFrame.from_dict(by_clinic, orient='tight').round(3).to_string()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
