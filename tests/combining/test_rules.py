import numpy as np
import pytest
from numpy.testing import assert_allclose

from cobblers.combining import competence, rules
from cobblers.combining.greedy import greedy_selection, greedy_weights
from cobblers.metrics.losses import brier_loss, log_loss, squared_error

VALUES = np.array([1.0, 2.0, 32.0]).reshape(1, 3, 1)


@pytest.mark.parametrize(
    ("rule", "weights", "expected"),
    [
        (rules.mean, None, 35 / 3),
        (rules.mean, [3, 1, 0], 1.25),
        (rules.mean, [[0, 1, 1]], 17),
        (rules.median, None, 2),
        (rules.median, [1, 0, 1], 16.5),
        (rules.median, [1, 1, 3], 32),
        (rules.geometric_mean, None, 4),
        (rules.geometric_mean, [0, 1, 1], 8),
    ],
)
def test_values(rule, weights, expected):
    assert_allclose(rule(VALUES, weights), [[expected]])


@pytest.mark.parametrize(
    ("voters", "accuracy"),
    [
        (["1111111100", "1111111100", "1011111100"], 0.8),
        (["1111111100", "0111011101", "1000101111"], 0.9),
    ],
)
def test_different_voters_beat_similar_ones(voters, accuracy):
    votes = np.array([list(map(int, voter)) for voter in voters]).T
    assert rules.mean(np.eye(2)[votes]).argmax(axis=1).mean() == accuracy


def test_ranks_ignore_each_members_scale():
    table = np.array([[1.0, 100], [2, 400], [3, 200], [4, 300]])[:, :, None]
    assert_allclose(rules.rank_mean(table).ravel(), [1 / 8, 5 / 8, 4 / 8, 6 / 8])
    assert_allclose(rules.rank_mean(table[1:2], reference=table), [[5 / 8]])


def test_losses():
    table, y = np.array([[[0.25, 0.75]]]), np.array([1])
    assert_allclose([log_loss(table, y), brier_loss(table, y)], [[[np.log(4 / 3)]], [[0.125]]])


def test_greedy_selection():
    table, y = np.array([1.0, -2, 9]).reshape(1, 3, 1), np.zeros(1)
    assert_allclose(greedy_weights(table, y, squared_error), [2 / 3, 1 / 3, 0])
    once = greedy_selection(table, y, squared_error, replace=False)
    assert (once.order, once.chosen) == ([0, 1, 2], [0, 1])
    vetoed = greedy_weights(table, y, squared_error, veto=lambda _: np.arange(3) == 1)
    assert vetoed.tolist() == [1, 0, 0]


def test_greedy_selection_follows_row_weights():
    table = np.array([[0.0, 1], [1, 0]])[:, :, None]
    assert_allclose(
        greedy_weights(table, np.zeros(2), squared_error, np.array([3, 1])), [0.75, 0.25]
    )


def test_local_competence():
    by_member = [[0, 0, 1, 1], [1, 0, 0, 0], [0, 1, np.nan, 0], [np.nan] * 4]
    mistakes, votes = np.array(by_member).T[None], np.ones((1, 4))
    assert_allclose(competence.knora_union(mistakes, votes), [[1 / 2, 3 / 4, 2 / 3, 0]])
    assert_allclose(competence.knora_eliminate(mistakes, votes), [[1, 0, 0, 0]])
    assert_allclose(competence.local_accuracy(mistakes, votes), [[0, 1, 0, 0]])
