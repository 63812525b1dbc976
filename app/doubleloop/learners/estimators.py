"""The built-in estimators. Defaults are scikit-learn 1.9's, written out so that an upgrade cannot change them."""

from typing import Any

from doubleloop.learners.parameters import (
    BOOLEAN,
    NOT_NEGATIVE,
    NULL,
    POSITIVE,
    RANDOM_STATE,
    SHARE,
    TEXT,
    WEIGHT_BY_LABEL,
    Component,
    Parameter,
    Variant,
    list_of,
    number,
    one_of,
    whole,
)
from doubleloop.spec.base import Params

_SCALED = ("standardize",)
_FRACTION = number(above=0, most=1)
_BELOW_ONE = number(least=0, below=1)

_C = Parameter(1.0, POSITIVE, "The cost of a training error. Larger fits more closely.", "low")
_ALPHA = Parameter(1.0, NOT_NEGATIVE, "The strength of the penalty on the weights.", "high")
_TOL = Parameter(1e-4, NOT_NEGATIVE, "The solver stops when it improves by less than this.")
_MAX_ITER = Parameter(1000, whole(1), "The most iterations that the solver may take.")
_INTERCEPT = Parameter(True, BOOLEAN, "Whether to fit a constant term.")
_INTERCEPT_SCALING = Parameter(1, POSITIVE, "liblinear: larger values penalise the constant term less.")
_POSITIVE_WEIGHTS = Parameter(False, BOOLEAN, "Whether the weights must be positive.")
_PRIORS = Parameter(None, list_of(SHARE) | NULL, "Class probabilities, in class order. Null: the training shares.")
_CLASS_WEIGHT = Parameter(
    None,
    one_of("balanced", "inverse_positive") | WEIGHT_BY_LABEL | NULL,
    'How much each class counts. "inverse_positive" gives the positive class 1 / its share, and the other 1.',
)

_SVM = {
    "C": _C,
    "kernel": Parameter("rbf", one_of("rbf", "linear", "poly", "sigmoid"), "The similarity between two rows."),
    "gamma": Parameter(
        "scale", NOT_NEGATIVE | one_of("scale", "auto"), "The kernel's inverse width. Also called sigma.", "low"
    ),
    "degree": Parameter(3, whole(0), "The degree of the polynomial kernel.", "low"),
    "coef0": Parameter(0.0, number(), "The constant in the polynomial and sigmoid kernels."),
    "shrinking": Parameter(True, BOOLEAN, "Whether the solver sets settled rows aside."),
    "tol": Parameter(1e-3, POSITIVE, _TOL.description),
    "cache_size": Parameter(200, POSITIVE, "Megabytes for cached kernel values."),
    "max_iter": Parameter(-1, whole(-1), "The most iterations that the solver may take; -1 for no limit."),
}
_SVM_GRID: dict[str, list[Any]] = {"C": [0.1, 1, 10, 100], "gamma": ["scale", 0.001, 0.01, 0.1]}

_TREE = {
    "max_depth": Parameter(None, whole(1) | NULL, "The most levels in a tree.", "low"),
    "min_samples_split": Parameter(2, whole(2) | _FRACTION, "The fewest rows in a node that is split.", "high"),
    "min_samples_leaf": Parameter(1, whole(1) | number(above=0, below=1), "The fewest rows in a leaf.", "high"),
    "min_weight_fraction_leaf": Parameter(0.0, number(least=0, most=0.5), "The least weight in a leaf.", "high"),
    "max_features": Parameter(
        None,
        whole(1) | _FRACTION | one_of("sqrt", "log2") | NULL,
        "The columns tried at each node: 1 is one column, and 1.0 is all of them.",
    ),
    "max_leaf_nodes": Parameter(None, whole(2) | NULL, "The most leaves in a tree.", "low"),
    "min_impurity_decrease": Parameter(0.0, NOT_NEGATIVE, "The least gain that justifies a split.", "high"),
    "ccp_alpha": Parameter(0.0, NOT_NEGATIVE, "The strength of cost-complexity pruning.", "high"),
    "random_state": RANDOM_STATE,
}
_CLASS_CRITERION = Parameter("gini", one_of("gini", "entropy", "log_loss"), "How a split's quality is measured.")
_VALUE_CRITERION = Parameter(
    "squared_error", one_of("squared_error", "absolute_error", "poisson"), _CLASS_CRITERION.description
)
_SPLITTER = Parameter("best", one_of("best", "random"), "Whether to try every cut point or random ones.")
_TREE_GRID: dict[str, list[Any]] = {"max_depth": [2, 4, 8, None], "min_samples_leaf": [1, 5, 20]}


def _forest_conflict(params: Params) -> str | None:
    if params["max_samples"] is not None and not params["bootstrap"]:
        return "max_samples needs bootstrap. Set bootstrap to true, or leave max_samples out."
    return None


def _forest(description: str, stem: str, *, bootstrap: bool) -> Component:
    common = _TREE | {
        "n_estimators": Parameter(100, whole(1), "The number of trees.", "low"),
        "bootstrap": Parameter(bootstrap, BOOLEAN, "Whether each tree sees a resample of the rows."),
        "max_samples": Parameter(None, whole(1) | POSITIVE | NULL, "The size of a resample, or its share of the rows."),
    }
    classes = {
        "criterion": _CLASS_CRITERION,
        "max_features": _TREE["max_features"].defaulting_to("sqrt"),
        "class_weight": Parameter(
            None, one_of("balanced_subsample") | _CLASS_WEIGHT.accepts, _CLASS_WEIGHT.description
        ),
    }
    values = {"criterion": _VALUE_CRITERION, "max_features": _TREE["max_features"].defaulting_to(1.0)}
    grid: dict[str, list[Any]] = {"max_features": ["sqrt", 0.5], "min_samples_leaf": [1, 3, 10]}
    return Component(
        description,
        Variant(f"sklearn.ensemble:{stem}Classifier", common | classes, grid, _forest_conflict),
        Variant(f"sklearn.ensemble:{stem}Regressor", common | values, grid, _forest_conflict),
        native_multilabel=True,
        shared_axes=("n_estimators",),
    )


_BOOSTING = {
    "learning_rate": Parameter(0.1, POSITIVE, "How much each tree contributes.", "low"),
    "max_iter": Parameter(100, whole(1), "The number of boosting rounds.", "low"),
    "max_leaf_nodes": _TREE["max_leaf_nodes"].defaulting_to(31),
    "max_depth": _TREE["max_depth"],
    "min_samples_leaf": Parameter(20, whole(1), "The fewest rows in a leaf.", "high"),
    "l2_regularization": Parameter(0.0, NOT_NEGATIVE, "The penalty on leaf values.", "high"),
    "max_features": Parameter(1.0, _FRACTION, "The share of the columns tried at each node."),
    "max_bins": Parameter(255, whole(2, 255), "The most bins that a column is cut into."),
    "early_stopping": Parameter(
        "auto", BOOLEAN | one_of("auto"), 'Stop when held-back training rows stop improving. "auto": past 10,000 rows.'
    ),
    "validation_fraction": Parameter(
        0.1, whole(1) | number(above=0, below=1) | NULL, "The training rows held back for early stopping."
    ),
    "n_iter_no_change": Parameter(10, whole(1), "The rounds without improvement that end the fit early."),
    "tol": _TOL.defaulting_to(1e-7),
    "random_state": RANDOM_STATE,
}
_BOOSTING_GRID: dict[str, list[Any]] = {
    "learning_rate": [0.03, 0.1],
    "max_iter": [50, 100, 200],
    "max_leaf_nodes": [7, 31],
}

_KNN = {
    "n_neighbors": Parameter(5, whole(1), "The number of neighbours that vote.", "high"),
    "weights": Parameter("uniform", one_of("uniform", "distance"), "Whether nearer neighbours count for more."),
    "metric": Parameter(
        "minkowski",
        one_of("minkowski", "euclidean", "manhattan", "chebyshev", "cosine", "correlation", "canberra", "hamming"),
        "The distance between two rows.",
    ),
    "p": Parameter(2, whole(1) | POSITIVE, "The power of the Minkowski distance: 1 is Manhattan, 2 Euclidean."),
    "algorithm": Parameter("auto", one_of("auto", "ball_tree", "kd_tree", "brute"), "How neighbours are found."),
    "leaf_size": Parameter(30, whole(1), "The rows in a leaf of the search tree."),
}
_KNN_GRID: dict[str, list[Any]] = {"n_neighbors": [1, 3, 5, 9, 15], "weights": ["uniform", "distance"]}

_MLP = {
    "hidden_layer_sizes": Parameter([100], list_of(whole(1)) | whole(1), "The width of each hidden layer.", "low"),
    "activation": Parameter("relu", one_of("relu", "tanh", "logistic", "identity"), "The hidden units' function."),
    "solver": Parameter("adam", one_of("adam", "sgd", "lbfgs"), "The optimiser."),
    "alpha": _ALPHA.defaulting_to(1e-4),
    "batch_size": Parameter("auto", whole(1) | one_of("auto"), 'The rows in a batch. "auto": up to 200.'),
    "learning_rate": Parameter("constant", one_of("constant", "invscaling", "adaptive"), "sgd: the step schedule."),
    "learning_rate_init": Parameter(1e-3, POSITIVE, "The first step size."),
    "power_t": Parameter(0.5, NOT_NEGATIVE, "sgd: how fast invscaling shrinks the step."),
    "max_iter": Parameter(200, whole(1), "The most passes over the rows."),
    "shuffle": Parameter(True, BOOLEAN, "Whether each pass takes the rows in a new order."),
    "tol": _TOL,
    "momentum": Parameter(0.9, SHARE, "sgd: the share of the last step that is kept."),
    "nesterovs_momentum": Parameter(True, BOOLEAN, "sgd: whether the momentum looks ahead."),
    "early_stopping": Parameter(False, BOOLEAN, "Stop when held-back training rows stop improving."),
    "validation_fraction": Parameter(0.1, _BELOW_ONE, "The training rows held back for early stopping."),
    "beta_1": Parameter(0.9, _BELOW_ONE, "adam: the decay of the mean gradient."),
    "beta_2": Parameter(0.999, _BELOW_ONE, "adam: the decay of the mean squared gradient."),
    "epsilon": Parameter(1e-8, POSITIVE, "adam: guards against division by zero."),
    "n_iter_no_change": Parameter(10, whole(1), "The passes without improvement that end the fit."),
    "max_fun": Parameter(15000, whole(1), "lbfgs: the most evaluations of the loss."),
    "random_state": RANDOM_STATE,
}
_MLP_GRID: dict[str, list[Any]] = {"alpha": [0.0001, 0.01, 1], "hidden_layer_sizes": [[30], [100]]}

_RIDGE = {
    "alpha": _ALPHA,
    "fit_intercept": _INTERCEPT,
    "solver": Parameter("auto", one_of("auto", "svd", "cholesky", "lsqr", "sag", "saga"), "The optimiser."),
    "tol": _TOL,
    "random_state": RANDOM_STATE,
}
_RIDGE_GRID: dict[str, list[Any]] = {"alpha": [0.01, 0.1, 1, 10, 100, 1000]}
_C_GRID: dict[str, list[Any]] = {"C": [0.001, 0.01, 0.1, 1, 10, 100]}


def _logistic_conflict(params: Params) -> str | None:
    ratio, solver = params["l1_ratio"], params["solver"]
    if ratio > 0 and solver != "saga" and (ratio, solver) != (1, "liblinear"):
        return f'The solver "{solver}" cannot fit l1_ratio {ratio:g}. Set solver to "saga".'
    if params["dual"] and (ratio, solver) != (0, "liblinear"):
        return 'dual needs the solver "liblinear" and l1_ratio 0. Leave dual out.'
    return None


def _lda_conflict(params: Params) -> str | None:
    if params["shrinkage"] is not None and params["solver"] == "svd":
        return 'The solver "svd" cannot shrink. Set solver to "lsqr" or "eigen".'
    return None


def _linear_svm_conflict(params: Params) -> str | None:
    if params["penalty"] == "l1" and params["loss"] == "hinge":
        return 'The penalty "l1" cannot be fitted with the loss "hinge". Set loss to "squared_hinge".'
    return None


def _dummy_conflict(params: Params) -> str | None:
    strategy = params["strategy"]
    if strategy in ("constant", "quantile") and params[strategy] is None:
        return f'The strategy "{strategy}" needs the parameter {strategy}. Give it a value.'
    return None


ESTIMATORS: dict[str, Component] = {
    "svm": Component(
        "Support vector machine with a kernel.",
        Variant(
            "sklearn.svm:SVC",
            _SVM
            | {
                "class_weight": _CLASS_WEIGHT,
                "break_ties": Parameter(False, BOOLEAN, "Whether decision values settle a tied vote among classes."),
                "random_state": RANDOM_STATE,
            },
            _SVM_GRID,
        ),
        Variant(
            "sklearn.svm:SVR",
            _SVM | {"epsilon": Parameter(0.1, NOT_NEGATIVE, "Errors smaller than this cost nothing.", "high")},
            _SVM_GRID,
        ),
        preprocess=_SCALED,
        aliases={"sigma": "gamma"},
        probabilities=False,
        shared_axes=("C",),
    ),
    "linear_svm": Component(
        "Linear support vector machine, for many rows.",
        Variant(
            "sklearn.svm:LinearSVC",
            {
                "C": _C,
                "penalty": Parameter("l2", one_of("l1", "l2"), "The penalty on the weights."),
                "loss": Parameter("squared_hinge", one_of("hinge", "squared_hinge"), "The cost of an error."),
                "fit_intercept": _INTERCEPT,
                "intercept_scaling": _INTERCEPT_SCALING,
                "class_weight": _CLASS_WEIGHT,
                "tol": Parameter(1e-4, POSITIVE, _TOL.description),
                "max_iter": _MAX_ITER,
                "random_state": RANDOM_STATE,
            },
            _C_GRID,
            _linear_svm_conflict,
        ),
        preprocess=_SCALED,
        probabilities=False,
    ),
    "random_forest": _forest("Decision trees on resampled rows, averaged.", "RandomForest", bootstrap=True),
    "extra_trees": _forest("Decision trees with random cut points, averaged.", "ExtraTrees", bootstrap=False),
    "gradient_boosting": Component(
        "Histogram-based gradient boosting of trees.",
        Variant(
            "sklearn.ensemble:HistGradientBoostingClassifier",
            _BOOSTING | {"class_weight": _CLASS_WEIGHT},
            _BOOSTING_GRID,
        ),
        Variant(
            "sklearn.ensemble:HistGradientBoostingRegressor",
            _BOOSTING
            | {
                "loss": Parameter(
                    "squared_error",
                    one_of("squared_error", "absolute_error", "gamma", "poisson"),
                    "The cost of an error.",
                )
            },
            _BOOSTING_GRID,
        ),
        shared_axes=("max_iter",),
    ),
    "decision_tree": Component(
        "One decision tree.",
        Variant(
            "sklearn.tree:DecisionTreeClassifier",
            _TREE | {"criterion": _CLASS_CRITERION, "splitter": _SPLITTER, "class_weight": _CLASS_WEIGHT},
            _TREE_GRID,
        ),
        Variant(
            "sklearn.tree:DecisionTreeRegressor",
            _TREE | {"criterion": _VALUE_CRITERION, "splitter": _SPLITTER},
            _TREE_GRID,
        ),
        native_multilabel=True,
    ),
    "logistic_regression": Component(
        "Penalised logistic regression.",
        Variant(
            "sklearn.linear_model:LogisticRegression",
            {
                "C": _C,
                "l1_ratio": Parameter(0.0, SHARE, "The penalty's mix: 0 is ridge (L2), and 1 is lasso (L1).", "high"),
                "solver": Parameter(
                    "lbfgs",
                    one_of("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"),
                    "The optimiser.",
                ),
                "dual": Parameter(False, BOOLEAN, "liblinear: solve the dual problem, which suits wide data."),
                "fit_intercept": _INTERCEPT,
                "intercept_scaling": _INTERCEPT_SCALING,
                "class_weight": _CLASS_WEIGHT,
                "tol": _TOL,
                "max_iter": _MAX_ITER.defaulting_to(100),
                "random_state": RANDOM_STATE,
            },
            _C_GRID,
            _logistic_conflict,
        ),
        preprocess=_SCALED,
    ),
    "ridge": Component(
        "Least squares with an L2 penalty.",
        Variant("sklearn.linear_model:RidgeClassifier", _RIDGE | {"class_weight": _CLASS_WEIGHT}, _RIDGE_GRID),
        Variant("sklearn.linear_model:Ridge", _RIDGE, _RIDGE_GRID),
        preprocess=_SCALED,
        probabilities=False,
    ),
    "elastic_net": Component(
        "Least squares with L1 and L2 penalties. With l1_ratio 1 it is the lasso.",
        regression=Variant(
            "sklearn.linear_model:ElasticNet",
            {
                "alpha": _ALPHA,
                "l1_ratio": Parameter(0.5, SHARE, "The penalty's mix: 0 is ridge (L2), and 1 is lasso (L1).", "high"),
                "fit_intercept": _INTERCEPT,
                "positive": _POSITIVE_WEIGHTS,
                "tol": _TOL,
                "max_iter": _MAX_ITER,
            },
            {"alpha": [0.001, 0.01, 0.1, 1, 10], "l1_ratio": [0.2, 0.5, 1]},
        ),
        preprocess=_SCALED,
    ),
    "linear_regression": Component(
        "Ordinary least squares.",
        regression=Variant(
            "sklearn.linear_model:LinearRegression", {"fit_intercept": _INTERCEPT, "positive": _POSITIVE_WEIGHTS}
        ),
    ),
    "knn": Component(
        "The vote, or the mean, of the nearest training rows.",
        Variant("sklearn.neighbors:KNeighborsClassifier", _KNN, _KNN_GRID),
        Variant("sklearn.neighbors:KNeighborsRegressor", _KNN, _KNN_GRID),
        preprocess=_SCALED,
        native_multilabel=True,
        shared_axes=("n_neighbors", "weights"),
    ),
    "naive_bayes": Component(
        "Gaussian naive Bayes.",
        Variant(
            "sklearn.naive_bayes:GaussianNB",
            {
                "var_smoothing": Parameter(
                    1e-9, NOT_NEGATIVE, "The share of the largest variance that is added to all.", "high"
                ),
                "priors": _PRIORS,
            },
            {"var_smoothing": [1e-9, 1e-6, 1e-3, 0.1]},
        ),
    ),
    "lda": Component(
        "Linear discriminant analysis.",
        Variant(
            "sklearn.discriminant_analysis:LinearDiscriminantAnalysis",
            {
                "solver": Parameter("svd", one_of("svd", "lsqr", "eigen"), "How the covariance is inverted."),
                "shrinkage": Parameter(
                    None, SHARE | one_of("auto") | NULL, "How far the covariance is pulled to a sphere.", "high"
                ),
                "priors": _PRIORS,
                "tol": Parameter(1e-4, NOT_NEGATIVE, "svd: smaller singular values count as zero."),
            },
            {"shrinkage": ["auto", 0.01, 0.1, 0.5], "solver": ["lsqr"]},
            _lda_conflict,
        ),
    ),
    "mlp": Component(
        "A neural network: the multi-layer perceptron.",
        Variant("sklearn.neural_network:MLPClassifier", _MLP, _MLP_GRID),
        Variant("sklearn.neural_network:MLPRegressor", _MLP, _MLP_GRID),
        preprocess=_SCALED,
        native_multilabel=True,
    ),
    "dummy": Component(
        "A baseline that ignores the features.",
        Variant(
            "sklearn.dummy:DummyClassifier",
            {
                "strategy": Parameter(
                    "prior", one_of("prior", "most_frequent", "stratified", "uniform", "constant"), "What it predicts."
                ),
                "constant": Parameter(None, TEXT | number() | NULL, 'The class that "constant" predicts.'),
                "random_state": RANDOM_STATE,
            },
            conflict=_dummy_conflict,
        ),
        Variant(
            "sklearn.dummy:DummyRegressor",
            {
                "strategy": Parameter("mean", one_of("mean", "median", "quantile", "constant"), "What it predicts."),
                "constant": Parameter(None, number() | NULL, 'The value that "constant" predicts.'),
                "quantile": Parameter(None, SHARE | NULL, 'The quantile that "quantile" predicts.'),
            },
            conflict=_dummy_conflict,
        ),
        native_multilabel=True,
    ),
}
