"""A short run of the fault script: every kind of fault, through every source."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.servers import program

KINDS = ("worker killed", "worker paused", "compaction killed", "server killed", "reply lost")
KINDS += ("memory filled", "failover", "slot migrated")


def play(source):
    faults = "2" if source == "own-stream" else "1"  # The second of each is played on a single server.
    options = "--source", source, "--faults", faults, "--messages", "4000"
    line = [sys.executable, "-m", "scripts.faults", *options]
    return subprocess.run(line, cwd=Path(__file__).parents[1], capture_output=True, text=True)


def test_the_counts_are_exact_after_every_fault():
    program("rabbitmq-server")
    with ThreadPoolExecutor(4) as threads:  # A run mostly waits.
        for done in threads.map(play, ("own-stream", "foreign-stream", "kafka", "rabbitmq")):
            assert done.returncode == 0, done.stderr[-6000:]
            assert all(kind in done.stdout for kind in KINDS), done.stdout
