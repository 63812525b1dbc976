"""A plug-in for the tests: a model whose predictions are known before it is fitted."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class GivenRisk(ClassifierMixin, BaseEstimator):
    """Reads the risk of the second class from one feature."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, self.column], X[:, self.column]])

    def predict(self, X):
        return (X[:, self.column] >= 0.5).astype(int)
