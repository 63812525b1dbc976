import hashlib
from itertools import product

import numpy as np
import pytest

from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits
from doubleloop.resampling.splitters import inner_folds, outer_splits
from support.data import problem_of


def kfold(folds, repeats=1, stratify=True):
    return SplitSpec(kind="kfold", folds=folds, repeats=repeats, stratify=stratify)


def holdout(repeats, fraction=0.3, stratify=True):
    return SplitSpec(kind="holdout", repeats=repeats, test_fraction=fraction, stratify=stratify)


def as_lists(splits):
    return [(train.tolist(), test.tolist()) for train, test in splits]


def random_problem(seed):
    random = np.random.RandomState(seed)
    sizes = np.ceil(random.lognormal(1.3, 1, random.choice([6, 9, 30, 200]))).astype(int)
    groups = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    task = ["classification", "classification", "multilabel", "regression"][seed % 4]
    y = {
        "classification": (groups + random.randint(0, 2, len(groups))) % random.randint(2, 5),
        "multilabel": (random.uniform(size=(len(groups), 4)) < [0.5, 0.2, 0.05, 0]).astype(int),
        "regression": random.normal(size=len(groups)),
    }[task]
    return problem_of(y, groups if seed % 3 else None, task), random


@pytest.mark.parametrize("seed", range(48))
def test_no_overlap_full_coverage_and_no_empty_fold(seed):
    problem, random = random_problem(seed)
    rows, folds, stratify = len(problem.y), random.randint(2, 7), seed % 5 > 0
    specs = [kfold(folds, 3, stratify), holdout(3, random.uniform(0.15, 0.6), stratify)]
    specs.append(SplitSpec(kind="leave_one_out" if problem.origins is None else "leave_one_origin_out"))
    for spec, inner in product(specs, (False, True)):
        splits = inner_folds(problem, spec, seed, 4) if inner else outer_splits(problem, spec, seed)
        tested = np.zeros(rows, int)
        for train, test in splits:
            assert len(train) and len(test)
            assert np.array_equal(np.sort([*train, *test]), np.arange(rows))
            assert problem.origins is None or not set(problem.groups[train]) & set(problem.groups[test])
            tested[test] += 1
        assert spec.kind == "holdout" or set(tested) == {spec.repeats or 1}
        assert as_lists(Splits.from_bytes(splits.to_bytes())) == as_lists(splits)


@pytest.mark.parametrize("seed", range(12))
def test_more_repeats_keep_the_earlier_splits(seed):
    problem, _ = random_problem(seed)
    for few, many in ((kfold(3, 1), kfold(3, 12)), (holdout(2), holdout(30))):
        earlier = as_lists(outer_splits(problem, few, seed))
        assert as_lists(outer_splits(problem, many, seed))[: len(earlier)] == earlier


@pytest.mark.parametrize("seed", range(20))
def test_each_class_gets_its_share_to_within_a_row(seed):
    random = np.random.RandomState(seed)
    problem = problem_of(random.permutation(np.repeat(np.arange(4), random.randint(2, 40, 4))))
    for spec, share in ((kfold(4, 2), 1 / 4), (holdout(5), 0.3)):
        for _, test in outer_splits(problem, spec, seed):
            assert np.abs(problem.class_counts(test) - share * problem.class_counts()).max() < 1
            assert abs(len(test) - share * len(problem.y)) < 1


def test_origins_of_several_classes_are_stratified_too():
    random = np.random.RandomState(0)
    groups = random.randint(0, 60, 1500)
    problem = problem_of((random.uniform(size=1500) < groups / 100).astype(int), groups)
    for spec, share in ((kfold(5, 3), 0.2), (holdout(10), 0.3)):
        splits = as_lists(outer_splits(problem, spec, 0))
        assert len({tuple(test) for _, test in splits}) == len(splits)
        for _, test in splits:
            assert problem.class_counts(test) / problem.class_counts() == pytest.approx([share] * 2, abs=0.01)


def test_the_plain_hold_out_follows_its_formula():
    problem, seed = problem_of(np.arange(345) % 2), 2**32 - 1
    for split, (train, test) in enumerate(outer_splits(problem, holdout(3, stratify=False), seed)):
        order = np.random.RandomState((1_000_003 * seed + split) % 2**32).permutation(345)
        assert (train.tolist(), test.tolist()) == (order[:241].tolist(), order[241:].tolist())
        for fold, (_, validation) in enumerate(inner_folds(problem.subset(train), kfold(5, 1, False), seed, split)):
            assert validation.tolist() == list(range(fold, 241, 5))


def golden():
    found = {}
    for origins in (None, 7, 300):
        random = np.random.RandomState(1)
        groups = None if origins is None else np.sort(random.randint(0, origins, 900))
        problems = {
            "classes": problem_of(random.randint(0, 3, 900), groups),
            "labels": problem_of(random.randint(0, 2, (900, 3)), groups, "multilabel"),
            "values": problem_of(random.uniform(size=900), groups, "regression"),
        }
        for name, problem in problems.items():
            specs = [
                make(3, stratify=stratify)
                for make in (holdout, lambda n, **k: kfold(n, 4, **k))
                for stratify in (True, False)
            ]
            made = [(as_lists(outer_splits(problem, s, 5)), as_lists(inner_folds(problem, s, 5, 2))) for s in specs]
            found[f"{name}/{origins}"] = hashlib.sha256(repr(made).encode()).hexdigest()[:12]
    return found


def test_a_seed_gives_the_same_splits_in_every_release():
    """If this fails, mend the splitter. People have published results on these splits."""
    assert golden() == {
        "classes/None": "4c1be5f43ac8",
        "labels/None": "b9139eae1b6b",
        "values/None": "5e8640e86e54",
        "classes/7": "ff23c75cd7b4",
        "labels/7": "bf66e6ac4504",
        "values/7": "5f03d3f4711b",
        "classes/300": "2086e1deaacd",
        "labels/300": "1951b8adce6a",
        "values/300": "1df1f0d2ae8b",
    }
