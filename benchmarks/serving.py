"""The CPU time in which a model from `fit_table` answers one record."""

import argparse
from collections.abc import Callable
from time import process_time
from typing import Any

import cobblers
from support.harness import print_line, print_machine
from support.tables import load_tables

TABLES = ["credit_g", "adult", "diamonds", "hypothyroid", "ames_housing"]
TRAINING_ROWS, RECORDS = 800, 100


def milliseconds(answer: Callable[[Any], Any], records: list[dict]) -> float:
    """The mean over the records, in the best of three passes."""
    seconds = []
    for _ in range(3):
        start = process_time()
        for record in records:
            answer(record)
        seconds.append(process_time() - start)
    return 1000 * min(seconds) / len(records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", metavar="NAME", default=TABLES)
    tables = load_tables(parser.parse_args().tables)
    print_machine(threads=1)
    print_line(["table", "columns", "forest, ms", "default model, ms"])
    print_line(["---"] * 4)
    for table in tables:
        train, test = table.split(0)
        rows = table.frame.assign(label=table.y).iloc[train[:TRAINING_ROWS]]
        records = table.frame.iloc[test[:RECORDS]].to_dict("records")
        models = (cobblers.fit_table(rows, "label", method=m, n_jobs=1) for m in ("forest", "auto"))
        times = [f"{milliseconds(study.model.predict, records):.2f}" for study in models]
        print_line([table.name, str(table.frame.shape[1]), *times])


if __name__ == "__main__":
    main()
