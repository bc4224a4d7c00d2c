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
    """The files that the DATA argument names, and the path that outputs are named after."""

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
    context.with_resource(keep_alive(client))  # the cluster is idle while methods are compared
    return client
