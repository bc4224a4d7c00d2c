"""The --scheduler option."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from cobblers.base.paths import folder_of
from cobblers.cli.paths import one_file

Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Work on this Dask cluster. DATA may then be a folder, or a pattern in quotes.",
    ),
]


class Files(NamedTuple):
    """What DATA stands for."""

    paths: list[Path]
    named_after: Path
    notes: list[str]

    @classmethod
    def of(cls, data: Path, scheduler: str | None) -> "Files":
        if scheduler is None:
            path = one_file(data)
            return cls([path], path, [])
        from cobblers.workflow.cluster.part_files import find_parts

        notes: list[str] = []
        folder = folder_of(data).resolve()
        return cls(find_parts(data, notes), folder if folder.name else Path("model"), notes)


def open_client(context: typer.Context, scheduler: str) -> Any:
    """A client that closes when the command ends."""
    from cobblers.distributed.cluster import connect, keep_alive

    client = context.with_resource(connect(scheduler))
    context.with_resource(keep_alive(client))  # the methods are compared here, without the workers
    return client
