"""The entry point. Heavy imports wait inside each command, so that `--help` is quick."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from cobblers import __version__
from cobblers.cli.blend import blend
from cobblers.cli.fit import demo, fit, warmup
from cobblers.cli.models import evaluate, export, predict, show
from cobblers.cli.paths import takes_paths
from cobblers.cli.terminal import say, show_error

_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (demo, fit, predict, evaluate, show, blend, export, warmup):
    app.command()(takes_paths(command))


@app.callback(invoke_without_command=True)
def cobblers(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Ensemble learning on tables."""
    if version:
        say(f"cobblers {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def run() -> None:
    """Run as a process. Garbage is rarely collected, since imports make many lasting objects."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    for number in signal.Signals:
        # `nohup` has asked for SIGHUP to be ignored, and Windows has no such signal.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _exit_on_signal)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. An error takes one or two lines."""
    try:
        # On Windows, Typer would expand even a quoted pattern. The commands expand their inputs.
        status = app(
            arguments, prog_name="cobblers", standalone_mode=False, windows_expand_args=False
        )
        return status or 0
    except typer.TyperException as error:
        show_error(f"{' '.join(error.format_message().split())}\nSee cobblers --help.")
        return 2
    except Exception as error:
        if os.environ.get("COBBLERS_DEBUG"):
            raise
        show_error(_explain(error))
        return 1


def _exit_on_signal(number: int, _frame: object) -> None:
    """Unwind, so that unfinished files are removed. A repeated signal must not interrupt that."""
    if not isinstance(sys.exception(), SystemExit):
        sys.exit(128 + number)


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this table."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    cause = " ".join(str(error).split())
    return f"{type(error).__name__}: {cause}\nFor a traceback to report, set COBBLERS_DEBUG=1."
