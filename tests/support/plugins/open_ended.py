"""A plug-in for the tests, which passes any keywords on to the library that it wraps."""

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier

from doubleloop.plugins import ANY, Learner, Variant


class OpenEnded(ClassifierMixin, BaseEstimator):
    def __init__(self, **options):
        self.options = options

    def get_params(self, deep=True):
        return dict(self.options)

    def fit(self, X, y):
        self.tree_ = DecisionTreeClassifier(random_state=0, **self.options).fit(X, y)
        self.classes_ = self.tree_.classes_
        return self

    def predict(self, X):
        return self.tree_.predict(X)


VARIANT = Variant("open_ended:OpenEnded", {}, other_keywords=ANY)
OPEN_ENDED = Learner("A tree with any keywords.", VARIANT, probabilities=False, libraries=("tqdm",))
LACKING = Learner("The same, but for a library that is absent.", VARIANT, libraries=("no-such-library",))
