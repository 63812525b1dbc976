"""What to expect of a method on new data: one figure and its interval, which agree with the test against chance."""

from dataclasses import dataclass

from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.answer.signal import Signal
from doubleloop.results.scores.performance import Performance
from doubleloop.tasks.metrics.titles import chance_level


@dataclass(frozen=True)
class Expectation:
    """A score that allows for the choice of method, with its 95% interval."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def expectation_of(recommendation: Recommendation, performance: Performance, signal: Signal) -> Expectation:
    """What to expect of one of the dataset's methods."""
    value = recommendation.expected(performance)
    low, high = performance.interval(value)
    chance = chance_level(performance.metric, performance.pool.problem)
    if value is None or low is None or high is None or chance is None:
        return Expectation(value, low, high)
    if signal.beats_chance is False:
        # The test allows for all the methods, so what it cannot rule out, the interval must not.
        return Expectation(value, min(low, chance), max(high, chance))
    # The test is of the ranking at the tested clinics. It says nothing of a threshold, or of a new clinic.
    is_same_question = recommendation.entry.task.metrics[performance.metric].is_ranking and not performance.clinics
    if signal.beats_chance and is_same_question and performance is recommendation.chosen and value > chance:
        return Expectation(value, max(low, chance), high)
    return Expectation(value, low, high)
