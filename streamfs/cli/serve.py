"""``streamfs serve``."""

import os
from typing import TYPE_CHECKING

import click

from streamfs.cli import output
from streamfs.cli.consume import stop_on_signals
from streamfs.cli.options import with_collection

if TYPE_CHECKING:
    from streamfs import Collection


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a token.")
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=8000, show_default=True, help="0 picks a free one."
)
@click.option("--consume", is_flag=True, help="Also count the messages on the collection's own stream.")
@with_collection
def serve(collection: "Collection", host: str, port: int, consume: bool) -> None:
    """Serve the HTTP API and the dashboard for every collection, until SIGTERM or Ctrl-C.

    With STREAMFS_TOKEN or STREAMFS_READ_TOKEN set, requests must carry a token; the second cannot write.
    """
    from streamfs.web.access import Access
    from streamfs.web.service import serving

    stop = stop_on_signals()
    access = Access(os.environ.get("STREAMFS_TOKEN"), os.environ.get("STREAMFS_READ_TOKEN"))
    with serving(collection, access, host, port, stop) as url:
        if consume:
            collection.create()
        output.say(f"serving {collection.server.name} at {url}")
        if consume:
            collection.consume(stop=stop)
        stop.wait()
