"""Commands that create, check and remove collections."""

import sys
from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.options import formats, given, name_option, settings_options, url_option, with_collection

if TYPE_CHECKING:
    from streamfs import Collection


@click.command()
@settings_options
@name_option
@url_option
def create(name: str, url: str | None, **settings: Any) -> None:
    """Create a collection. Its settings cannot change afterwards."""
    from streamfs import Collection

    with Collection(name, url, **given(settings)) as collection:
        existed = collection.exists()
        collection.create()
    print(f"{name} already exists" if existed else f"created {name}")


@click.command()
@click.option("--repair", is_flag=True, help="Replace counters that differ with the recount.")
@formats("table", "json")
@with_collection
def check(collection: "Collection", repair: bool, style: str) -> int:
    """Recount from the ledger and compare with the counters. Workers may keep running."""
    with output.progress("recounting") as advance:
        audit = collection.check(repair, advance)
    if style == "json":
        output.print_json(audit._asdict())
    else:
        for problem in audit.problems:
            print(output.inert(problem))
        verdict = "repaired" if audit.repaired else "ok" if audit.ok else "wrong (check --repair mends it)"
        print(f"{verdict}: recounted {audit.documents:,} documents")
    return int(not audit.ok)


@click.command()
@with_collection
def compact(collection: "Collection") -> None:
    """Apply the retention and fold the log now. Writers also do so as they go."""
    collection.compact()


@click.command("dead-letters")
@click.option("--replay", is_flag=True, help="Try them again. Those that are still refused stay.")
@click.option("--clear", is_flag=True, help="Delete them.")
@formats("table", "json")
@with_collection
def dead_letters(collection: "Collection", replay: bool, clear: bool, style: str) -> int:
    """List the messages that could not be counted, with the reasons."""
    letters = collection.dead_letters()
    if replay and clear:
        raise click.UsageError("give --replay or --clear, not both")
    if replay:
        report = letters.replay()
        output.print_json(report.to_dict()) if style == "json" else print(report)
        return int(report.refused > 0)
    if clear:
        cleared = letters.clear()
        output.print_json({"cleared": cleared}) if style == "json" else print(f"cleared {cleared:,}")
    elif style == "json":
        output.print_json([letter.to_dict() for letter in letters])
    elif rows := [list(letter.to_dict(60).values()) for letter in letters]:
        output.print_table(("origin", "time", "reason", "payload"), rows)
    else:
        print("no dead letters")
    return 0


@click.command("list")
@formats("table", "json")
@url_option
def list_collections(url: str | None, style: str) -> None:
    """List the collections."""
    from streamfs import collections

    names = collections(url)
    if style == "json":
        output.print_json(names)
    else:
        print("".join(f"{output.inert(name)}\n" for name in names), end="")


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Do not ask, on a terminal.")
@with_collection
def drop(collection: "Collection", yes: bool) -> None:
    """Delete a collection, with its queue and dead letters."""
    if not yes and sys.stdin.isatty() and collection.exists():
        click.confirm(f"Delete {collection.name} and everything counted in it?", abort=True, err=True)
    collection.drop()
    print(f"dropped {collection.name}")


@click.command()
@url_option
def stop(url: str | None) -> None:
    """Stop the embedded server. Its data stays, and the next command starts it again."""
    import streamfs

    print("stopped" if streamfs.stop(url) else "the embedded server is not running")
