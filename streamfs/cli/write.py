"""Commands that read files."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.file_options import file_options
from streamfs.cli.options import formats, stack, with_collection

if TYPE_CHECKING:
    from streamfs import Collection, Report
    from streamfs.sources.files import FileOptions

_files = stack(
    click.argument("paths", nargs=-1, required=True), formats("table", "json"), with_collection, file_options
)


@click.command()
@_files
def ingest(collection: "Collection", paths: list[str], style: str, file_options: "FileOptions") -> int:
    """Count the documents in files, or - for standard input.

    Running it again counts nothing twice. The exit status is 1 if any row was refused.
    """
    report, skipped = _send(collection.add_many, "counting", paths, file_options)
    return _finish(report.to_dict(), skipped, style)


@click.command()
@_files
def publish(collection: "Collection", paths: list[str], style: str, file_options: "FileOptions") -> int:
    """Put the documents in files on the collection's stream, for consume."""
    report, skipped = _send(collection.publish, "publishing", paths, file_options)
    return _finish({"published": report.added, "refused": report.refused}, skipped, style)


def _send(
    send: Callable[..., "Report"], verb: str, paths: list[str], options: "FileOptions"
) -> tuple["Report", dict[str, int]]:
    from itertools import chain, islice

    from streamfs.sources.files import FileReader

    reader = FileReader(paths, options)
    messages = iter(reader)
    first = list(islice(messages, 1))  # A file that cannot be read should start no server and create nothing.
    with output.progress(
        verb, lambda: reader.bytes_total and reader.bytes_read / reader.bytes_total
    ) as advance:

        def note(report: "Report") -> None:
            advance(report.total)
            for origin, reason in report.errors:
                output.say(f"{origin}: {reason}")

        return send(chain(first, messages), note), dict(reader.skipped)


def _finish(outcomes: dict[str, Any], skipped: dict[str, int], style: str) -> int:
    if style == "json":
        output.print_json({**outcomes, "skipped": skipped})
    else:
        print(", ".join(f"{count:,} {name}" for name, count in outcomes.items() if count) or "no documents")
        for reason, count in skipped.items():
            print(f"{count:,} skipped: {output.inert(reason)}")
    return int(outcomes["refused"] > 0)
