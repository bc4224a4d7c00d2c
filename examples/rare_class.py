"""A rare class to a threshold, and to the reasons for each alarm.

The loans are generated. About 5% go bad, mostly through debt, and the age plays no part.
"""

import numpy as np
import polars as pl

import cobblers


def loans(n_rows, seed):
    rng = np.random.default_rng(seed)
    debt, job = rng.beta(2, 5, n_rows).round(2), rng.choice(["salaried", "casual"], n_rows)
    is_bad = rng.logistic(7 * debt + 0.7 * (job == "casual") - 6) > 0
    age, outcome = rng.integers(20, 70, n_rows), np.where(is_bad, "bad", "good")
    return pl.DataFrame({"debt": debt, "job": job, "age": age, "outcome": outcome})


def main():
    new = loans(8000, seed=1)
    study = cobblers.fit_table(loans(8000, seed=0), "outcome", method="boosting", recall=0.8)
    print(study.verdict)

    found = study.model.predict(new, explain=1)
    is_flagged, is_bad = found["prediction"] == "bad", new["outcome"] == "bad"
    print(f"recall {is_flagged.filter(is_bad).mean():.2f} on new loans")
    for row in found.top_k(3, by="probability_bad").iter_rows(named=True):
        print(f"{row['probability_bad']:.0%} because {row['reason_1']} is {row['reason_1_value']}")


if __name__ == "__main__":
    main()
