"""A plug-in for the tests: naive Bayes that first misbehaves as it is told."""

import ctypes
import os
import time
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import GaussianNB


class Troublemaker(GaussianNB):
    """Naive Bayes that first misbehaves."""

    def __init__(self, act="behave", seconds=0.0, gate="", var_smoothing=1e-9):
        super().__init__(var_smoothing=var_smoothing)
        self.act, self.seconds, self.gate = act, seconds, gate

    def fit(self, X, y):
        time.sleep(self.seconds)
        print("Libraries print to standard output.")
        if self.gate:
            # Says who is fitting, and waits until the test opens the gate.
            Path(self.gate, f"fitting-{os.getpid()}").touch()
            while not Path(self.gate, "open").exists():
                time.sleep(0.02)
        if self.act == "raise":
            raise RuntimeError("asked to fail\0 \ud800")
        if self.act == "segfault":
            ctypes.string_at(0)
        if self.act == "hang":
            ctypes.PyDLL(None).sleep(1000)  # In C, holding the GIL.
        if self.act == "hoard":
            hoard = [np.ones(2**22) for _ in range(40)]
            time.sleep(len(hoard))
        return super().fit(X, y)
