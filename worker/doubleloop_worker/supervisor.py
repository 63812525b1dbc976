"""Have a batch fitted, within the limits on time and memory, whatever the fits do."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from doubleloop.processes import Watchdog
from doubleloop.services.queue.sizing import LONGEST_SECONDS
from doubleloop.settings import Settings
from doubleloop.stages.batches import Batch, CellId, Outcome
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.process import Died, TrainerProcess
from doubleloop_worker.wire import Instruction

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.05
# A unit that was sized on cheaper cells is cut short, and its rest sized again.
_TIME_BOX_SECONDS = 2 * LONGEST_SECONDS
_CRASHES_ALLOWED = 3
_PROBLEMS_HELD = 8


class Interrupted(Exception):
    """The work is no longer wanted here."""


class _OverLimit(Exception):
    pass


class Supervisor:
    """Keeps one trainer process, holds its fits to the limits, and replaces it when it crashes or passes one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._memory_bytes = settings.fit_memory_mb << 20
        self._trainer: TrainerProcess | None = None
        self._failed_starts = 0
        self.seconds = 0.0

    @property
    def cannot_start(self) -> bool:
        """Whether several trainers in a row have died as they started."""
        return self._failed_starts >= _CRASHES_ALLOWED

    @property
    def kernels(self) -> dict[str, bool]:
        """Whether each kernel is on in the trainer. Empty while none is ready."""
        trainer = self._trainer
        return {} if trainer is None else trainer.kernels

    def warm(self) -> TrainerProcess:
        """The trainer, newly started if none is alive. It may not be ready yet."""
        if self._trainer is not None and self._trainer.ready.is_set():
            self._failed_starts = 0
        if self._trainer is None or not self._trainer.is_alive():
            if self._trainer is not None and not self._trainer.ready.is_set():
                self._failed_starts += 1
                log.error("A trainer died as it started. Its own message, if any, is above.")
            self.close()
            self._trainer = TrainerProcess()
        return self._trainer

    def is_ready(self) -> bool:
        """Whether a trainer can take work, after starting one if need be and waiting up to half a second."""
        return self.warm().ready.wait(0.5)

    def close(self) -> None:
        """Kill the trainer, if there is one. The next use starts another."""
        if self._trainer is not None:
            self._trainer.kill()
            self._trainer = None

    def run(
        self,
        batch: Batch,
        problem_key: str,
        load: Callable[[], tuple[Problem, Features]],
        outcomes: dict[CellId, Outcome],
        check: Callable[[], None],
    ) -> None:
        """Have the batch's cells fitted, add them to `outcomes`, and leave the time of the fits in `seconds`.

        `load` gives the data if the trainer does not hold it. `check` is called often, and may raise Interrupted.
        """
        self.seconds = 0.0
        mishaps = 0
        crashes: Counter[CellId] = Counter()
        while True:
            rest = batch.without(outcomes)
            cells = rest.cells()
            if not cells:
                return
            # One crash may be bad luck. After that, fit plainly and report each cell, so that the culprit is known.
            careful = mishaps >= 2
            if careful:
                rest = replace(rest, shortcuts=False)
            try:
                instruction = self._instruction(rest, problem_key, load, check)
                self._watch(replace(instruction, report_every_cell=careful), outcomes, check)
                return
            except Interrupted:
                self.close()
                raise
            except (Died, _OverLimit) as mishap:
                self.close()
                log.warning("A trainer %s.", mishap)
                mishaps += 1 if isinstance(mishap, Died) else 2
                culprit = next((cell for cell in cells if cell not in outcomes), None)
                is_culprit_certain = careful or (len(cells) == 1 and not rest.shortcuts)
                if culprit is None or not is_culprit_certain:
                    continue
                crashes[culprit] += 1
                if isinstance(mishap, _OverLimit):
                    outcomes[culprit] = Outcome(error=f"The fit {mishap}.")
                elif crashes[culprit] == _CRASHES_ALLOWED:
                    outcomes[culprit] = Outcome(
                        error=f"The fit crashed {_CRASHES_ALLOWED} times: its process {mishap}."
                    )

    def _instruction(
        self, batch: Batch, key: str, load: Callable[[], tuple[Problem, Features]], check: Callable[[], None]
    ) -> Instruction:
        trainer = self.warm()
        # Dying before it is ready, or taking long to start, is no fault of any cell.
        while not trainer.ready.wait(_WATCH_SECONDS):
            check()
            trainer = self.warm()
            if self.cannot_start:
                log.error("Trainers do not start, so the work is handed back.")
                raise Interrupted
        data = None if key in trainer.holds else load()
        # The bytes of each problem that the trainer holds, with the last one used at the end. The oldest go first.
        holds = trainer.holds
        holds[key] = holds.pop(key) if data is None else data[1].matrix.nbytes
        while len(holds) > _PROBLEMS_HELD or (len(holds) > 1 and sum(holds.values()) > self._memory_bytes / 16):
            del holds[next(iter(holds))]
        return Instruction(batch, key, data, list(holds), _TIME_BOX_SECONDS, False, self._memory_bytes)

    def _watch(self, instruction: Instruction, outcomes: dict[CellId, Outcome], check: Callable[[], None]) -> None:
        trainer = self._trainer
        settings = self._settings
        assert trainer is not None
        trainer.send(instruction)
        watchdog = Watchdog(trainer.pid, settings.fit_timeout_seconds, self._memory_bytes)
        while True:
            report = trainer.receive(_WATCH_SECONDS)
            if report is not None:
                outcomes.update(report.outcomes)
                self.seconds += report.seconds
                watchdog.restart_clock()
                if report.last:
                    return
            check()
            if (passed := watchdog.limit_passed()) == "time":
                raise _OverLimit(
                    f"passed the time limit of {settings.fit_timeout_seconds:g} s. Use a cheaper model, or raise "
                    "DOUBLELOOP_FIT_TIMEOUT_SECONDS"
                )
            if passed == "memory":
                raise _OverLimit(
                    f"passed the memory limit of {settings.fit_memory_mb} MB. Use a smaller model, or raise "
                    "DOUBLELOOP_FIT_MEMORY_MB"
                )
