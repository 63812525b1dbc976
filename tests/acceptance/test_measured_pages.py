"""Simulations and benchmarks are too slow to repeat here. This holds the pages' summaries to their own tables."""

import re

import numpy as np

from support.needs import ROOT


def page(name):
    return " ".join((ROOT / "docs" / name).read_text().split())


def table(name, start):
    """By heading, the cells of the page's table whose first line starts so."""
    found = re.search(rf"^{re.escape(start)}.*?\n\n", (ROOT / "docs" / name).read_text(), re.DOTALL | re.MULTILINE)
    headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in found[0].strip().splitlines())
    return dict(zip(headings, zip(*rows, strict=True), strict=True))


def numbers(cells):
    return np.array([[float(each) for each in re.findall(r"-?\d+(?:\.\d+)?", cell)] for cell in cells])


def test_the_worst_figures_of_the_answers_simulation():
    designs = table("evidence.md", "| Target | Rows")
    for said in (
        f"up to {-numbers(designs['Error of `expected`']).min():.2f} too low",
        f"covers only {numbers(designs['Coverage']).min():.0%}",
    ):
        assert said in page("evidence.md")


def test_the_mean_gains():
    for start in ("| Table | Task", "| Workload"):
        *gains, mean = numbers(table("performance.md", start)["Gain"]).ravel()
        assert abs(np.exp(np.log(gains).mean()) / mean - 1) < 0.03  # Each is rounded.


def test_the_standing_beside_autogluon():
    tables = table("performance.md", "| Table | Rows | Measure")
    leads = (numbers(tables["Ensemble"]) - numbers(tables["AutoGluon"])).ravel()
    assert ((leads > 0).sum(), len(leads), (abs(leads) < 0.008).sum()) == (7, 8, 6)
    for said in ("on seven of eight", "On six tables the two were within 0.008", f"{1 + (leads < 0).mean():.2f} and"):
        assert said in page("performance.md")
