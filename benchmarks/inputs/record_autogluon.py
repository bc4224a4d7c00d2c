"""Record AutoGluon's error and time on the splits of `accuracy.py`.

Tables that have a record are skipped, so a run that was stopped can be taken up again.
"""

import argparse
import json
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from time import perf_counter

from autogluon.tabular import TabularPredictor

from support.holdout import AUTOGLUON, RECORDS, Holdout, Outcome, chosen_entries, read_records
from support.timing import THREADS

MOST_SECONDS = 180
# AutoGluon goes on without the models whose library is missing, and would look worse than it is.
LIBRARIES = ("catboost", "lightgbm", "torch", "xgboost")
_PROBLEMS = {  # its names for the task and the metric
    "rmse": ("regression", "root_mean_squared_error"),
    "auc": ("binary", "roc_auc"),
    "log_loss": ("multiclass", "log_loss"),
}


def run(holdout: Holdout) -> Outcome:
    task, metric = _PROBLEMS[holdout.metric]
    with TemporaryDirectory() as folder:
        start = perf_counter()
        predictor = TabularPredictor("target", task, metric, path=folder, verbosity=0).fit(
            holdout.train,
            presets="medium",
            time_limit=MOST_SECONDS,
            excluded_model_types=["FASTAI"],
            num_cpus=THREADS,
            num_gpus=0,
        )
        if holdout.classes:
            answers = predictor.predict_proba(holdout.test)[holdout.classes]
        else:
            answers = predictor.predict(holdout.test)
        seconds = perf_counter() - start
    return Outcome(holdout.error(answers), round(seconds, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", metavar="NAME")
    names = parser.parse_args().tables
    if missing := [library for library in LIBRARIES if not find_spec(library)]:
        raise SystemExit(f"AutoGluon's models need {', '.join(missing)}. Run `make autogluon`.")
    records = read_records()
    for name, entry in chosen_entries(names).items():
        if AUTOGLUON not in records.setdefault(name, {}):
            records[name][AUTOGLUON] = run(Holdout.of(entry))._asdict()
            RECORDS.write_text(json.dumps(records, indent=1))
        print("{}: error {error:.4g} in {seconds} s".format(name, **records[name][AUTOGLUON]))


if __name__ == "__main__":
    main()
