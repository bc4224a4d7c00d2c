"""The time to read a CSV file, against a bare `polars.read_csv` of the same file."""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit

import numpy as np
import polars as pl

from cobblers.tables import read_batches, read_table

TARGET = 2  # times Polars, for the long files
REPEATS = 5


def numbers(n_rows: int, n_columns: int = 10) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns)).round(4))


def mixed(n_rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(1)
    words = pl.Series(["north", "south", "east", "west", "far north", "abroad"])
    return numbers(n_rows, 6).with_columns(
        count=rng.integers(0, 10_000, n_rows),
        age=rng.integers(18, 90, n_rows),
        **{name: words.gather(rng.integers(0, 6, n_rows)) for name in ("home", "work", "label")},
    )


def with_gaps(n_rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(2)
    return pl.DataFrame(c.set(pl.Series(rng.random(n_rows) < 0.05), None) for c in mixed(n_rows))


def with_ids(n_rows: int) -> pl.DataFrame:
    return mixed(n_rows).with_columns(id=pl.format("user-{}", pl.int_range(n_rows)))


def best_times(*calls: Callable[[], object]) -> list[float]:
    """Alternate the calls, so that a busy moment does not fall on one of them alone."""
    rounds = [[timeit(call, number=1) for call in calls] for _ in range(REPEATS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def measure(path: Path) -> list[float]:
    layout = read_table(path).layout
    return best_times(
        lambda: pl.read_csv(path),
        lambda: read_table(path),
        lambda: sum(batch.height for batch in read_batches(path, layout, layout.names)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    n_rows = parser.parse_args().rows
    files = {
        "numbers": lambda path: numbers(n_rows).write_csv(path),
        "numbers and words": lambda path: mixed(n_rows).write_csv(path),
        "5% of cells empty": lambda path: with_gaps(n_rows).write_csv(path),
        "quotes and CRLF": lambda path: mixed(n_rows).write_csv(
            path, quote_style="non_numeric", line_terminator="\r\n"
        ),
        "an id for each row": lambda path: with_ids(n_rows).write_csv(path),
        "500 x 5,000": lambda path: numbers(500, 5000).write_csv(path),
        "300 rows": lambda path: mixed(300).write_csv(path),
    }
    print(f"Polars {pl.__version__}, {pl.thread_pool_size()} threads, best of {REPEATS}.")
    print(f"Target: at most {TARGET} times Polars on {n_rows:,} rows.\n")
    print("| File | Polars, ms | `read_table`, ms | Ratio | `read_batches`, ms |")
    print("| --- | --- | --- | --- | --- |")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, write in files.items():
            write(path)
            polars, whole, batched = (1000 * seconds for seconds in measure(path))
            print(f"| {name} | {polars:.0f} | {whole:.0f} | {whole / polars:.2f} | {batched:.0f} |")


if __name__ == "__main__":
    main()
