"""Textbook AdaBoost on five points, round by round.

The points and the stump are those of P. Harrington, Machine Learning in Action, chapter 7.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from cobblers import AdaBoostClassifier, StumpClassifier

X = np.array([[1, 2.1], [2, 1.1], [1.3, 1], [1, 1], [2, 1]])
y = np.array([1, 1, -1, -1, 1])


def print_rounds(model):
    print("Every point starts with a weight of 0.2.")
    history = model.history_
    for m, weights in enumerate(model.staged_sample_weight(X, y)):
        stump = model[m]
        print(f"\nRound {m + 1}: split x{stump.tree_.feature[0]} at {stump.tree_.threshold[0]:.1f}")
        print(f"  the stump says   {stump.predict(X)}, and the truth is {y}")
        print(f"  weighted error   e = {history.error[m]:.4f}")
        print(f"  its vote         alpha = ln((1 - e) / e) / 2 = {history.alpha[m]:.4f}")
        print(f"  new weights      {weights.round(3)}")
        print(f"  ensemble's error {history.training_error[m]:.1f}")


def draw_rounds(model, path):
    x0, x1 = np.meshgrid(np.linspace(0.7, 2.3, 320), np.linspace(0.7, 2.4, 340))
    grid = np.column_stack([x0.ravel(), x1.ravel()])
    figure = Figure(figsize=(11, 4), layout="constrained")
    figure.suptitle("Blue is +1 and red is -1. A point's area is its weight after the round.")
    panels = figure.subplots(1, len(model), sharey=True)
    stages = zip(panels, model.staged_predict(grid), model.staged_sample_weight(X, y), strict=True)
    for m, (ax, regions, weights) in enumerate(stages, start=1):
        ax.contourf(x0, x1, regions.reshape(x0.shape), [-2, 0, 2], colors=["#f6d5d0", "#d3e3f3"])
        ax.scatter(*X.T, s=1200 * weights, c=np.where(y > 0, "tab:blue", "tab:red"))
        ax.set(title=f"After round {m}", xlabel="x0")
    panels[0].set_ylabel("x1")
    figure.savefig(path)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", default="adaboost_by_hand.png", help="where to save the picture")
    options = parser.parse_args(arguments)

    stump = StumpClassifier(n_steps=10)  # it tries thresholds a tenth of the range apart
    model = AdaBoostClassifier(stump, algorithm="M1", target_error=0).fit(X, y)
    print_rounds(model)
    print(f"\nThe new points (0, 0) and (5, 5) get {model.predict([[0, 0], [5, 5]])}.")
    draw_rounds(model, options.plot)


if __name__ == "__main__":
    main()
