"""Memory of the server, a worker and a reader under an endless stream of new terms, by the real clock.

Usage: python scripts/benchmarks/retention.py [PERIODS]
"""

import itertools
import multiprocessing
import sys
import time

from harness import print_table, resident, server

import streamfs

RETENTION, RATE, TERMS = 5, 2000, 20


def work(url: str) -> None:
    streamfs.Collection(url=url).consume()


def read(url: str) -> None:
    collection = streamfs.Collection(url=url)
    while True:
        collection.rank(min_df=1)
        time.sleep(0.2)


def main(periods: str = "10") -> None:
    numbers, rows = itertools.count(), []
    with server() as url, streamfs.Collection(url=url, bucket="1s", retention=RETENTION) as collection:
        collection.add("load the compiled loops", "0")
        spawn = multiprocessing.get_context("spawn")
        processes = [spawn.Process(target=target, args=(url,)) for target in (work, read)]
        for process in processes:
            process.start()
        time.sleep(3)
        due = time.monotonic()
        for period in range(1, int(periods) + 1):
            samples = []
            for _ in range(RETENTION * 10):
                collection.publish(
                    {"text": " ".join(f"t{n}x{t}" for t in range(TERMS)), "label": n % 10}
                    for n in itertools.islice(numbers, RATE // 10)
                )
                used = collection.status()["memory"]["used"]
                samples.append([used, *(resident(process=process.pid) for process in processes)])
                time.sleep(max(0, (due := due + 0.1) - time.monotonic()))
            peaks = (f"{max(column) / 1e6:.0f} MB" for column in zip(*samples, strict=True))
            rows.append((period, f"{period * RETENTION * RATE * TERMS:,}", *peaks))
        for process in processes:
            process.kill()
            process.join()
    print_table(("Period", "Terms so far", "Server's peak", "Worker's peak", "Reader's peak"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
