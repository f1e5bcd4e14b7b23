"""``streamfs classify``."""

import codecs
import io
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from streamfs import limits
from streamfs.cli import output
from streamfs.cli.options import formats, given, query_options, span_options, with_collection
from streamfs.errors import InvalidDocument

if TYPE_CHECKING:
    from streamfs import Collection
    from streamfs.serving.classifier import NaiveBayes

_SHOWN = 60
_Answer = tuple[str, dict[str, float]]


@click.command()
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@click.option("--stored", metavar="NAME", help="Use a stored vocabulary in place of a ranking.")
@click.option("--alpha", type=float, metavar="X", help="Added to every count.  [default: 0.1]")
@click.option("--weighting", metavar="NAME", help="counts, or binary for presence.  [default: counts]")
@click.option(
    "--top", type=click.IntRange(1), default=1, metavar="N", help="Labels to show a text.  [default: 1]"
)
@query_options
@span_options
@formats("table", "json", "csv", "txt")
@with_collection
def classify(collection: "Collection", texts: tuple[str, ...], top: int, style: str, **options: Any) -> None:
    """Label texts, or each line of standard input, by Naive Bayes on the counters.

    json prints an object a line, and txt the labels alone. Lines are answered as they arrive.
    """
    if not texts and sys.stdin.isatty():
        raise click.UsageError("give texts as arguments, or on standard input, one a line")
    model = collection.classifier(**given(options))
    if not len(model.vocabulary):
        raise click.ClickException(model.vocabulary.note or "the vocabulary has no terms to classify by")
    answers = _answers(model, _lines() if texts in ((), ("-",)) else [list(texts)], top)
    if style == "csv":
        rows = ((line, *pair) for line, (_, best) in enumerate(answers, 1) for pair in best.items())
        output.print_csv(("line", "label", "probability"), rows)
    elif style == "table":
        _print_table(model.labels, answers)
    else:
        for _, best in answers:
            label, probability = next(iter(best.items()))
            if style == "json":
                output.print_json({"label": label, "probability": probability, "labels": best})
            else:
                print("\t".join(map(output.inert, best)))


def _answers(model: "NaiveBayes", batches: Iterable[list[str]], top: int) -> Iterator[_Answer]:
    for batch in batches:
        yield from zip(batch, model.best_many(batch, top), strict=True)
        sys.stdout.flush()


def _print_table(labels: Iterable[str], answers: Iterator[_Answer]) -> None:
    """The widths come from the model, since a row is printed before the next is known."""
    width = max(output.width(output.inert(label)) for label in (*labels, "label"))
    print(f"{'label':{width}}  probability  text")
    for text, best in answers:
        shown = output.inert(text[:_SHOWN]) + "..." * (len(text) > _SHOWN)
        for label, probability in best.items():
            padding = " " * (width - output.width(output.inert(label)))
            print(f"{output.inert(label)}{padding}  {probability:11.3f}  {shown}".rstrip())
            shown = ""


def _lines() -> Iterator[list[str]]:
    """The lines of standard input, in batches of those that have arrived."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
    rest, source = "", sys.stdin.buffer
    while True:
        data = source.read1(1 << 20)  # type: ignore[union-attr]
        try:
            *lines, rest = (rest + decoder.decode(data, final=not data)).split("\n")
        except UnicodeDecodeError as error:
            raise InvalidDocument(f"standard input is not UTF-8: {error}") from error
        if len(rest) > limits.MESSAGE_BYTES:
            raise InvalidDocument(f"a line is longer than the limit of {limits.MESSAGE_BYTES >> 20} MiB")
        if lines:
            yield lines
        if not data:
            yield from [[rest]] if rest else []
            return
