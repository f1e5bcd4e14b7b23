"""``streamfs consume``."""

import signal
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from streamfs.cli import output
from streamfs.cli.options import formats, given, stack, with_collection

if TYPE_CHECKING:
    from streamfs import Collection
    from streamfs.report import Report

_FIELDS = {
    "text": "Field with the text: a name, or a path such as page.body. Repeat it to join several.",
    "html": "Field with an HTML page.",
    "tokens": "Field with the producer's own tokens.",
    "label": "Field with the label or labels.",
    "id": "Field with the id, or none.",
    "time": "Field with the time, or none.",
    "delete": "Field that is true for a delete, or none.",
}
_field_options = stack(
    *(
        click.option(f"--{part}-field", part, metavar="FIELD", multiple=part == "text", help=text)
        for part, text in _FIELDS.items()
    )
)


@click.command()
@click.option(
    "--source",
    metavar="URL",
    envvar="STREAMFS_SOURCE",
    help="kafka://HOST/TOPIC, amqp://HOST?queue=NAME or redis://HOST?stream=KEY; for TLS, kafkas, amqps or "
    "rediss.  [default: $STREAMFS_SOURCE, or the collection's own stream]",
)
@click.option("--until-idle", is_flag=True, help="Return when nothing is waiting or pending.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, metavar="N", help="Processes to run.")
@_field_options
@click.option("--metrics-port", type=click.IntRange(1, 65_535), metavar="PORT", help="Serve Prometheus here.")
@click.option("--metrics-host", default="127.0.0.1", show_default=True, metavar="HOST", help="Its address.")
@click.option("--supervised", is_flag=True, hidden=True)
@formats("table", "json")
@with_collection
def consume(
    collection: "Collection",
    source: str | None,
    until_idle: bool,
    workers: int,
    metrics_port: int | None,
    metrics_host: str,
    supervised: bool,
    style: str,
    **fields: Any,
) -> int:
    """Count documents from a queue as they arrive, until SIGTERM or Ctrl-C."""
    from streamfs.cli.workers import obey, supervise
    from streamfs.sources import open_source

    stop, fields = stop_on_signals(), given(fields)
    if fields and not source:
        raise click.UsageError(f"--{min(fields)}-field needs --source")

    def work(progress: "Callable[[Report], object]") -> "Report":
        return collection.consume(source, until_idle=until_idle, stop=stop, progress=progress, **fields)

    if supervised:
        return obey(work, stop)
    record = None
    if metrics_port:
        from streamfs.monitor.prometheus import serve_worker_metrics

        record = serve_worker_metrics(collection.name, metrics_host, metrics_port)
    with output.progress("consuming") as advance:

        def progress(done: "Report") -> None:
            advance(done.total)
            if record:
                record(done)

        if workers == 1:
            report = work(progress)
        else:
            if source:  # A mistake is reported once, and before anything is started.
                open_source(source, collection.name, **fields).close()
            collection.create()
            arguments = [f"--collection={collection.name}", *(["--until-idle"] if until_idle else [])]
            for part, paths in fields.items():
                arguments += [f"--{part}-field={path}" for path in (paths if part == "text" else [paths])]
            urls = {"STREAMFS_URL": collection.server.url, "STREAMFS_SOURCE": source or ""}
            report = supervise(workers, arguments, urls, stop, progress)
    if style == "json":
        output.print_json(report.to_dict())
    else:
        print(report)
    return 0


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM or Ctrl-C sets. The same signal a second time ends the process at once."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stop.set).start()  # The interrupted code may hold the event's lock.

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)
    return stop
