"""``streamfs demo``."""

import itertools
import signal
import sys
import time
from typing import TYPE_CHECKING

import click

from streamfs.cli import output
from streamfs.cli.consume import stop_on_signals

if TYPE_CHECKING:
    from streamfs import Collection

_COLUMNS = ("df", "ig", "chi2", "mi")
_TOP = 8


@click.command()
@click.option("--pause", default=None, type=click.FloatRange(0, 60), help="Seconds between days.")
@click.option("--web", is_flag=True, help="Open the dashboard on a live stream, until Ctrl-C.")
@click.option("--port", type=click.IntRange(0, 65_535), help="The dashboard's port.  [default: a free one]")
def demo(pause: float | None, web: bool, port: int | None) -> None:
    """Watch rankings follow a drifting stream. It leaves nothing behind."""
    from streamfs import demo

    if (pause if web else port) is not None:
        raise click.UsageError("--pause does not go with --web" if web else "--port needs --web")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up either way
    print("These news items are generated from word lists, in English and Chinese. Their stories change.")
    print("Starting a temporary server and a consumer (the first run also compiles, for a few seconds).")
    with demo.running(**(demo.LIVE if web else {})) as collection:
        if web:
            _serve(collection, port or 0)
        else:
            _replay(collection, 1.2 * sys.stdout.isatty() if pause is None else pause)
    print("\nThe server is stopped and its folder removed. Next: streamfs ingest FILE, then streamfs rank")


def _replay(collection: "Collection", pause: float) -> None:
    from streamfs import demo

    for day in range(demo.DAYS):
        collection.publish(demo.documents(day))
        while any(collection.status()["queue"].values()):
            time.sleep(0.01)
        _show(collection, day)
        time.sleep(pause)


def _serve(collection: "Collection", port: int) -> None:
    from streamfs import demo
    from streamfs.web.access import Access
    from streamfs.web.service import serving

    stop = stop_on_signals()
    with serving(collection, Access(), "127.0.0.1", port, stop) as url:
        page = f"{url}/?half_life=30s"
        print("Two of the messages are bad on purpose, to show as dead letters.")
        print(f"The dashboard is at {page} until you press Ctrl-C.", flush=True)
        if sys.stdout.isatty():
            click.launch(page)
        demo.flow(collection, stop)


def _show(collection: "Collection", day: int) -> None:
    rankings = [collection.rank(metric, _TOP) for metric in _COLUMNS]
    recent = collection.rank("chi2", _TOP, window="1d")
    print(f"\nDay {day + 1}: {rankings[0].documents:,} documents have come through the stream")
    rows = itertools.zip_longest(*(ranking.terms for ranking in (*rankings, recent)))
    output.print_table((*_COLUMNS, "chi2, this day only"), list(rows))
    sys.stdout.flush()
