"""Change an experiment's words and subgroups, which no fit depends on."""

from collections.abc import Sequence

from doubleloop.data.table import Table
from doubleloop.errors import within
from doubleloop.experiment.write_up import Words, WriteUp, write_up_in
from doubleloop.results.subgroups.dividing import divided
from doubleloop.services import jobs
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.store.models import Experiment, FinalModel
from doubleloop.tasks.problem import Problem


def check(write_up: WriteUp, datasets: Sequence[tuple[Table, Problem]]) -> None:
    """Raises Invalid if it names a column that no dataset has, or a subgroup that cannot be made."""
    if not write_up.stored():
        return
    write_up.check_columns({name for table, _ in datasets for name in table.by_name})
    for index, subgrouping in enumerate(write_up.subgroups or ()):
        for table, problem in datasets:
            if subgrouping.by in table.by_name:
                with within("subgroups", index):
                    divided(table, problem, subgrouping)


def words_of_model(service: Service, model: str) -> Words:
    """The words of a final model's experiment. Raises NotFound."""
    with service.database.read() as session:
        _, experiment = jobs.lineage(session, jobs.find(session, FinalModel, model))
    return write_up_in(experiment.spec).words or Words()


def change(service: Service, id: str, wanted: WriteUp, caller: Caller) -> None:
    """Replaces the fields that the request gives. Null removes one."""
    with service.database.read() as session:
        serial = jobs.find(session, Experiment, id).serial
    check(wanted, [(entry.table, entry.problem) for entry in definition.load(service, serial).entries])
    with service.database.write() as session:
        experiment = jobs.to_change(session, Experiment, id, caller)
        kept = {name: value for name, value in experiment.spec.items() if name not in wanted.model_fields_set}
        experiment.spec = kept | wanted.stored()
