"""The command that plans a study's sample size."""

from typing import Any

import click


@click.command("sample-size")
@click.option("--task", type=click.Choice(["classification", "regression", "survival"]), default="classification")
@click.option("--parameters", type=int, required=True, help="The candidate parameters, without the intercept.")
@click.option("--prevalence", type=float, multiple=True, help="The share with the event. Repeat it for each class.")
@click.option("--mean", type=float, help="Regression: the target's mean.")
@click.option("--sd", type=float, help="Regression: the target's standard deviation.")
@click.option("--rate", type=float, help="Survival: the events for each unit of time that a row is followed.")
@click.option("--mean-follow-up", type=float, help="Survival: the mean time to the event or to censoring.")
@click.option("--horizon", type=float, help="Survival: the time for which risks are to be predicted.")
@click.option("--auc", type=float, help="Two classes: the expected AUC.")
@click.option("--cox-snell-r2", type=float, help="The expected Cox-Snell R²; for regression, the ordinary one.")
@click.option("--nagelkerke-r2", type=float, help="The expected R², as a share of the largest possible. [0.15]")
@click.option("--shrinkage", type=float, help="The least expected shrinkage factor. [0.9]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else on standard output.")
def sample_size(prevalence: tuple[float, ...], as_json: bool, **fields: Any) -> None:
    """Work out how many rows it takes to develop a regression model. This needs no service."""
    from pydantic import ValidationError

    from doubleloop.errors import Invalid
    from doubleloop.spec.sample_size import CRITERION_TITLES, StudyPlan
    from doubleloop.tasks import TASKS

    if prevalence:
        fields["prevalence"] = prevalence[0] if len(prevalence) == 1 else list(prevalence)
    try:
        plan = StudyPlan(**{name: value for name, value in fields.items() if value is not None})
        size = TASKS[plan.task].sample_size(plan)
    except ValidationError as error:
        first = error.errors()[0]
        raise click.BadParameter(first["msg"], param_hint=_flag(first["loc"][0])) from None
    except Invalid as error:
        raise click.BadParameter(str(error), param_hint=_flag(error.faults[0].path[0])) from None
    if as_json:
        click.echo(size.model_dump_json())
        return
    events = f", with about {size.needed_events:,} events" if size.needed_events else ""
    click.secho(f"It needs {size.needed:,} rows{events}.", bold=True)
    for criterion in size.criteria:
        click.echo(f"{criterion['needed']:>9,}  {CRITERION_TITLES[criterion['name']]}")
    click.echo(f"That assumes an R² of {size.cox_snell_r2:.3g}, {size.r2_source}.\n{size.note}")


def _flag(field: str | int) -> str:
    return f"--{field}".replace("_", "-")
