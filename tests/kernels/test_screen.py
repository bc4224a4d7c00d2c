import numpy as np
import pytest

from cobblers.columns.binning import bin_columns
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cobblers.trees.growers.native import NativeGrower
from reference.tables import messy_matrix, noisy_labels, noisy_signal


@pytest.mark.parametrize("seed", range(32))
def test_screening_changes_no_tree(seed):
    random, n_rows = np.random.default_rng(seed), 3000
    X = np.column_stack([messy_matrix(random, n_rows, 6), random.integers(9, size=n_rows)])
    n_levels, classify = np.array([0] * 6 + [9]), seed % 2
    y = noisy_labels(random, X, 2) if classify else noisy_signal(random, X)
    task = Task([np.unique(y)] * classify)
    template = (DecisionTreeClassifier if classify else DecisionTreeRegressor)(
        min_samples_leaf=random.choice([1, 40]), max_leaf_nodes=random.choice([None, 50])
    )
    settings = template.resolve(n_rows, Schema.learn(X)[0], task)
    weights = random.lognormal(size=(1, n_rows))

    def nodes(screens):
        grower = NativeGrower(
            bin_columns(X, n_levels, 1), settings, task, seed % 8 < 2, False, False
        )
        assert grower._kernel_settings.screens
        grower._settings_record = grower._kernel_settings._replace(screens=screens).as_record()
        coded = y[None].astype(np.int32 if classify else float)
        return grower.grow(coded, weights, [seed], np.arange(7, dtype=np.int32)[None]).tree.nodes

    assert nodes(True).tolist() == nodes(False).tolist()
