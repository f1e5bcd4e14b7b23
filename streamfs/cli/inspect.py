"""Commands that show what is counted."""

from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.options import formats, given, span_options, table_options, with_collection

if TYPE_CHECKING:
    from streamfs import Collection

_COLUMNS = ("a", "b", "c", "d", "chi2", "mi", "pmi", "bns", "odds", "jlh")
_MOST_LABELS = 30


@click.command()
@click.argument("term")
@table_options
@span_options
@formats("table", "json")
@with_collection
def explain(collection: "Collection", term: str, style: str, **options: Any) -> None:
    """Show a term's 2x2 tables and scores.

    For each label, a has the term and the label, b the term only, c the label only, and d neither.
    """
    found = collection.explain(term, **given(options))
    if style == "json":
        output.print_json(found)
        return
    print(
        f"{output.inert(found['term'])}: in {found['df']:,} of {found['documents']:,} documents"
        f"{output.describe_period(found['period'])}; "
        f"ig {found['ig']:.4g}, gain-ratio {found['gain-ratio']:.4g}"
    )
    if found["df"]:
        labels = sorted(found["labels"].items(), key=lambda pair: (pair[1]["odds"] < 0, -pair[1]["chi2"]))
        output.print_table(
            ("label", *_COLUMNS), [(name, *(row[c] for c in _COLUMNS)) for name, row in labels]
        )


@click.command()
@span_options
@with_collection
def counts(collection: "Collection", **span: Any) -> None:
    """Write the term and label counters as CSV.

    A row with no term has a label's totals, and a row with no label has a term's.
    """
    output.print_csv(("term", "label", "documents", "occurrences"), collection.counts(**span))


@click.command()
@span_options
@formats("table", "json")
@with_collection
def stats(collection: "Collection", style: str, **span: Any) -> None:
    """Show a collection's size, labels, queue and settings."""
    found = collection.stats(**span)
    if style == "json":
        output.print_json(found)
        return
    settings = ", ".join(f"{name} {value}" for name, value in found["settings"].items() if value is not None)
    lines = {
        "collection": found["collection"],
        "documents": f"{found['documents']:,}{output.describe_period(found['period'])}",
        "terms": f"{found['terms']:,}",
        "labels": f"{len(found['labels']):,}",
        "queue": "{waiting:,} waiting, {pending:,} pending".format(**found["queue"]),
        "workers": len(found["workers"]),
        "dead letters": f"{found['dead_letters']:,}",
        "server memory": f"{found['memory']['used'] / 2**20:,.1f} MiB",
        "settings": output.inert(settings.replace("_", " ")),
    }
    print("\n".join(f"{name:<15}{value}" for name, value in lines.items()))
    if labels := sorted(found["labels"].items(), key=lambda pair: -pair[1]):
        print()
        output.print_table(("label", "documents"), labels[:_MOST_LABELS])
        if len(labels) > _MOST_LABELS:
            print(f"and {len(labels) - _MOST_LABELS:,} more: --format json has them all")
