"""Skewed prices to intervals, which are wider where the model is less sure.

The houses are generated. The noise multiplies the price, and is three times as large for old ones.
"""

import numpy as np
import polars as pl

import cobblers


def houses(n_rows, seed):
    rng = np.random.default_rng(seed)
    area, age = rng.lognormal(4.5, 0.4, n_rows), rng.integers(0, 100, n_rows)
    noise = rng.lognormal(0, np.where(age > 70, 0.3, 0.1))
    return pl.DataFrame({"area": area, "age": age, "price": area * (4 - age / 100) * noise})


def main():
    study = cobblers.fit_table(houses(4000, seed=0), "price", method="boosting")
    print(study.verdict)

    new = houses(4000, seed=1)
    found = new.hstack(study.model.predict(new, interval=0.9))
    print(f"{'houses':<8}{'covered':>8}{'width':>8}")
    for name, rows in (
        ("newer", found.filter(new["age"] <= 70)),
        ("old", found.filter(new["age"] > 70)),
    ):
        covered = rows["price"].is_between(rows["lower"], rows["upper"]).mean()
        print(f"{name:<8}{covered:8.2f}{(rows['upper'] - rows['lower']).mean():8.1f}")


if __name__ == "__main__":
    main()
