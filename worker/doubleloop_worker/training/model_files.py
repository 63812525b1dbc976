"""The cells that leave a final model behind, as a skops file."""

from collections.abc import Callable
from typing import Any

import skops.io
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

from doubleloop.learners.recipes import Recipe
from doubleloop.learners.terms import Terms
from doubleloop.portable.thresholds import with_threshold
from doubleloop.stages.batches import Batch, FitGroup, Outcome
from doubleloop_worker.training.final_model import fit_final, standalone_model
from doubleloop_worker.training.loops import CombinedLoop, Member
from doubleloop_worker.training.messages import describe_error, naming_columns, noting
from doubleloop_worker.training.workspace import Cells, Workspace, for_whole_model


def model_files(batch: Batch, space: Workspace) -> Cells:
    """Each cell holds a model that is fitted on all rows, with its terms."""
    make: Callable[[Batch, Workspace, FitGroup], Outcome] = _of_members if "members" in batch.options else _of_recipe
    for index, cell in batch.cells():
        try:
            outcome = make(batch, space, batch.groups[index])
        except Exception as error:
            outcome = Outcome(error=describe_error(error))
        yield (index, cell), outcome, True


def _of_recipe(batch: Batch, space: Workspace, group: FitGroup) -> Outcome:
    codes = batch.options["missing_codes"]
    recipe = for_whole_model(batch, space, group.recipes[0])
    with noting() as notes:
        file, terms = fit_final(recipe, space.problem, space.features, batch.seed, codes)
    return Outcome(notes=naming_columns(notes, space.problem), output=file, terms=terms.to_bytes())


def _of_members(batch: Batch, space: Workspace, group: FitGroup) -> Outcome:
    codes = batch.options["missing_codes"]

    def fit(member: Member, seen: Workspace, recipe: Recipe) -> tuple[Any, Terms, tuple[str, ...]]:
        recipe = for_whole_model(batch, seen, recipe)
        with noting() as notes:
            model, terms = standalone_model(recipe, seen.problem, seen.features, batch.seed, codes)
        space.alive()
        return model, terms.among(member.columns), naming_columns(notes, seen.problem)

    loop = CombinedLoop(batch)
    combined = loop.combined(space, 0, group.train, loop.folds(space, 0, group.train), fit)
    models, all_terms, all_notes = zip(*combined.fits.values(), strict=True)
    model = models[0]
    terms = all_terms[0]
    if loop.averages:
        model = _vote(dict(zip(combined.shares, models, strict=True)), list(combined.shares.values()))
        terms = Terms.union(all_terms)
        if "threshold" in combined.combination.params:
            positive = model.classes_[space.problem.shown_class].item()
            model = with_threshold(model, combined.combination.params["threshold"], positive)
    tuned = {name: winner.params for name, winner in combined.winners.items()}
    return Outcome(
        notes=tuple(dict.fromkeys(note for notes in all_notes for note in notes)),
        output=bytes(skops.io.dumps(model)),
        terms=terms.to_bytes(),
        columns={
            "params": combined.combination.params | {"tuned": tuned},
            "inner_score": combined.combination.inner_score,
        },
    )


def _vote(models: dict[str, Any], weights: list[float]) -> Any:
    """scikit-learn's weighted mean of these models, which are fitted already."""
    first = next(iter(models.values()))
    if hasattr(first, "classes_"):
        vote = VotingClassifier(list(models.items()), voting="soft", weights=weights)
        vote.le_ = LabelEncoder()
        vote.classes_ = vote.le_.classes_ = first.classes_
    else:
        vote = VotingRegressor(list(models.items()), weights=weights)
    vote.estimators_ = list(models.values())
    vote.named_estimators_ = Bunch(**models)
    return vote
