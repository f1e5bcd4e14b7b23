"""``streamfs trending``."""

from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.options import formats, given, query_options, span_options, with_collection

if TYPE_CHECKING:
    from streamfs import Collection

_KINDS = ("entering", "leaving", "rising", "falling")
_SHOWN = 15


@click.command()
@query_options
@span_options
@click.option("--versus", metavar="TIME", help="End the other period here.  [default: just before this one]")
@formats("table", "json")
@with_collection
def trending(collection: "Collection", style: str, **options: Any) -> None:
    """Compare the vocabulary of the newest window with that of the one before.

    The window is one bucket unless --window is given.
    """
    found = collection.trending(**given(options))
    if style == "json":
        output.print_json(found)
        return
    for name, side in (("now:   ", found["current"]), ("before:", found["previous"])):
        print(f"{name} {side['documents']:,} documents{output.describe_period(side['period'])}")
    print(f"the two vocabularies share {found['overlap']:.0%} of their terms\n")
    columns = [[_move(row) for row in found[kind][:_SHOWN]] for kind in _KINDS]
    output.print_table([f"{kind} ({len(found[kind])})" for kind in _KINDS], list(zip_longest(*columns)))
    shares = ", ".join(f"{pair} {share:.0%}" for pair, share in found["metric_overlap"].items())
    print(f"\nmetrics share: {shares}")


def _move(row: dict[str, Any]) -> str:
    places = " > ".join(str(place) for place in (row["previous_rank"], row["rank"]) if place)
    return f"{row['term']} ({places})"
