"""Is there a signal in these data? The permutation test decides if it has run, and a rank test until then."""

from dataclasses import dataclass

from doubleloop.inference.chance import chance_p
from doubleloop.inference.comparing import ALPHA
from doubleloop.learners.catalogue import is_baseline, is_ensemble
from doubleloop.results.analyses.permutation_test import PermutationTest
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.scores.performance import overlap_of

# Between these, the rank test is too rough to have the last word.
NEAR_THE_LINE = (0.01, 0.2)


@dataclass(frozen=True)
class Signal:
    """The p of the one test against chance, or the reason that there is none."""

    p: float | None
    reason: str | None = None
    is_by_permutation: bool = False
    # The colleague who ran that permutation test.
    added_by: str | None = None

    @property
    def beats_chance(self) -> bool | None:
        """Whether a signal is shown, or None if it could not be tested."""
        return None if self.p is None else self.p <= ALPHA

    @property
    def is_near_the_line(self) -> bool:
        """Whether a permutation test might well decide otherwise."""
        low, high = NEAR_THE_LINE
        return self.p is not None and not self.is_by_permutation and low < self.p < high


def signal_of(recommendation: Recommendation) -> Signal:
    """Whether any of the dataset's methods does better than chance."""
    view = recommendation.view
    entry = recommendation.entry
    pools = [each.pool for each in recommendation.performances if each.pool.parts and not is_baseline(each.track.spec)]
    if not view.complete:
        return Signal(None, "The experiment is not finished, so chance is not tested yet.")
    if not pools:
        return Signal(None, "No method that uses the features has results, so chance is not tested.")
    if entry.resampling.why_no_interval:
        return Signal(None, "Rows in time depend on each other, so chance is not tested.")
    p = chance_p(pools, overlap_of(view, entry), one_class_tests=entry.has_one_class_tests)
    return _by_permutation(recommendation, len(pools)) or Signal(1.0 if p is None else p)


def _by_permutation(recommendation: Recommendation, methods: int) -> Signal | None:
    """The largest finished permutation test of a leading method, allowing for the choice of that method."""
    if not recommendation.candidates:
        return None
    leading = {each.track.method for each in (recommendation.chosen, *recommendation.about_as_good)}
    tests = []
    for job in recommendation.view.study.analyses():
        test = job.results
        if not isinstance(test, PermutationTest) or job.dataset != recommendation.entry.name:
            continue
        (row,) = test.rows
        # A method that chooses among the others within each permutation has allowed for the choice already.
        chooses = bool(test.track.spec.members) and not is_ensemble(test.track.spec)
        tried = 1 if chooses else methods
        could_show_it = tried / (1 + row["permutations"]) <= ALPHA
        if row["p"] is not None and could_show_it and (chooses or test.track.method in leading):
            # Rounded, or a p of exactly 0.05 would come out just above it.
            p = round(1 - (1 - row["p"]) ** tried, 12)
            tests.append((row["permutations"], Signal(p, is_by_permutation=True, added_by=job.added_by)))
    # By size and then by age, never by p: trying again must not help.
    return max(tests, key=lambda size_and_signal: size_and_signal[0])[1] if tests else None
