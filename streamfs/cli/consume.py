"""``streamfs consume``."""

import signal
import threading
from typing import TYPE_CHECKING

import click

from streamfs.cli import output
from streamfs.cli.options import formats, with_collection

if TYPE_CHECKING:
    from streamfs import Collection


@click.command()
@click.option("--until-idle", is_flag=True, help="Return when nothing is waiting or pending.")
@formats("table", "json")
@with_collection
def consume(collection: "Collection", until_idle: bool, style: str) -> None:
    """Count documents from a queue as they arrive, until SIGTERM or Ctrl-C."""
    stop = stop_on_signals()
    with output.progress("consuming") as advance:
        report = collection.consume(
            until_idle=until_idle, stop=stop, progress=lambda done: advance(done.total)
        )
    if style == "json":
        output.print_json(report.to_dict())
    else:
        print(report)


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM or Ctrl-C sets. The same signal a second time ends the process at once."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stop.set).start()  # The interrupted code may hold the event's lock.

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)
    return stop
