"""The methods and learners that the command offers. Light enough to import for `--help`."""

from enum import StrEnum


class Method(StrEnum):
    AUTO = "auto"
    SINGLE = "single"  # the learner on its own
    TREE = "tree"
    LINEAR = "linear"
    BAGGING = "bagging"
    FOREST = "forest"
    EXTRA_TREES = "extra-trees"
    ADABOOST = "adaboost"
    LOGITBOOST = "logitboost"
    L2BOOST = "l2boost"
    COMBINATION = "combination"
    STACKING = "stacking"


class Learner(StrEnum):
    TREE = "tree"
    LINEAR = "linear"
    NET = "net"
    SVM = "svm"
    KNN = "knn"
