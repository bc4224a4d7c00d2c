"""A vote helps when its members are wrong on different rows."""

import argparse

import numpy as np
from matplotlib.figure import Figure

from cobblers import diagnostics

TRUTH = np.ones(10, int)
TEAMS = {  # each voter's answers for ten rows, all of which are truly 1
    "similar": ["1111111100", "1111111100", "1011111100"],
    "different": ["1111111100", "0111011101", "1000101111"],
}


def hold_a_vote(team, voters):
    answers = {
        voter: np.array(list(digits), int) for voter, digits in zip("ABC", voters, strict=True)
    }
    majority = (sum(answers.values()) >= 2).astype(int)
    print(f"Three {team} voters")
    for voter, own in [*answers.items(), ("majority", majority)]:
        print(f"  {voter:<9}{own}  accuracy {(own == TRUTH).mean():.1f}")
    diversity = diagnostics.diversity(answers, TRUTH)
    print(f"  mean correlation of their errors: {diversity.means['correlation']:.2f}\n")
    return diversity


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", default="diversity.png", help="where to save the picture")
    options = parser.parse_args(arguments)

    figure = Figure(figsize=(13, 3.8), layout="constrained")
    *heat_maps, curves = figure.subplots(1, 3)
    for ax, (team, voters) in zip(heat_maps, TEAMS.items(), strict=True):
        diagnostics.plot_diversity(hold_a_vote(team, voters), ax=ax)
        ax.set_title(f"Errors of the {team} voters")

    print("If voters were independent, and each right 60% of the time")
    for n_voters in 1, 3, 11, 101:
        print(
            f"  {n_voters:3} would have accuracy {diagnostics.majority_accuracy(0.6, n_voters):.3f}"
        )
    print("Real members learn from the same rows and share mistakes, so they gain less.")
    diagnostics.plot_majority_accuracy([0.45, 0.55, 0.6, 0.7], ax=curves)
    curves.set_title("Voters must beat chance")
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
