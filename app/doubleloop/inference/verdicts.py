"""Say in plain words what a comparison shows, and never more."""

from dataclasses import dataclass
from itertools import count

from doubleloop.inference.comparing import ALPHA, PairedTest
from doubleloop.inference.estimates import Estimate
from doubleloop.resampling.base import Resampling

FEWEST_SPLITS = 5
FEWEST_ORIGINS = 6
FEWEST_DATASETS = 6
UNFINISHED_OBJECTION = "the experiment is not finished"


def one_class_objection(outer: Resampling) -> str:
    """Why no winner is named where many test sets hold one class."""
    return f"test sets of one class bias the scores; use {outer.for_mixed_test_sets}"


def why_no_winner(
    outer: Resampling, origins: int | None, distinct_splits: int, *, one_class_tests: bool = False
) -> str | None:
    """Why these splits give too little evidence, if so. Any above 0.10 in benchmarks/false_alarms.py belong here."""
    if origins is not None and origins < FEWEST_ORIGINS:
        return f"{origins} origins are too few; it takes {FEWEST_ORIGINS}"
    if distinct_splits < FEWEST_SPLITS:
        return f"{distinct_splits} distinct splits are too few; it takes {FEWEST_SPLITS}"
    return one_class_objection(outer) if one_class_tests else outer.why_no_winner


@dataclass(frozen=True)
class Pair:
    """The comparison of two methods on one dataset and metric."""

    a: str
    b: str
    metric: str
    loss: bool
    difference: Estimate
    test: PairedTest | None
    p_holm: float | None
    rope: float | None
    # Why no winner may be named, whatever the numbers say.
    objection: str | None
    # How many tests p_holm is adjusted for.
    tests: int = 1

    @property
    def is_level(self) -> bool:
        """Whether the mean difference is 0, but for rounding."""
        return abs(self.difference.mean or 0) <= 1e-12 * (self.difference.sd or 0)

    @property
    def leader(self) -> str:
        """The method with the better mean, however slightly."""
        return self.a if ((self.difference.mean or 0) > 0) != self.loss else self.b

    @property
    def winner(self) -> str | None:
        """The leader, if the evidence is enough to name it."""
        return self.leader if not self.objection and self.p_holm is not None and self.p_holm < ALPHA else None

    def verdict(self) -> str:
        """What the comparison shows, in a sentence or two."""
        mean, (low, high) = self.difference.mean, self.difference.interval()
        if mean is None:
            return f"{self.a} and {self.b} cannot be compared: no split has {self.metric} for both."
        other = self.b if self.leader == self.a else self.a
        margin = f"by {abs(mean):.3g} in {self.metric}" + ", where lower is better" * self.loss
        lead = f"{self.leader} leads {other} {margin}, but"
        if self.is_level:
            lead = f"{self.a} and {self.b} have the same mean {self.metric}, and"
        if self.test is None or low is None or high is None:
            return f"{lead} no test is possible. {self.difference.reason}"
        if self.objection:
            return f"{lead} no winner is named: {self.objection}."
        low, high = (low, high) if mean > 0 else (-high, -low)
        evidence = f"95% interval {low:.3g} to {high:.3g}; adjusted p = {shown_p(self.p_holm or 0)}"
        caveat = ""
        if low > 0 and self.tests > 1:
            caveat = f" The interval excludes 0, but it is not adjusted for the {self.tests} comparisons: only p is."
        equivalent = self.rope is not None and self.test.within >= 1 - ALPHA
        if self.winner:
            slight = f" The gap is probably under {self.rope:g}, too small to matter." if equivalent else ""
            return f"{self.leader} is better than {other}, {margin} ({evidence}).{slight}"
        if equivalent:
            within = f"within {self.rope:g} in {self.metric}"
            return f"{self.a} and {self.b} are practically equivalent: {within} ({evidence}).{caveat}"
        return f"{lead} the data do not show that either is better ({evidence}).{caveat}"


def shown_p(p: float) -> str:
    """To two digits, or to as many as keep a p just under the level from reading as the level."""
    return next(text for digits in count(2) if (float(text := f"{p:.{digits}g}") < ALPHA) == (p < ALPHA))


def least_p(datasets: int, pairs: int) -> float:
    """The adjusted p of Wilcoxon's test where one method wins on every dataset."""
    return min(pairs * 2 * 0.5**datasets, 1)


def datasets_needed(pairs: int) -> int:
    """The fewest on which one of this many pairs of methods could have a winner."""
    return next(datasets for datasets in count(FEWEST_DATASETS) if least_p(datasets, pairs) < ALPHA)


def across_datasets(
    a: str, b: str, datasets: int, friedman_p: float, p_holm: float, lead: float, pairs: int = 1
) -> tuple[str | None, str]:
    """The winner, if any, and the sentence. `lead` is positive where a is ahead; `pairs` were tested in all."""
    if datasets < (needed := datasets_needed(pairs)):
        subject = f" for {pairs} pairs of methods: adjusted p" if pairs > 1 else ": p"
        least = least_p(datasets, pairs)
        return None, f"{datasets} datasets are too few{subject} cannot fall below {least:.3g}. It takes {needed}."
    evidence = f"adjusted p = {shown_p(p_holm)}"
    if p_holm < ALPHA <= friedman_p:
        evidence += f", but a winner needs Friedman's test too, and its p = {shown_p(friedman_p)}"
    if friedman_p >= ALPHA or p_holm >= ALPHA:
        return None, f"The {datasets} datasets do not show that {a} or {b} is better ({evidence})."
    winner, other = (a, b) if lead > 0 else (b, a)
    return winner, f"{winner} is better than {other} across the {datasets} datasets ({evidence})."
