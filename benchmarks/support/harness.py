"""Run suites of side-by-side fits and print them as Markdown."""

import argparse
import os
import platform
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import packages_distributions, version
from pathlib import Path
from statistics import fmean, geometric_mean

from threadpoolctl import threadpool_limits

import cobblers
from support.tables import TEST_SHARE, Table, load_tables, table_names
from support.timing import THREADS, Result, Side, measure

_LIBRARIES = ("numpy", "numba", "sklearn", "lightgbm", "xgboost", "sklearnex", "ydf")

Row = dict[str, Result]  # by the name of the side


@dataclass(frozen=True)
class Speedup:
    """The time of the fastest of `rivals` over ours, and what it should reach."""

    rivals: tuple[str, ...]
    mean_target: float | None = None
    each_target: float | None = None
    counts_derived: bool = True  # whether derived tables enter the summary

    @property
    def name(self) -> str:
        return self.rivals[0] if len(self.rivals) == 1 else f"faster of {', '.join(self.rivals)}"

    def fastest(self, row: Row) -> str:
        return min(self.rivals, key=lambda rival: row[rival].seconds)

    def on(self, row: Row, ours: Side) -> float:
        return row[self.fastest(row)].seconds / row[ours.name].seconds

    def is_scaled(self, row: Row, ours: Side) -> bool:
        return bool(row[self.fastest(row)].remark or row[ours.name].remark)


@dataclass(frozen=True)
class Suite:
    title: str
    tasks: tuple[str, ...]
    ours: Side
    rivals: tuple[Side, ...]
    speedups: tuple[Speedup, ...]
    takes_derived: bool = False
    splits: int = 1
    score_rival: str | None = None  # ours should score as well as this side; adds log loss

    @property
    def sides(self) -> tuple[Side, ...]:
        return (self.ours, *self.rivals)

    def fits(self, table: Table) -> bool:
        return table.task in self.tasks and (self.takes_derived or not table.derived)


def main(suites: dict[str, Suite], description: str | None) -> None:
    """The command line of a benchmark script."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)} (default: all)")
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="default: all that fit")
    parser.add_argument("--full", action="store_true", help="run every round of scikit-learn")
    parser.add_argument("--ours-only", action="store_true", help="skip the other libraries")
    options = parser.parse_args()
    for chosen, known in (options.suites, suites), (options.tables or [], table_names()):
        if unknown := [name for name in chosen if name not in known]:
            parser.error(f"unknown {', '.join(unknown)}: choose from {', '.join(known)}")

    print_conditions()
    tables = list(load_tables(options.tables or table_names()))
    with threadpool_limits(THREADS):
        for name in options.suites or suites:
            suite = suites[name]
            if options.ours_only:
                suite = replace(suite, rivals=(), speedups=())
            run_suite(suite, [table for table in tables if suite.fits(table)], options.full)


def print_machine(threads: int = THREADS) -> None:
    installed = packages_distributions()
    packages = [installed[library][0] for library in _LIBRARIES if library in installed]
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    print(f"{_processor()}, {os.cpu_count()} cores, {threads} threads for each side that can.")
    print(f"Python {platform.python_version()}, cobblers {cobblers.__version__}, {versions}.\n")


def print_conditions() -> None:
    print_machine()
    print(
        f"Seconds are for a whole `fit` on {1 - TEST_SHARE:.0%} of the rows, without compilation,\n"
        "and the best of a few where it is quick. Scores are accuracy or R2 on the other rows.\n"
        "A time marked 'timed on N' or 'stopped at N' is scaled up linearly from N rounds,\n"
        "and * marks a ratio that rests on such a time."
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor() or platform.machine()


def run_suite(suite: Suite, tables: Sequence[Table], full: bool) -> list[Row]:
    print(f"\n## {suite.title}\n")
    if not tables:
        print("None of the chosen tables fits.")
        return []
    rows = []
    for table in tables:
        row = {
            side.name: measure(
                side, table, splits=suite.splits, with_log_loss=bool(suite.score_rival), full=full
            )
            for side in suite.sides
        }
        cells = _cells(suite, table, row)
        if not rows:
            print_line(cells)
            print_line("---" for _ in cells)
        print_line(cells.values())
        rows.append(row)

    print()
    our_time = geometric_mean(row[suite.ours.name].seconds for row in rows)
    print(f"- {suite.ours.name}: {our_time:.4g} s (geometric mean)")
    for speedup in suite.speedups:
        counted = {
            table.name: row
            for table, row in zip(tables, rows, strict=True)
            if speedup.counts_derived or not table.derived
        }
        if counted:
            ratios = {name: speedup.on(row, suite.ours) for name, row in counted.items()}
            scaled = [name for name, row in counted.items() if speedup.is_scaled(row, suite.ours)]
            print_speedup(speedup, ratios, scaled)
    if suite.score_rival and suite.rivals:
        leads = [row[suite.ours.name].score - row[suite.score_rival].score for row in rows]
        print(
            f"- Score minus {suite.score_rival}'s: mean {fmean(leads):+.4f}, "
            f"lowest {min(leads):+.4f}{_verdict(fmean(leads), 0, unit=' for the mean')}"
        )
    return rows


def _cells(suite: Suite, table: Table, row: Row) -> dict[str, str]:
    """One line of the Markdown table, by heading."""
    cells = {"table": table.name, "shape": "{:,} x {:,}".format(*table.frame.shape)}
    for name, result in row.items():
        remark = f" ({result.remark})" if result.remark else ""
        cells[f"{name}, s"] = f"{result.seconds:.4f}{remark}"
    for speedup in suite.speedups:
        mark = "*" if speedup.is_scaled(row, suite.ours) else ""
        cells[f"vs {speedup.name}"] = f"{speedup.on(row, suite.ours):.1f}x{mark}"
    cells |= {f"{name} score": _figure(result.score) for name, result in row.items()}
    if suite.score_rival:
        cells |= {f"{name} log loss": _figure(result.log_loss) for name, result in row.items()}
    return cells


def print_speedup(speedup: Speedup, ratios: dict[str, float], scaled: Collection[str] = ()) -> None:
    mean, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    print(
        f"- Against {speedup.name}, on {len(ratios)} tables"
        f"{f' ({len(scaled)} scaled up)' if scaled else ''}: "
        f"geometric mean {mean:.1f}x{'*' * bool(scaled)}{_verdict(mean, speedup.mean_target)}, "
        f"lowest {ratios[worst]:.1f}x{'*' * (worst in scaled)} on {worst}"
        f"{_verdict(ratios[worst], speedup.each_target)}"
    )


def _verdict(value: float, target: float | None, unit: str = "x") -> str:
    if target is None:
        return ""
    return f" (target {target:g}{unit}: {'holds' if value >= target else 'MISSED'})"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def print_line(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
