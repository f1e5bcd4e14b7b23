"""The quality of each selection method on public corpora, and the time that the costlier ones take.

Usage: python scripts/benchmarks/methods.py FOLDER [PART ...] [--only CORPUS] [--images FOLDER]

FOLDER holds the corpora that docs/results.md lists. With no PART, all of them run.
Only the part ``speed`` measures time.
"""

import argparse
from pathlib import Path

from quality import drift, filters, sizes, speed
from quality.corpora import TITLES, Corpora

PARTS = {
    "filters": filters.run,
    "half": sizes.half,
    "size": sizes.automatic,
    "clusters": filters.clusters,
    "drift": drift.run,
    "drift-coverage": drift.covered,
    "speed": speed.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(PARTS))
    parser.add_argument("--only", action="append", choices=TITLES, help="leave out the other corpora")
    parser.add_argument("--images", type=Path, help="write the plots to this folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}: choose from {', '.join(PARTS)}")
    corpora = Corpora(arguments.folder, arguments.only, arguments.images)
    for part in arguments.parts or PARTS:
        print(f"\n## {part}\n")
        PARTS[part](corpora)


if __name__ == "__main__":
    main()
