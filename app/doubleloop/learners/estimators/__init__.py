"""The built-in estimators, one file a family. To add one, write a `Learner` and list it here.

Defaults are scikit-learn 1.9's or the other library's, written out so that an upgrade cannot change them.
"""

from doubleloop.learners.base import Learner
from doubleloop.learners.estimators import (
    boosters,
    boosting,
    dummy,
    gaussian,
    linear,
    neighbours,
    neural,
    projection,
    survival,
    svm,
    trees,
)

ESTIMATORS: dict[str, Learner] = {
    "svm": svm.SVM,
    "linear_svm": svm.LINEAR_SVM,
    "random_forest": trees.RANDOM_FOREST,
    "extra_trees": trees.EXTRA_TREES,
    "gradient_boosting": boosting.GRADIENT_BOOSTING,
    "decision_tree": trees.DECISION_TREE,
    "logistic_regression": linear.LOGISTIC_REGRESSION,
    "ridge": linear.RIDGE,
    "elastic_net": linear.ELASTIC_NET,
    "linear_regression": linear.LINEAR_REGRESSION,
    "knn": neighbours.KNN,
    "naive_bayes": gaussian.NAIVE_BAYES,
    "lda": gaussian.LDA,
    "mlp": neural.MLP,
    "dummy": dummy.DUMMY,
    "xgboost": boosters.XGBOOST,
    "lightgbm": boosters.LIGHTGBM,
    "catboost": boosters.CATBOOST,
    "pls": projection.PLS,
    "cox": survival.COX,
}
