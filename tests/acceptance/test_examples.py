"""The manual's worked examples: every Python block runs, and prints what its page says."""

import math
import re
import shlex
import shutil
import warnings
from contextlib import chdir, redirect_stdout
from io import StringIO

import pytest

from doubleloop.client import Client, DoubleloopWarning
from doubleloop.tuning.base import History, Round
from doubleloop.tuning.ranges import RangeSearch
from support.guides import PAGES, blocks, examples, name_of
from support.needs import libraries, reference
from support.servers import Server, command

# Their code is no script for a client, so it has tests of its own. test_guides.py runs that of every guide.
RUN_ELSEWHERE = {
    "docs/plugins.md": 2,  # test_plugin_interface.py and test_plugins.py
    "docs/architecture.md": 2,  # Below, and test_adding_a_result.py
}
WITH_PYTHON = [page for page in PAGES if examples(page) and page.parent.name != "guides"]
PUBLIC_DATA = ["origins/heart-clinics.csv", "origins/parkinsons.data"]
FIGURE = re.compile(r"(?<![\w.])-?\d+\.\d+")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("examples"), workers=2) as server:
        yield server
        assert server.tracebacks == []


@pytest.fixture
def empty_service(server):
    """Emptied for each page, as an answer would tell of another page's tries on the same rows."""
    yield server.url
    with Client(server.url) as client:
        for experiment in client.experiments():
            client.experiment(experiment["id"]).delete()
        for dataset in client.datasets():
            client.delete_dataset(dataset["id"])


def printed_by(scripts, folder, url):
    """What each prints, when they are run in turn as one program."""
    names, printed = {}, []
    with chdir(folder), warnings.catch_warnings():
        warnings.simplefilter("ignore", DoubleloopWarning)
        for script in scripts:
            for file in PUBLIC_DATA:
                if f'"{file.split("/")[1]}"' in script:
                    shutil.copyfile(reference(file), file.split("/")[1])
            if "sksurv" in script:
                libraries("scikit-survival")
            with redirect_stdout(StringIO()) as output:
                exec(script.replace("http://127.0.0.1:8000", url), names)
            printed.append(re.sub(r" +$", "", output.getvalue(), flags=re.MULTILINE))
    for client in names.values():
        if isinstance(client, Client):
            client.close()
    return printed


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in WITH_PYTHON if name_of(page) not in RUN_ELSEWHERE], ids=name_of)
def test_a_page_prints_what_it_says(page, empty_service, tmp_path):
    """The paragraph after an output explains it, and so may quote only figures that the page has printed or typed."""
    found = examples(page)
    printed = printed_by([example.code for example in found], tmp_path, empty_service)
    for example, output in zip(found, printed, strict=True):
        assert output == example.output
    known = set(FIGURE.findall("\n".join([*printed, *(example.code for example in found)])))
    assert {figure for example in found for figure in FIGURE.findall(example.reading)} - known == set()


def test_no_block_is_left_out():
    counts = {name_of(page): len(examples(page)) for page in WITH_PYTHON}
    assert {name: counts.get(name) for name in RUN_ELSEWHERE} == RUN_ELSEWHERE
    for page in PAGES:
        assert len(re.findall(r"``` *py", page.read_text(), re.IGNORECASE)) == len(examples(page)), page


def test_the_command_for_a_sample_size_prints_what_its_page_says():
    (block,) = blocks("sample-size.md", "console")
    typed, said = block.split("\n", 1)
    assert command(*shlex.split(typed)[2:]).stdout == said


def test_the_tuner_of_the_architecture_page_proposes_half_of_its_draws():
    names = {"math": math, "RangeSearch": RangeSearch, "Round": Round}
    exec(blocks("architecture.md", "python")[0], names)
    tuner = names["FirstHalf"](ranges={"C": {"low": 0.1, "high": 10.0}}, candidates=6)
    assert tuner.propose(History(seed=0)).candidates == tuner.distinct_draws(0)[:3]
