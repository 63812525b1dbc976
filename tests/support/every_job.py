"""A study with every kind of job, which goes on a step at a time, so that a test can disturb it in between."""

from support.api import ok
from support.data import blobs
from support.servers import eventually

_METHODS = [
    {"name": "slow", "estimator": "troublemaker", "params": {"seconds": 0.02}},
    {"name": "tuned", "estimator": "logistic_regression", "grid": {"C": [0.01, 1]}},
    {"estimator": "best_of", "members": ["slow", "tuned"]},
    # It is weighed on its members' out-of-fold predictions, which are cells of their own.
    {"estimator": "ensemble", "members": ["slow", "tuned"]},
]
_ANALYSES = {
    "permutation_test": {"method": "best_of", "permutations": 3},
    "importance": {"method": "ensemble", "repeats": 2},
    "learning_curve": {"method": "slow", "fractions": [0.7, 1]},
    "instability": {"method": "slow", "resamples": 20},
}
_NEW_ROWS = {"rows": [{"x0": 0.5, "x1": 1, "x2": -1, "x3": 2}]}


class Study:
    """Studies of any number have the same results, but share no cell and no try."""

    def __init__(self, api, number):
        self.api, self.jobs = api, {}
        self.dataset, self.cohort = (
            api.upload(blobs(origins=15, seed=seed).assign(study=number), target="y", origin="clinic", exclude="study")
            for seed in (1, 2)
        )
        self._steps = [self._submit, self._follow_up, self._evaluate]

    def _submit(self):
        entry = {
            "dataset": self.dataset["id"],
            "name": "d",
            "blocks": {"clinical": ["x0"], "genes": ["x1", "x2", "x3"]},
        }
        loops = {"outer": {"kind": "kfold", "folds": 3}, "inner": {"folds": 2}}
        self.experiment = self.api.submit(datasets=[entry], methods=_METHODS, keep=["clinical"], **loops)
        self.jobs["experiment"] = self.experiment.url

    def _follow_up(self):
        self._start("model", f"{self.experiment.url}/models", {"method": "ensemble"})
        for kind, options in _ANALYSES.items():
            self._start(kind, f"{self.experiment.url}/analyses", {"kind": kind} | options)

    def _evaluate(self):
        self._start("evaluation", f"{self.jobs['model']}/evaluations", {"dataset": self.cohort["id"]})

    def _start(self, kind, url, request):
        ok(response := self.api.post(url, json=request, headers={"Prefer": "respond-async"}))
        self.jobs[kind] = response.headers["location"]

    def _infos(self):
        return {kind: ok(self.api.get(url)) for kind, url in self.jobs.items()}

    def unfinished(self):
        """The address of each job that is not done, by its kind."""
        infos = self._infos()
        assert [info["error"] for info in infos.values() if info["status"] == "failed"] == []
        return {kind: self.jobs[kind] for kind, info in infos.items() if info["status"] != "succeeded"}

    def go_on(self):
        """Starts the next jobs if the others are done. False once there is nothing more to wait for."""
        if self.unfinished():
            return True
        if not self._steps:
            return False
        self._steps.pop(0)()
        return True

    def outcome(self):
        """All that it found, once it has ended. Each of its two tries must be recorded once."""
        eventually(lambda: not self.go_on(), seconds=240)
        api, infos = self.api, self._infos()
        found = self.experiment.tables() | {"gain": self.experiment.items("gain")}
        found["counts"] = {kind: (info["progress"], info.get("reused_cells")) for kind, info in infos.items()}
        found |= {kind: api.items(f"{self.jobs[kind]}/results") for kind in _ANALYSES}
        found["model"] = infos["model"]["params"], ok(api.post(f"{self.jobs['model']}/predictions", json=_NEW_ROWS))
        found["evaluation"] = infos["evaluation"]["scores"]
        for kind, dataset in (("experiment", self.dataset), ("evaluation", self.cohort)):
            (recorded,) = api.items(f"/v1/datasets/{dataset['id']}/tries")
            assert (recorded["id"], recorded["runs"]) == (infos[kind]["id"], 1)
            assert recorded["score"] is not None
            found[f"try of the {kind}"] = recorded["score"]
        return found
