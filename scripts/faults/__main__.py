"""Stream a seeded crawl through each source while things break, and compare the counts after every fault.

The seed fixes the messages and the order of the faults, but not how the processes interleave.
"""

import argparse
import sys
import time
from collections import Counter

from scripts.faults.faults import ANYWHERE, IN_A_CLUSTER
from scripts.faults.run import SOURCES, play


def main():
    parser = argparse.ArgumentParser("python -m scripts.faults", description=__doc__)
    parser.add_argument("--source", choices=SOURCES, action="append", help="default: each in turn")
    parser.add_argument("--messages", type=int, default=200_000, help="at least so many through each source")
    parser.add_argument("--faults", type=int, default=25, help="so many of each kind, for each source")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    def tell(line):
        print(time.strftime("%X"), line, file=sys.stderr)

    alone = ANYWHERE * (options.faults // 2)
    clustered = ANYWHERE * (options.faults - options.faults // 2) + IN_A_CLUSTER * options.faults
    for source in options.source or SOURCES:
        total = Counter()
        for faults in filter(None, (clustered, alone)):
            share = -(-options.messages * len(faults) // len(alone + clustered))
            total += play(source, faults is clustered, faults, share, options.seed, tell)
        print(f"{source}: exact after every fault", flush=True)
        for name, count in sorted(total.items()):
            print(f"  {name.replace('_', ' '):20}{count:>10,}", flush=True)


if __name__ == "__main__":
    main()
