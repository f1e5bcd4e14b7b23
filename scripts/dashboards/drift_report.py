#!/usr/bin/env python3
"""Write a static HTML page of how a collection's vocabulary drifted, window by window."""

import argparse
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from html import escape
from pathlib import Path
from typing import Any

import streamfs

SHOWN = 12
KINDS = ("entering", "leaving", "rising", "falling")
HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1, h2, h3, p, ul { margin: .2rem 0; padding: 0; list-style: none }
h2 { font-size: 1.15rem } h3 { font-size: 1rem } small, p { opacity: .7 } small { white-space: nowrap }
section { border-top: 1px solid #8886; margin-top: 1.5rem; padding-top: 1rem }
div { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: .5rem 1rem }
.entering, .rising { color: #1f8a4c } .leaving, .falling { color: #d1493b }
</style>"""


def comparisons(collection: streamfs.Collection, periods: int, **query: Any) -> Iterator[dict[str, Any]]:
    """Each window against the one before it, newest first."""
    until = None
    for _ in range(periods):
        found = collection.trending(until=until, **query)
        if not found["previous"]["documents"]:
            return
        yield found
        # A period's end is the first instant after it.
        until = datetime.fromisoformat(found["previous"]["period"]["end"]) - timedelta(microseconds=1)


def describe(side: dict[str, Any]) -> str:
    return "{start} to {end}".format(**side["period"]).replace("T00:00:00Z", "")


def column(kind: str, rows: list[dict[str, Any]]) -> str:
    items = []
    for row in rows[:SHOWN]:
        places = " → ".join(f"#{place}" for place in (row["previous_rank"], row["rank"]) if place)
        label = escape(row["label"] or "")
        items.append(f'<li title="{label}"><bdi>{escape(row["term"])}</bdi> <small>{places}</small></li>')
    heading = f'<h3 class="{kind}">{kind.capitalize()} <small>{len(rows)}</small></h3>'
    return f"<article>{heading}<ul>{''.join(items)}</ul></article>"


def section(found: dict[str, Any]) -> str:
    now, before, kept = found["current"], found["previous"], found["overlap"]
    return f"""<section><h2>{describe(now)}</h2>
<p><meter value="{kept}"></meter> {kept:.0%} of the terms kept. {now["documents"]:,} documents,
against {before["documents"]:,} from {describe(before)}.</p>
<div>{"".join(column(kind, found[kind]) for kind in KINDS)}</div></section>"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the HTML file to write")
    parser.add_argument("-c", "--collection", default="default", metavar="NAME")
    parser.add_argument("--url", help="default: $STREAMFS_URL or .streamfs")
    parser.add_argument("--window", metavar="DURATION", help="such as 7d; default: one bucket")
    parser.add_argument("--periods", type=int, default=8, metavar="N", help="default: 8")
    parser.add_argument("--metric", help="default: mi with round-robin")
    parser.add_argument("--label", help="rank for this label alone")
    parser.add_argument("-k", type=int, default=100, help="terms in each vocabulary; default: 100")
    options = parser.parse_args()
    if options.periods < 1:
        parser.error("--periods must be at least 1")
    query = {name: getattr(options, name) for name in ("window", "metric", "label", "k")}
    title = escape(f"Vocabulary drift: {options.collection}")
    scope = f"The best {options.k} terms by {options.metric or 'mi'} for {options.label or 'all labels'}."
    try:
        with streamfs.Collection(options.collection, options.url) as collection:
            body = "\n".join(map(section, comparisons(collection, options.periods, **query)))
        body = body or "<section>There are not yet two windows to compare.</section>"
        page = f"{HEAD}\n<title>{title}</title><h1>{title}</h1><p>{escape(scope)}</p>\n{body}\n"
        options.output.write_text(page, encoding="utf-8")
    except (streamfs.StreamfsError, OSError) as error:
        sys.exit("".join(char if char.isprintable() else "?" for char in str(error)))


if __name__ == "__main__":
    main()
