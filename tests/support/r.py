"""Answers from R."""

import json
import subprocess

from support.needs import lacking, program

_LACKING = 3


def answers_of_r(function, cases, packages=()):
    """What an R function of one argument returns for each case. One process answers them all."""
    packages = ["jsonlite", *packages]
    script = f"""
    for (name in c({json.dumps(packages)[1:-1]})) if (!requireNamespace(name)) quit(status = {_LACKING})
    answer <- {function}
    cases <- jsonlite::fromJSON(file("stdin"), simplifyDataFrame = FALSE)
    cat(jsonlite::toJSON(lapply(cases, answer), digits = NA, auto_unbox = TRUE))
    """
    given = json.dumps(cases, default=lambda array: array.tolist())
    done = subprocess.run([program("Rscript"), "-e", script], input=given, capture_output=True, text=True)
    if done.returncode == _LACKING:
        lacking(f"R lacks one of the packages {', '.join(packages)}")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
