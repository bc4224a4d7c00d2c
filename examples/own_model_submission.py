"""From a LightGBM model of your own to a submission.

It is scored on the same folds as the built-in candidates, and joins their combination if it helps.
"""

import argparse
from pathlib import Path

from lightgbm import LGBMClassifier

import cobblers


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="a table with classes to learn")
    parser.add_argument("test", type=Path, help="the rows to predict")
    parser.add_argument("--target", required=True, help="the label's column")
    parser.add_argument("--id", required=True, help="the column that names the rows")
    options = parser.parse_args(arguments)

    mine = LGBMClassifier(n_estimators=150, learning_rate=0.04, num_leaves=8, random_state=0)
    study = cobblers.fit_table(
        options.train, options.target, candidates={"lightgbm": mine}, id_column=options.id
    )
    print(study)
    print(f"LightGBM's weight in the combination: {study.comparison.weights['lightgbm']:.2f}")

    study.write_out_of_fold("oof.csv")  # for `cobblers blend`
    # This competition wants the id and a class. Each probability_CLASS is there too.
    answers = study.model.predict(options.test, id_column=options.id)
    submission = answers[:, :2].rename({"prediction": options.target})
    submission.write_csv("submission.csv")
    print(f"Wrote oof.csv, and {submission.height} rows to submission.csv")


if __name__ == "__main__":
    main()
