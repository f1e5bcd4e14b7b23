"""``streamfs vocabularies``."""

from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.options import formats, given, query_options, span_options, with_collection
from streamfs.cli.rank import show

if TYPE_CHECKING:
    from streamfs import Collection


@click.command()
@click.argument(
    "action", type=click.Choice(["list", "show", "save", "delete", "export", "import"]), default="list"
)
@click.argument("stored", required=False, metavar="[NAME]")
@click.argument("file", required=False, type=click.Path(dir_okay=False))
@query_options
@span_options
@formats("table", "json", "csv", "txt")
@with_collection
def vocabularies(
    collection: "Collection", action: str, stored: str | None, file: str | None, style: str, **options: Any
) -> None:
    """Keep vocabularies under a name, for classifiers to share.

    \b
    list                the names
    show NAME           the terms
    save NAME           rank, with the options of streamfs rank, and store the result
    delete NAME
    export NAME FILE    write a file that transforms texts with no Redis
    import NAME FILE    store such a file
    """
    from streamfs.vocabulary import Vocabulary

    wanted = {"list": [], "export": ["NAME", "FILE"], "import": ["NAME", "FILE"]}.get(action, ["NAME"])
    if (stored is not None) + (file is not None) != len(wanted):
        raise click.UsageError(" ".join(["the form is: streamfs vocabularies", action, *wanted]))
    if (options := given(options)) and action != "save":
        raise click.UsageError("the options of a ranking go with: streamfs vocabularies save NAME")
    shelf, name = collection.vocabularies(), stored or ""
    if action == "list":
        _list(collection, style)
    elif action == "show":
        show(shelf.load(name), style)
    elif action == "delete":
        shelf.delete(name)
    elif action == "export":
        shelf.load(name).save(file or "")
    else:
        vocabulary = collection.rank(**options) if file is None else Vocabulary.load(file)
        if not len(vocabulary):
            raise click.ClickException(f"nothing was stored: {vocabulary.note or 'there are no terms'}")
        shelf.save(name, vocabulary)
        output.say(f"stored {len(vocabulary):,} terms as {name}, version {vocabulary.version}")


def _list(collection: "Collection", style: str) -> None:
    shelf = collection.vocabularies()
    if style == "txt":
        print("".join(f"{name}\n" for name in shelf.names()), end="")
        return
    header = ("name", "version", "terms", "metric", "documents")
    loaded = ((name, shelf.load(name)) for name in shelf.names())
    rows = [(name, one.version, len(one), one.metric, one.documents) for name, one in loaded]
    if style == "json":
        output.print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif style == "csv":
        output.print_csv(header, rows)
    else:
        output.print_table(header, rows)
