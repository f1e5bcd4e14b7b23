"""The time and peak memory of refusing input that is past each limit, under a memory cap, on Linux.

    python scripts/benchmarks/limits.py [WORD ...]

Each case is a new process, so the first row gives the cost of a good file of one line. Words choose cases.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import print_table, server
from oversized import CAP, CASES, MIB, Case, line, run


def rows(url: str, words: list[str]) -> Iterator[tuple[str, ...]]:
    chosen = {name: case for name, case in CASES.items() if any(word in name for word in words or [""])}
    for number, (name, case) in enumerate({"one good line": Case("a.jsonl", line, ""), **chosen}.items()):
        with tempfile.TemporaryDirectory(prefix="streamfs-") as folder:
            outcome = run(case, Path(folder), "--url", url, "-c", f"case{number}")
            size = (Path(folder) / case.file).stat().st_size
        refused = outcome.status == 1 and case.cause in outcome.errors and "Traceback" not in outcome.errors
        result = "refused" if refused else "FAILED" if outcome.status else "counted"
        yield (
            name,
            f"{size / 1024:,.0f} KiB",
            result,
            f"{outcome.seconds:.1f} s",
            f"{outcome.peak / MIB:,.0f} MiB",
        )


if __name__ == "__main__":
    print(f"Each process may allocate {CAP // MIB:,} MiB.")
    with server() as url:
        print_table(("Input", "File", "Result", "Time", "Peak memory"), list(rows(url, sys.argv[1:])))
