"""``streamfs rank``."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.options import formats, given, query_options, span_options, with_collection
from streamfs.errors import StreamfsError

if TYPE_CHECKING:
    from streamfs import Collection, Vocabulary

_CUTS = {"k", "percentile", "min_score", "fpr", "fdr", "fwe", "clusters"}
_ROWS = 20
_MEMBERS_SHOWN = 6


@click.command()
@query_options
@span_options
@click.option("--clusters", type=int, metavar="N", help="Merge the terms, by default all, into N groups.")
@click.option("--classifier", metavar="NAME", help="What judges auto: nb, nb-presence or knn.")
@click.option("--search", metavar="NAME", help="For -k auto: grow or shrink.  [default: grow]")
@click.option("--neighbours", type=float, metavar="N", help="For ts: similar documents each.  [default: 10]")
@click.option("--sample", type=int, metavar="N", help="The most documents to read.  [default: 20000]")
@click.option("--seed", type=int, metavar="N", help="Picks the sample.  [default: 0]")
@click.option("--save", metavar="NAME", help="Store the vocabulary in the collection, under this name.")
@click.option("--output", "path", metavar="FILE", help="Write the vocabulary to this file, as JSON.")
@formats("table", "json", "csv", "txt")
@with_collection
def rank(collection: "Collection", style: str, save: str | None, path: str | None, **options: Any) -> None:
    """Rank the terms that best separate the labels.

    These read a sample of the documents as well as the counts: --metric ts (term strength), --combine
    coverage (passes over redundant terms), -k auto and --half-life auto (chosen by a classifier's results).
    """
    options = given(options)
    if save is not None:
        from streamfs.serving.stored import check_name

        check_name(save)
    uncut = style == "table" and save is None and path is None and not _CUTS & options.keys()
    if uncut and options.get("half_life") != "auto":  # The size of the table must not sway that choice.
        options["k"] = _ROWS
    vocabulary = collection.rank(**options)
    if not vocabulary.terms and vocabulary.note and (save or path):
        raise StreamfsError(f"nothing was saved, because {vocabulary.note}")
    if save is not None:
        collection.vocabularies().save(save, vocabulary)
    if path is not None:
        vocabulary.save(path)
    shortened = style == "table" and len(vocabulary) > _ROWS and (uncut or options.get("k") == "auto")
    show(vocabulary.take(range(_ROWS)) if shortened else vocabulary, style)
    if shortened and not uncut:
        print(f"and {len(vocabulary) - _ROWS:,} more, which --format txt, csv or json lists")


def show(vocabulary: "Vocabulary", style: str) -> None:
    if vocabulary.note:
        output.say(vocabulary.note)
    if style == "json":
        output.print_json(vocabulary.to_dict())
    elif style == "csv" and vocabulary.groups is not None:
        members = [
            (*best, term) for best, group in zip(vocabulary, vocabulary.groups, strict=True) for term in group
        ]
        output.print_csv(("term", "score", "df", "label", "member"), members)
    elif style == "csv":
        output.print_csv(("term", "score", "df", "label"), vocabulary)
    elif style == "txt":
        lines = vocabulary.groups or [(term,) for term in vocabulary.terms]
        print("".join("\t".join(map(output.inert, terms)) + "\n" for terms in lines), end="")
    else:
        method = ", ".join(filter(None, (vocabulary.metric, vocabulary.combine)))
        period = output.describe_period(vocabulary.period and vocabulary.period.to_dict())
        print(f"{method}: {vocabulary.documents:,} documents{period}")
        for line in _choices(vocabulary.details):
            print(line)
        if vocabulary.terms:
            header: tuple[str, ...] = ("", "term", "score", "df", "label" * any(vocabulary.labels))
            rows: list[tuple[object, ...]] = [(place, *term) for place, term in enumerate(vocabulary, 1)]
            if vocabulary.groups is not None:
                header += ("terms", "with")
                rows = [
                    (*row, len(group), ", ".join(group[1:_MEMBERS_SHOWN]))
                    for row, group in zip(rows, vocabulary.groups, strict=True)
                ]
            output.print_table(header, rows)


def _choices(details: Mapping[str, Any]) -> Iterator[str]:
    """What ``auto`` chose, and on what evidence."""
    if "half_life" in details:
        tried = ", ".join(f"{life} {rate:.3f}" for life, rate in details["errors"].items())
        reason = f"errors on the newest: {tried}" if tried else "too few documents or buckets to compare"
        yield f"half-life {details['half_life'] or 'none'} ({reason})"
    if "k" in details:
        score = details["macro_f1"][str(details["k"])]
        yield f"k {details['k']:,} (macro-F1 {score:.3f} on {details['held_out']:,} held-out documents)"
