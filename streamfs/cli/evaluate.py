"""``streamfs evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from streamfs.cli import output
from streamfs.cli.file_options import file_options
from streamfs.cli.options import (
    analyser_options,
    formats,
    given,
    min_df_option,
    name_option,
    table_options,
    until_option,
    url_option,
    window_option,
)

if TYPE_CHECKING:
    from streamfs.learn.evaluation import Evaluation
    from streamfs.sources.files import FileOptions

_SETTINGS = ("hierarchy", "stop_words", "stem", "ngrams")
_MEASURES = ("macro-f1", "micro-f1", "accuracy", "precision")
_ERRORS_SHOWN = 20


@click.command()
@click.argument("paths", nargs=-1)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="LIST",
    help="Metrics, METRIC:COMBINER, coverage or clusters.  [default: df,ig,chi2,mi:round-robin,mi:coverage]",
)
@click.option(
    "-k", multiple=True, metavar="LIST", help="Sizes, such as 100,2%,auto,all.  [default: 10 to all]"
)
@click.option(
    "--classifier", metavar="NAME", help="nb, nb-presence or knn.  [default: nb; on a stream, nb-presence]"
)
@click.option("--protocol", metavar="NAME", help="split, or stream to test and then train.  [default: split]")
@click.option(
    "--test", multiple=True, metavar="FILE", help="Hold out the documents of this file. Repeatable."
)
@click.option("--test-share", type=float, metavar="X", help="Or hold out this share.  [default: 0.25]")
@click.option("--hold-out", metavar="WHICH", help="random or newest.  [default: random]")
@click.option(
    "--half-life",
    multiple=True,
    metavar="LIST",
    help="In documents, or none; on a stream, also auto and frozen.",
)
@click.option(
    "--step", type=int, metavar="N", help="On a stream, documents between selections.  [default: 200]"
)
@click.option("--sample", type=int, metavar="N", help="The most documents to use.  [default: 50000]")
@click.option("--seed", type=int, metavar="N", help="Picks the sample and the split.  [default: 0]")
@min_df_option
@table_options
@click.option("--plot", metavar="FILE", help="Also write the plot, as .svg, .png or .pdf.")
@click.option(
    "--measure",
    type=click.Choice(_MEASURES),
    default=_MEASURES[0],
    show_default=True,
    help="What is plotted.",
)
@formats("table", "json", "csv")
@name_option
@url_option
@window_option
@until_option
@analyser_options
@file_options
def evaluate(
    paths: tuple[str, ...],
    name: str,
    url: str | None,
    style: str,
    plot: str | None,
    measure: str,
    file_options: "FileOptions",
    **options: Any,
) -> int:
    """Compare methods and sizes by how well a classifier does with their terms.

    It reads the files in PATHS, with no server, or else a collection.
    """
    from streamfs.learn.evaluate import evaluate as evaluate_files
    from streamfs.learn.plot import check_path
    from streamfs.settings import Settings

    _refuse_misplaced(bool(paths))
    if plot is not None:
        check_path(plot)
        Path(plot).parent.stat()
    options = given(options)
    if paths:
        settings = Settings.create(**{one: options.pop(one) for one in _SETTINGS if one in options})
        found = evaluate_files(paths, file_options=file_options, settings=settings, **options)
    else:
        from streamfs.collection import Collection

        with Collection(name, url) as collection:
            found = collection.evaluate(**options)
    for refusal in found.refused[:_ERRORS_SHOWN]:
        output.say(refusal)
    if found.refused:
        output.say(f"{len(found.refused):,} refused, and left out")
    measure = measure.replace("-", "_")
    _show(found, style, measure)
    if plot is not None:
        found.plot(plot, measure)
    return int(bool(found.refused))


def _refuse_misplaced(files: bool) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        for_files = name in ("test", *_SETTINGS) or name.startswith("file_")
        misplaced = name in ("name", "url", "window", "until") if files else for_files
        if misplaced and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            wanted, other = ("a collection", "files") if files else ("files", "a collection")
            raise click.UsageError(f"{option.opts[-1]} is for evaluating {wanted}, not {other}")


def _show(found: "Evaluation", style: str, measure: str) -> None:
    if style == "json":
        output.print_json(found.to_dict())
        return
    if style == "csv":
        output.print_csv(found.rows[0]._fields, found.rows)
        return
    forgets = any(row.half_life for row in found.rows)
    rows = [
        {
            "method": row.method,
            "k": row.k,
            "size": None if row.size.isdigit() else row.size,
            "half-life": row.forgetting if forgets else None,
            **{
                title: None if score is None else f"{score:.3f}"
                for title, score in (
                    ("training", row.training_accuracy),
                    ("accuracy", row.accuracy),
                    ("micro-F1", row.micro_f1),
                    ("macro-F1", row.macro_f1),
                    ("precision", row.precision),
                )
            },
        }
        for row in found.rows
    ]
    header = [title for title in rows[0] if any(row[title] is not None for row in rows)]
    print(found.title)
    output.print_table(header, [[row[title] for title in header] for row in rows])
    if len({row.k for row in found.rows}) > 1:
        print(f"\n{found.chart(measure).text()}")
