"""Say in plain words what a comparison shows, and never more."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeVar

from typing_extensions import override

from doubleloop.inference.comparing import ALPHA, PairedTest, holm
from doubleloop.inference.estimates import Estimate
from doubleloop.inference.scales import UNBOUNDED, Ends, Scale

FEWEST_DATASETS = 6
ONLY_HERE = "That is about these models here, not about the methods at a new origin."
UNFINISHED_OBJECTION = "the experiment is not finished"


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
    scale: Scale = UNBOUNDED
    # What p_holm must fall below.
    level: float = ALPHA
    origins: int | None = None

    @property
    def interval(self) -> Ends:
        """The 95% interval of a less b."""
        return self.difference.difference_interval(self.scale)

    @property
    def is_level(self) -> bool:
        """Whether the mean difference is 0, but for rounding."""
        return abs(self.difference.mean or 0) <= 1e-12 * (self.difference.sd or self.difference.standard_error or 0)

    @property
    def leader(self) -> str:
        """The method with the better mean, however slightly."""
        a_is_higher = (self.difference.mean or 0) > 0
        if self.loss:
            return self.b if a_is_higher else self.a
        return self.a if a_is_higher else self.b

    @property
    def is_beyond_chance(self) -> bool:
        """Whether the adjusted p is under the level."""
        return self.p_holm is not None and self.p_holm < self.level

    @property
    def winner(self) -> str | None:
        """The leader, if the evidence is enough to name it."""
        return self.leader if self.is_beyond_chance and not self.objection else None

    @property
    def _other(self) -> str:
        return self.b if self.leader == self.a else self.a

    @property
    def _margin(self) -> str:
        margin = f"by {abs(self.difference.mean or 0):.3g} in {self.metric}"
        return f"{margin}, where lower is better" if self.loss else margin

    @property
    def _evidence(self) -> str:
        """The interval of the leader's margin, and p."""
        low, high = (end or 0 for end in self.interval)
        low, high = (low, high) if (self.difference.mean or 0) > 0 else (-high, -low)
        return f"95% interval {low:.3g} to {high:.3g}; adjusted p = {shown_p(self.p_holm or 0, self.level)}"

    @property
    def caveat(self) -> str:
        """What to add to a sentence that finds no difference, beside figures that suggest one."""
        if self.p_holm is not None and self.p_holm < ALPHA:
            return (
                f" With these splits the test raises too many false alarms, so a winner needs p under {self.level:g}."
            )
        if self.test and self.test.p < ALPHA:
            return f" The interval excludes 0, but it is not adjusted for the {self.tests} comparisons: only p is."
        return ""

    def verdict(self) -> str:
        """What the comparison shows, in a sentence or two."""
        if self.difference.mean is None:
            return f"{self.a} and {self.b} cannot be compared: no split has {self.metric} for both."
        lead = f"{self.leader} leads {self._other} {self._margin}, but"
        if self.is_level:
            lead = f"{self.a} and {self.b} have the same mean {self.metric}, and"
        if self.test is None:
            return f"{lead} no test is possible. {self.difference.reason}"
        if self.objection:
            return f"{lead} no winner is named: {self.objection}."
        equivalent = self.rope is not None and self.test.within >= 1 - ALPHA
        if self.winner:
            slight = f" The gap is probably under {self.rope:g}, too small to matter." if equivalent else ""
            return f"{self.leader} is better than {self._other}, {self._margin} ({self._evidence}).{slight}"
        if equivalent:
            within = f"within {self.rope:g} in {self.metric}"
            return f"{self.a} and {self.b} are practically equivalent: {within} ({self._evidence}).{self.caveat}"
        where = " at a new origin" if self.origins else ""
        return f"{lead} the data do not show that either is better{where} ({self._evidence}).{self.caveat}"


@dataclass(frozen=True)
class FittedPair(Pair):
    """The comparison of two methods' fitted models at the origins that were tested. It never names a winner."""

    all_origins: int = 0

    @property
    @override
    def winner(self) -> None:
        return None

    @override
    def verdict(self) -> str:
        if self.difference.mean is None:
            return f"The fitted models of {self.a} and {self.b} cannot be compared. {self.difference.reason}"
        where = "these" if self.origins == self.all_origins else f"{self.origins} of these"
        where = f"At {where} {self.all_origins} origins,"
        if self.is_level:
            return f"{where} the fitted models of {self.a} and {self.b} have the same mean {self.metric}. {ONLY_HERE}"
        lead = f"{where} the fitted models of {self.leader} led those of {self._other} {self._margin}"
        if self.test is None or self.p_holm is None:
            return f"{lead}. {self.difference.reason} {ONLY_HERE}"
        if self.objection:
            return f"{lead} so far, but {self.objection}. {ONLY_HERE}"
        if self.is_beyond_chance:
            return f"{lead}, which is more than chance among the rows explains ({self._evidence}). {ONLY_HERE}"
        return f"{lead}, which chance among the rows could explain ({self._evidence}).{self.caveat} {ONLY_HERE}"


AnyPair = TypeVar("AnyPair", bound=Pair)


def without_methods(
    pairs: Mapping[tuple[int, int], AnyPair], left_out: Container[int]
) -> dict[tuple[int, int], AnyPair]:
    """The pairs that hold none of these methods, with p adjusted among those pairs alone."""
    kept = {(a, b): pair for (a, b), pair in pairs.items() if a not in left_out and b not in left_out}
    adjusted = holm([pair.test.p if pair.test else None for pair in kept.values()])
    tests = sum(p is not None for p in adjusted)
    return {
        methods: replace(pair, p_holm=p, tests=tests) for (methods, pair), p in zip(kept.items(), adjusted, strict=True)
    }


def shown_p(p: float, level: float = ALPHA) -> str:
    """A p-value to two digits, or to as many as keep one just under the level from reading as the level."""
    digits = 2
    while True:
        text = f"{p:.{digits}g}"
        is_on_the_same_side = (float(text) < level) == (p < level)
        if is_on_the_same_side:
            return text
        digits += 1


def least_p(datasets: int, pairs: int) -> float:
    """The adjusted p of Wilcoxon's test where one method wins on every dataset."""
    return min(pairs * 2 * 0.5**datasets, 1)


def datasets_needed(pairs: int) -> int:
    """The fewest datasets on which one of this many pairs of methods could have a winner."""
    return next(datasets for datasets in count(FEWEST_DATASETS) if least_p(datasets, pairs) < ALPHA)


def across_datasets(
    a: str, b: str, datasets: int, friedman_p: float, p_holm: float, lead: float, pairs: int = 1
) -> tuple[str | None, str]:
    """The winner, if any, and the sentence. `lead` is positive where a is ahead; `pairs` were tested in all."""
    needed = datasets_needed(pairs)
    if datasets < needed:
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
