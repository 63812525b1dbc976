"""Say in plain words what a comparison shows, and never more."""

from dataclasses import dataclass

from doubleloop.protocol.comparing import ALPHA, PairedTest
from doubleloop.protocol.statistics import Estimate
from doubleloop.spec.experiment import SplitSpec

FEWEST_SPLITS = 5
FEWEST_ORIGINS = 6
FEWEST_DATASETS = 6
ONE_CLASS_OBJECTION = "test sets of one class bias the scores; use stratified k-fold"
UNFINISHED_OBJECTION = "the experiment is not finished"


def why_no_winner(
    outer: SplitSpec, origins: int | None, distinct_splits: int, *, one_class_tests: bool = False
) -> str | None:
    """The designs that give too little evidence. Any that benchmarks/false_alarms.py finds above 0.10 belongs here."""
    if origins is not None and origins < FEWEST_ORIGINS:
        return f"{origins} origins are too few; it takes {FEWEST_ORIGINS}"
    if distinct_splits < FEWEST_SPLITS:
        return f"{distinct_splits} distinct splits are too few; it takes {FEWEST_SPLITS}"
    if one_class_tests:
        return ONE_CLASS_OBJECTION
    if outer.kind == "predefined":
        return "the test's false alarm rate is unknown for predefined splits"
    return None


@dataclass(frozen=True)
class Pair:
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

    @property
    def leader(self) -> str:
        return self.a if ((self.difference.mean or 0) > 0) != self.loss else self.b

    @property
    def winner(self) -> str | None:
        return self.leader if not self.objection and self.p_holm is not None and self.p_holm < ALPHA else None

    def verdict(self) -> str:
        mean, (low, high) = self.difference.mean, self.difference.interval()
        if mean is None:
            return f"{self.a} and {self.b} cannot be compared: no split has {self.metric} for both."
        other = self.b if self.leader == self.a else self.a
        lead = f"{self.leader} leads {other} by {abs(mean):.3g} in {self.metric}"
        lead = f"{lead}, but" if abs(mean) > 1e-12 else f"{self.a} and {self.b} have the same mean {self.metric}, and"
        if self.test is None or low is None or high is None:
            return f"{lead} no test is possible. {self.difference.reason}"
        if self.objection:
            return f"{lead} no winner is named: {self.objection}."
        low, high = (low, high) if mean > 0 else (-high, -low)
        evidence = f"95% interval {low:.3g} to {high:.3g}; adjusted p = {self.p_holm:.2g}"
        equivalent = self.rope is not None and self.test.within >= 1 - ALPHA
        if self.winner:
            slight = f" The gap is probably under {self.rope:g}, too small to matter." if equivalent else ""
            return f"{self.leader} is better than {other}, by {abs(mean):.3g} in {self.metric} ({evidence}).{slight}"
        if equivalent:
            return (
                f"{self.a} and {self.b} are practically equivalent: within {self.rope:g} in {self.metric} ({evidence})."
            )
        return f"{lead} the data do not show that either is better ({evidence})."


def across_datasets(
    a: str, b: str, datasets: int, friedman_p: float, p_holm: float, lead: float
) -> tuple[str | None, str]:
    """The winner, if any, and the sentence. `lead` is positive where a is ahead."""
    if datasets < FEWEST_DATASETS:
        least = 2 / 2**datasets
        return None, f"{datasets} datasets are too few: p cannot fall below {least:.3g}. It takes {FEWEST_DATASETS}."
    if friedman_p >= ALPHA or p_holm >= ALPHA:
        return None, f"The {datasets} datasets do not show that {a} or {b} is better (adjusted p = {p_holm:.2g})."
    winner, other = (a, b) if lead > 0 else (b, a)
    return winner, f"{winner} is better than {other} across the {datasets} datasets (adjusted p = {p_holm:.2g})."
