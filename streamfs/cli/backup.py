"""``streamfs export`` and ``streamfs import``."""

import signal
import sys
from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.options import given, with_collection

if TYPE_CHECKING:
    from streamfs import Collection


@click.command()
@click.argument("file")
@with_collection
def export(collection: "Collection", file: str) -> None:
    """Write a whole collection to a file, or - for standard output. Workers may keep running."""
    if file == "-" and sys.stdout.isatty():
        raise click.UsageError("an export is not text: give a file, or redirect the output")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it removes what it has begun
    with output.progress("exporting") as advance:
        count = collection.export(sys.stdout.buffer if file == "-" else file, advance)
    print(f"exported {count:,} documents and tombstones", file=sys.stderr if file == "-" else sys.stdout)


@click.command("import")
@click.argument("file")
@click.option("--shards", type=int, metavar="N", help="Use this many shards.  [default: as exported]")
@click.option("--bucket", metavar="DURATION", help="Use this bucket width.  [default: as exported]")
@with_collection
def import_file(collection: "Collection", file: str, **changes: Any) -> None:
    """Make a new collection from an export, or - for standard input."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with output.progress("importing") as advance:
        report = collection.restore(
            sys.stdin.buffer if file == "-" else file, progress=advance, **given(changes)
        )
    print(f"imported {collection.name}: {report}")
