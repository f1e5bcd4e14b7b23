#!/usr/bin/env python3
"""Check a collection, for cron or Nagios. The exit code is 0 if well, 1 warning, 2 critical, 3 misused."""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

import streamfs

OK, WARNING, CRITICAL, UNKNOWN = range(4)
NAMES = ("OK", "WARNING", "CRITICAL", "UNKNOWN")


def problems(status: dict[str, Any], limits: argparse.Namespace) -> Iterator[tuple[int, str]]:
    queued, workers = status["queue"]["waiting"] + status["queue"]["pending"], len(status["workers"])
    used, limit = status["memory"]["used"], status["memory"]["limit"]
    if workers < limits.min_workers:
        yield CRITICAL, f"workers: {workers}, below {limits.min_workers}"
    elif queued and not workers:
        yield CRITICAL, f"queued: {queued:,}, with no worker"
    if limit and 100 * used / limit > limits.max_memory:
        yield CRITICAL, f"memory: {used / limit:.0%} of maxmemory"
    if queued > limits.max_queued:
        yield WARNING, f"queued: {queued:,}, above {limits.max_queued:,}"
    if status["dead_letters"] > limits.max_dead_letters:
        yield WARNING, f"dead letters: {status['dead_letters']:,}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-c", "--collection", default="default", metavar="NAME")
    parser.add_argument("--url", help="default: $STREAMFS_URL or .streamfs")
    parser.add_argument("--min-workers", type=int, default=0, metavar="N", help="default: 1 if any is queued")
    parser.add_argument("--max-queued", type=int, default=100_000, metavar="N", help="default: 100000")
    parser.add_argument("--max-dead-letters", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--max-memory", type=int, default=85, metavar="PERCENT", help="default: 85")
    parser.add_argument("-q", "--quiet", action="store_true", help="print nothing if all is well")
    try:
        options, extra = parser.parse_known_args()
        if extra:  # Not quoted: it may be a URL with a password.
            parser.error("there is an argument that it does not take")
    except SystemExit as leaving:  # argparse's own code, 2, would mean critical.
        return UNKNOWN if leaving.code else OK
    try:
        with streamfs.Collection(options.collection, options.url) as collection:
            found = list(problems(collection.status(), options))
    except streamfs.StreamfsError as error:
        found = [(UNKNOWN if isinstance(error, streamfs.InvalidOption) else CRITICAL, str(error))]
    level = max((level for level, _ in found), default=OK)
    if found or not options.quiet:
        line = "; ".join(text for _, text in found) or "no problems"
        print(NAMES[level], "".join(char if char.isprintable() else "?" for char in line))
    return level


if __name__ == "__main__":
    sys.exit(main())
