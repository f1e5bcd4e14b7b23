"""``streamfs demo``."""

import itertools
import signal
import sys
import time
from typing import TYPE_CHECKING

import click

from streamfs.cli import output

if TYPE_CHECKING:
    from streamfs import Collection

_COLUMNS = ("df", "ig", "chi2", "mi")
_TOP = 8


@click.command()
@click.option("--pause", default=None, type=click.FloatRange(0, 60), help="Seconds between days.")
def demo(pause: float | None) -> None:
    """Watch rankings follow a drifting stream. It leaves nothing behind."""
    from streamfs import demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up either way
    pause = 1.2 * sys.stdout.isatty() if pause is None else pause
    print("These news items are generated from word lists, in English and Chinese. Their stories change.")
    print("Starting a temporary server and a consumer (the first run also compiles, for a few seconds).")
    with demo.running() as collection:
        for day in range(demo.DAYS):
            collection.publish(demo.documents(day))
            while any(collection.status()["queue"].values()):
                time.sleep(0.01)
            _show(collection, day)
            time.sleep(pause)
    print("\nThe server is stopped and its folder removed. Next: streamfs ingest FILE, then streamfs rank")


def _show(collection: "Collection", day: int) -> None:
    rankings = [collection.rank(metric, _TOP) for metric in _COLUMNS]
    recent = collection.rank("chi2", _TOP, window="1d")
    print(f"\nDay {day + 1}: {rankings[0].documents:,} documents have come through the stream")
    rows = itertools.zip_longest(*(ranking.terms for ranking in (*rankings, recent)))
    output.print_table((*_COLUMNS, "chi2, this day only"), list(rows))
    sys.stdout.flush()
