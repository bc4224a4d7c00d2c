"""The types and functions of other libraries that load without being named in `trusted`."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

# Fitted trees of scikit-learn are left out: it walks their nodes without checking an index.
# Its tree estimators are here for where they are parameters, and so unfitted.
_PUBLIC = {
    "calibration": "CalibratedClassifierCV",
    "compose": "ColumnTransformer TransformedTargetRegressor make_column_selector",
    "decomposition": "PCA TruncatedSVD",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier DummyRegressor",
    "feature_selection": "VarianceThreshold",
    "frozen": "FrozenEstimator",
    "impute": "MissingIndicator SimpleImputer",
    "isotonic": "IsotonicRegression",
    "linear_model": """
        BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lasso LassoCV LinearRegression
        LogisticRegression LogisticRegressionCV Ridge RidgeCV RidgeClassifier RidgeClassifierCV
        SGDRegressor""",
    "model_selection": """
        FixedThresholdClassifier GridSearchCV GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut
        LeaveOneOut PredefinedSplit RandomizedSearchCV RepeatedKFold RepeatedStratifiedKFold
        ShuffleSplit StratifiedGroupKFold StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit
        TunedThresholdClassifierCV""",
    "multiclass": "OneVsRestClassifier",
    "multioutput": "MultiOutputClassifier MultiOutputRegressor",
    "naive_bayes": "BernoulliNB ComplementNB GaussianNB MultinomialNB",
    "neighbors": "KNeighborsClassifier KNeighborsRegressor",
    "neural_network": "MLPClassifier MLPRegressor",
    "pipeline": "FeatureUnion Pipeline",
    "preprocessing": """
        FunctionTransformer LabelBinarizer LabelEncoder MaxAbsScaler MinMaxScaler Normalizer
        OneHotEncoder OrdinalEncoder PowerTransformer QuantileTransformer RobustScaler
        StandardScaler TargetEncoder""",
    "svm": "LinearSVC LinearSVR NuSVC NuSVR SVC SVR",
    "tree": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor",
}
_PACKAGES = {name: package for package, names in _PUBLIC.items() for name in names.split()}

# What the above keep inside them, and the searches that are not yet public without an opt-in.
# These are only ever compared with names, never imported by us.
_HELPERS = {
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._search_successive_halving.HalvingGridSearchCV",
    "sklearn.model_selection._search_successive_halving.HalvingRandomSearchCV",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
}


@cache
def functions() -> dict[str, Callable[..., Any]]:
    """A file may have any of these called with arguments of its choosing, so they only compute."""
    from scipy import special
    from sklearn import metrics

    return {
        **{
            f"numpy.{name}": function
            for name, function in vars(np).items()
            if type(function) is np.ufunc
            and function.signature is None
            and function.__name__ == name
        },
        "scipy.special.expit": special.expit,
        "scipy.special.logit": special.logit,
        **{
            f"sklearn.metrics.{name}": getattr(metrics, name)
            for name in metrics.__all__
            if name.endswith(("_score", "_error", "_loss", "_deviance", "_corrcoef"))
            and name not in metrics.cluster.__all__
        },
    }


def full_name(kind: object) -> str:
    return f"{getattr(kind, '__module__', None)}.{getattr(kind, '__name__', None)}"


def is_listed(name: str) -> bool:
    short = name.rpartition(".")[2]
    if short not in _PACKAGES:
        return name in _HELPERS
    return name == full_name(getattr(import_module(f"sklearn.{_PACKAGES[short]}"), short))


def trusted_names(trusted: Iterable[object]) -> set[str]:
    if isinstance(trusted, str) or not isinstance(trusted, Iterable):
        raise TypeError(f"trusted must be a list of types or their full names. Got {trusted!r}.")
    return {kind if isinstance(kind, str) else full_name(kind) for kind in trusted}
