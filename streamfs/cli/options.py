"""Options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def stack(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user set, so that the library's defaults are the only ones."""
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value != ()
    }


def formats(*choices: str) -> Decorator:
    return click.option(
        "--format", "style", type=click.Choice(choices), default=choices[0], show_default=True
    )


url_option: Decorator = click.option(
    "--url",
    metavar="URL",
    help="redis://, rediss://, unix://, or a folder for the embedded server.  "
    "[default: $STREAMFS_URL or .streamfs]",
)
name_option: Decorator = click.option(
    "-c", "--collection", "name", default="default", show_default=True, metavar="NAME", help="The collection."
)


def with_collection(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add ``-c`` and ``--url``, and pass the open collection as the first argument."""

    @functools.wraps(command)
    def opened(name: str, url: str | None, **options: Any) -> Any:
        from streamfs.collection import Collection

        with Collection(name, url) as collection:
            return command(collection, **options)

    return stack(name_option, url_option)(opened)


class Count(click.ParamType[Any]):
    """A whole number, a share with a decimal point, or a word that the library checks."""

    name = "N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return float(value) if "." in str(value) else int(value)
        except ValueError:
            return value


def _duration(context: click.Context, _: click.Parameter, value: str | None) -> str | None:
    if value == "auto" and context.command.name not in ("rank", "vocabularies"):
        raise click.UsageError(
            "--half-life auto reads documents, so it is for rank alone: give the duration that rank finds"
        )
    return value


window_option: Decorator = click.option(
    "--window", metavar="DURATION", help="Only the newest documents, such as 7d."
)
until_option: Decorator = click.option(
    "--until", metavar="TIME", help="End with the bucket of this time.  [default: the newest]"
)
span_options = stack(
    window_option,
    click.option(
        "--half-life",
        metavar="DURATION",
        callback=_duration,
        help="Halve a document's weight with each such age.",
    ),
    until_option,
)
table_options = stack(
    click.option("--model", metavar="NAME", help="binary counts documents, multinomial occurrences."),
    click.option("--under", metavar="NODE", help="In a taxonomy: this node's children, among its documents."),
)
min_df_option: Decorator = click.option(
    "--min-df", type=int, metavar="N", help="The fewest documents a term is in.  [default: 3]"
)
query_options = stack(
    click.option(
        "--metric",
        metavar="NAME",
        help="df, ig, chi2, mi, pmi, bns, odds, gain-ratio or jlh.  [default: mi with round-robin]",
    ),
    click.option("-k", type=Count(), help="How many terms, or all.  [default: 100, or 20 in a table]"),
    click.option("--label", help="Rank for this label alone."),
    click.option("--combine", metavar="NAME", help="max, avg or round-robin.  [default with --metric: max]"),
    click.option(
        "--negative", is_flag=True, help="With --label, also terms that are rarer in it than outside."
    ),
    table_options,
    min_df_option,
    click.option("--max-df", type=Count(), help="The most: a number, or a share such as 0.5."),
    click.option("--percentile", type=float, metavar="P", help="Keep this percentage of the terms."),
    click.option("--min-score", type=float, metavar="X", help="Keep terms that score at least this."),
    click.option("--fpr", type=float, metavar="ALPHA", help="Keep terms whose chi2 is significant."),
    click.option("--fdr", type=float, metavar="ALPHA", help="The same, at this false discovery rate."),
    click.option("--fwe", type=float, metavar="ALPHA", help="The same, at this family-wise error rate."),
    click.option("--keep", multiple=True, metavar="TERM", help="Always select this term. Repeatable."),
    click.option("--drop", multiple=True, metavar="TERM", help="Never select this term. Repeatable."),
)
analyser_options = stack(
    click.option("--hierarchy", metavar="SEP", help="Read labels as paths with this separator, such as /."),
    click.option("--stop-words", metavar="none|LANGS|FILE", help="Words to leave out.  [default: en,zh]"),
    click.option("--stem", metavar="LANG", help="Reduce words to their stems, such as en."),
    click.option("--ngrams", type=int, metavar="N", help="Also count runs of up to N words.  [default: 1]"),
)
settings_options = stack(
    click.option("--shards", type=int, metavar="N", help="Parts that a cluster can spread.  [default: 1]"),
    click.option("--bucket", metavar="DURATION", help="The grain of windows and decay.  [default: 1d]"),
    click.option(
        "--retention", metavar="DURATION", help="Delete documents older than this.  [default: never]"
    ),
    analyser_options,
)
