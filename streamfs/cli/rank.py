"""``streamfs rank``."""

from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.options import formats, given, query_options, span_options, with_collection

if TYPE_CHECKING:
    from streamfs import Collection, Vocabulary

_CUTS = {"k", "percentile", "min_score", "fpr", "fdr", "fwe"}


@click.command()
@query_options
@span_options
@formats("table", "json", "csv", "txt")
@with_collection
def rank(collection: "Collection", style: str, **options: Any) -> None:
    """Rank the terms that best separate the labels."""
    options = given(options)
    if style == "table" and not _CUTS & options.keys():
        options["k"] = 20
    show(collection.rank(**options), style)


def show(vocabulary: "Vocabulary", style: str) -> None:
    if vocabulary.note:
        output.say(vocabulary.note)
    if style == "json":
        output.print_json(vocabulary.to_dict())
    elif style == "csv":
        output.print_csv(("term", "score", "df", "label"), vocabulary)
    elif style == "txt":
        print("".join(f"{output.inert(term)}\n" for term in vocabulary.terms), end="")
    else:
        method = ", ".join(filter(None, (vocabulary.metric, vocabulary.combine)))
        period = output.describe_period(vocabulary.period and vocabulary.period.to_dict())
        print(f"{method}: {vocabulary.documents:,} documents{period}")
        if vocabulary.terms:
            header = ("", "term", "score", "df", "label" * any(vocabulary.labels))
            output.print_table(header, [(place, *term) for place, term in enumerate(vocabulary, 1)])
