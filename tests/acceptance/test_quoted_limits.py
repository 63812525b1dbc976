"""The limits and cut-offs that the manual quotes are the code's. Braces name a constant in `doubleloop`."""

import re
from pkgutil import resolve_name

import pytest

from support.needs import ROOT

QUOTED = {
    "answer": """
        if its p-value is {inference.comparing.ALPHA} or less
        within {inference.choice._ALWAYS_AS_GOOD} of the best score
        at most {inference.choice._NEVER_AS_GOOD} behind
        under {inference.bootstrap._FEWEST_ROWS} rows or {inference.bootstrap._FEWEST_ORIGINS} origins to resample
        prior of scale {inference.precision._USUAL_SPREAD}
    """,
    "analyses": """
        warns if there are under {results.analyses.instability._FEW_ORIGINS}.
        may be at most {results.analyses.instability._MOST_PREDICTIONS}.
    """,
    "clinical": """
        the first {results.data.section._MOST_VARIABLES} columns
        by clinic if there are up to {results.data.section._MOST_GROUPS},
        explain {inference.independence._MOST_BETWEEN_ORIGINS%} of a numeric
        Most origins have under {inference.independence._FEWEST_ROWS} rows
        A group has under {results.origins.heterogeneity._FEWEST_ROWS} rows
        taken as {inference.calibration._CERTAIN} from that end
        At least {inference.shifts._NOTABLE_OUTSIDE%} of a column's values
        moved by {inference.shifts._NOTABLE_DISTANCE} or more
        significant at {inference.shifts._FALSE_ALARMS},
        of up to {services.models.evaluations._SMALL_ROWS} rows
    """,
    "comparing": """
        The level is {inference.designs._STRICTER} where there are over {inference.designs._MOST_CAPPING} origins
        fewer than {inference.designs.FEWEST_ORIGINS} origins
        fewer than {inference.designs.FEWEST_SPLITS} distinct splits
        {inference.rank_distributions._SHUFFLES} seeded shuffles
        up to {inference.comparing._MOST_SIMULATED_RANKS} ranks
        exact for up to {inference.comparing._MOST_EXACT_DATASETS} datasets
        would leave under {inference.verdicts.FEWEST_DATASETS} datasets
        gain {inference.soundness._LEAST_GAIN%} of the Brier score
        finds under {inference.soundness._POOR_RECALL} of one class
        differs by {inference.prevalence._NOTABLE_GAP} or more
    """,
    "cox": """
        They need {prediction.cox_summary._FEWEST_CLUSTERS} origins
        at most {methods.strata.MOST_STRATA} distinct ones
    """,
    "datasets": """
        up to {spec.labels.MOST_INFERRED_CLASSES} distinct whole numbers
        its first {data.inspection._COLUMNS_SHOWN} columns
        over {data.values.columns.MOST_CATEGORIES} distinct ones
        median step of up to {data.values.identifiers._LARGEST_STEP}.
        missing in {data.warnings.by_origin._NEARLY_ALL%} of an origin's rows
        over {data.warnings.duplicates._BEYOND_CHANCE} times as often
        A class has under {data.warnings.labels._TINY_CLASS} rows
        looks at up to {data.warnings.values._SAMPLE_ROWS} rows
        origins of {data.warnings.units._FEWEST_ROWS} rows or more
        at least {data.warnings.units._LEAST_FACTOR} times as large
        on up to {data.warnings.subjects._MOST_ROWS} rows
    """,
    "experiments": """
        up to {methods.resolve.MAX_CANDIDATES} of them
        up to {tuning.bayesian.MOST_CANDIDATES} candidates
        fewer than {tuning.halving._FEWEST_ROWS} rows, or {tuning.halving._ROWS_A_CLASS} for each class
    """,
    "integration": """
        410 within {services.webhook_sender._TIMEOUT_SECONDS} s
    """,
    "manuscript": """
        more than {results.manuscript.participants.MOST_DESCRIBED} predictors
        on up to {results.manuscript.equation._ROWS_CHECKED} training rows
    """,
    "methods": """
        up to {methods.auto.MOST_ROWS_OF_A_SMALL_TABLE} rows an SVM
        From {methods.auto._FEWEST_ROWS_FOR_BOOSTING} rows on it adds a booster
        Past {methods.auto._MANY_ROWS} rows the forest
        From {experiment.auto_design._ENOUGH_FOR_ONE_HOLDOUT} rows | One
        One stratified hold-out of {experiment.auto_design._HELD_OUT%}
        From {experiment.auto_design._ENOUGH_FOR_TWO_HOLDOUTS} rows | Two
        Up to {experiment.auto_design._MOST_ROWS_FOR_MANY_FOLDS} rows, with
        Stratified {experiment.auto_design._MANY_FOLDS}-fold |
        Stratified {experiment.auto_design._FEW_FOLDS}-fold, or
        From {experiment.auto_design._ENOUGH_FOR_FEWEST_FOLDS} rows it has three
        at most {experiment.auto_design._ROWS_A_CASE} times as large
        from {experiment.auto_design._ENOUGH_FOR_A_ROUGH_HOLDOUT} rows on one hold-out
        under {services.experiments.budget._SHARE_PLANNED%} of the budget
        sees {methods.standard._MOST_BOOSTED_COLUMNS} selected columns
        There are under {methods.standard._FEW_ROWS} rows
        There are over {methods.standard._MOST_ROWS_FOR_A_KERNEL} rows
        outside {methods.abilities._LEAST_SPREAD} to {methods.abilities._MOST_SPREAD} draws
    """,
    "one-model": """
        if it has under {results.subgroups.figures.SMALL} rows
        in up to {prediction.updating._FOLDS} folds
        counts as {prediction.updating._MARGIN} from that end
        from {prediction.updating._FEWEST_ROWS} to {services.models.updates._MOST_ROWS} rows
        at least {prediction.updating._FEWEST_OF_A_CLASS} of each class
    """,
    "one-patient": """
        may hold {prediction.explaining.MOST_VALUES} values
        up to {prediction.shapley._REFERENCE_ROWS} training rows
        down to {prediction.shapley._FEWEST_REFERENCE_ROWS}.
        on over {prediction.shapley._WIDE} gets only one order
        needs | {prediction.shapley.MOST_COLUMNS}, which
        {services.models.one_row.MOST_COLUMNS}, which is the form's limit
        in a request | {prediction.shapley.MOST_VALUES} |
        | {prediction.shapley._MOST_SECONDS} seconds
    """,
    "sample-size": """
        The default is {tasks.sample_size._USUAL_SHARE},
    """,
    "survival": """
        the nearest {inference.censored_risks._SPAN%} of the rows
        at least {prediction.renewed_baseline._FEWEST_EVENTS} events
        Past {portable.survival_boosting._MOST_ROWS_BOOSTED_BY_LIBRARY} training rows
        a mean over {portable.survival_scores._TIMES} times
    """,
    "validation": """
        has {resampling.kfold.OUTER_FOLDS} folds outside and {resampling.base.INNER_FOLDS} inside
        would span {resampling.times._PLAIN_SPAN} or more
        There are up to {resampling.holdout._FEW_ORIGINS} origins
        Past {resampling.plan._PROMPT_DRAWS} inner repeats
        test sets of under {results.scores.performance._ENOUGH_FOR_A_SPREAD} rows
        an AUC under {inference.pooling._FAR_BELOW_CHANCE}.
        over {inference.pooling._NOTABLE_GAP} from the mean
        a class has under {inference.row_estimates._FEW_OF_A_CLASS} rows
        under {inference.row_estimates._FEW_UNITS} rows or origins were resampled
    """,
}


def spelled(constant):
    name, is_percentage = constant.groups()
    return format(resolve_name(f"doubleloop.{name}"), ".0%" if is_percentage else ",")


@pytest.mark.parametrize("page", QUOTED)
def test_a_page_quotes_the_codes_limits(page):
    text = " ".join((ROOT / f"docs/{page}.md").read_text().split())
    phrases = [re.sub(r"\{([\w.]+)(%?)\}", spelled, line.strip()) for line in QUOTED[page].strip().splitlines()]
    assert [phrase for phrase in phrases if phrase not in text] == []
