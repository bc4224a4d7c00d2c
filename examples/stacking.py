"""Stacking, and why its meta-learner must learn from out-of-fold predictions.

The data is Friedman's first problem, which is generated: a curved part that suits neighbours and
trees, a straight part that suits a line, and noise.
"""

from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor

from cobblers import DecisionTreeRegressor, StackingRegressor


def main():
    X, y = make_friedman1(4000, noise=1, random_state=0)
    X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=1000, random_state=0)
    members = [
        ("line", LinearRegression()),
        ("neighbours", KNeighborsRegressor(10)),
        ("tree", DecisionTreeRegressor(random_state=0)),  # it memorises its training rows
    ]
    print(f"{'R2':<12}{'training':>10}{'test':>10}")
    for name, member in members:
        member.fit(X_train, y_train)
        print(
            f"{name:<12}{member.score(X_train, y_train):10.3f}{member.score(X_test, y_test):10.3f}"
        )

    # Member j's prediction for row i becomes feature j of row i, for the meta-learner.
    stacks = {
        "in-sample": StackingRegressor(members, LinearRegression(), cv="prefit"),  # the mistake
        "out-of-fold": StackingRegressor(members, LinearRegression(), cv=5),
    }
    print(f"\n{'stack':<12}{'test R2':>10}   the meta-learner's coefficients")
    for kind, stack in stacks.items():
        stack.fit(X_train, y_train)
        pairs = zip(members, stack.final_estimator_.coef_, strict=True)
        coefficients = ", ".join(f"{name} {value:z.2f}" for (name, _), value in pairs)
        print(f"{kind:<12}{stack.score(X_test, y_test):10.3f}   {coefficients}")
    print("\nShown in-sample predictions, the meta-learner trusts whichever member overfits most.")


if __name__ == "__main__":
    main()
