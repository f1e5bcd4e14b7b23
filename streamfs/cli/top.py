"""``streamfs top``."""

import io
import math
import os
import select
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.options import given, min_df_option, span_options, table_options, with_collection

if TYPE_CHECKING:
    from streamfs import Collection
    from streamfs.monitor.screen import Screen
    from streamfs.monitor.watch import Watch

_SPAN = ("window", "half_life", "until")


@click.command()
@click.option(
    "--metric", "metrics", multiple=True, metavar="NAME", help="Repeatable.  [default: df, ig, chi2 and mi]"
)
@click.option("--label", help="Rank for this label alone.")
@table_options
@min_df_option
@span_options
@click.option("--versus", metavar="TIME", help="Show moves since this time.  [default: a minute ago]")
@click.option(
    "--interval",
    type=click.FloatRange(0.1, 3600),
    default=1.0,
    show_default=True,
    metavar="SECONDS",
    help="Between readings.",
)
@click.option("--once", is_flag=True, help="Print one plain frame, as when the output is not a terminal.")
@with_collection
def top(
    collection: "Collection",
    metrics: tuple[str, ...],
    versus: str | None,
    interval: float,
    once: bool,
    **options: Any,
) -> None:
    """Watch throughput, the queue, the labels and the best terms. Press q to leave."""
    from streamfs.monitor.screen import Screen
    from streamfs.monitor.watch import Watch
    from streamfs.select.query import Query
    from streamfs.trending import COMPARED

    if math.isnan(interval):  # It is outside no range.
        raise click.BadParameter("nan is not a number of seconds.", param_hint="'--interval'")
    options = given(options)
    scope = ", ".join(f"{name.replace('_', '-')} {value}" for name, value in options.items())
    span = {name: options.pop(name) for name in _SPAN if name in options}
    watch = Watch(collection, {name: Query(name, **options) for name in metrics or COMPARED}, span, versus)
    screen = Screen(collection.name, collection.server.name, scope, versus, output.inert)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The locale may have no bars, arrows or Chinese.
    if once or not sys.stdout.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
        _print_frame(watch, screen, interval)
    else:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the terminal is put back.
        with suppress(KeyboardInterrupt):
            _run(watch, screen, interval)


def _print_frame(watch: "Watch", screen: "Screen", interval: float) -> None:
    """A rate takes two readings."""
    for pause in (0, interval):
        time.sleep(pause)
        if problem := watch.read().problem:
            raise problem
    columns, rows = shutil.get_terminal_size()
    print("\n".join(line.plain.rstrip() for line in screen.lines(watch.reading, columns, rows)))


def _run(watch: "Watch", screen: "Screen", interval: float) -> None:
    """Readings are taken on another thread, so that keys and resizing work while a server hangs."""
    from rich.console import Console, Group
    from rich.live import Live

    failures: list[Exception] = []
    leaving = threading.Event()

    def keep_reading() -> None:
        try:
            watch.read()
            while not leaving.wait(interval):
                watch.read()
        except Exception as error:
            failures.append(error)

    threading.Thread(target=keep_reading, daemon=True).start()
    console, drawn = Console(), None
    try:
        with _keyboard() as key, Live(console=console, screen=True, auto_refresh=False) as live:
            while not failures and b"q" not in key(0.1).lower():
                reading, size = watch.reading, console.size
                late = max(int(time.monotonic() - reading.taken - interval), 0)
                if drawn != (reading, size, late):
                    drawn = reading, size, late
                    live.update(Group(*screen.lines(reading, *size, late, "q quits")), refresh=True)
    finally:
        leaving.set()
    if failures:
        raise failures[0]


@contextmanager
def _keyboard() -> Iterator[Callable[[float], bytes]]:
    """A function that waits some seconds for keys, which are not echoed."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield _no_keys
        return
    import termios
    import tty

    keys = sys.stdin.fileno()
    before = termios.tcgetattr(keys)
    tty.setcbreak(keys)
    try:
        # A terminal that has closed is readable and empty.
        yield (
            lambda seconds: (os.read(keys, 64) or b"q") if select.select([keys], [], [], seconds)[0] else b""
        )
    finally:
        with suppress(termios.error):
            termios.tcsetattr(keys, termios.TCSAFLUSH, before)


def _no_keys(seconds: float) -> bytes:
    time.sleep(seconds)
    return b""
