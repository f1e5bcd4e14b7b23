"""Test-then-train on streams that drift: ``auto`` beside fixed half-lives and a frozen vocabulary."""

from collections.abc import Sequence

from harness import print_table

from quality.corpora import Corpora, evaluate, verdict

FIXED = ("none", 10_000, 4000, 2000, 1000, 500, 300, 100, 50)
STREAMS = ("reuters21578", "enron_spam", "spamassassin")
MUST_BEAT_FROZEN = ("enron_spam", "spamassassin")


def run(corpora: Corpora) -> None:
    _compare(corpora, (*STREAMS, "webkb"), "mi:round-robin", FIXED)


def covered(corpora: Corpora) -> None:
    """Coverage reads the documents again at every step, so it gets only half-lives that ``auto`` tries."""
    _compare(corpora, STREAMS, "mi:coverage", ("none", 2700, 900, 300, 100))


def _compare(corpora: Corpora, streams: Sequence[str], method: str, others: Sequence[object]) -> None:
    errors, ratios = [], []
    for name, title in corpora.among(streams):
        options = {"methods": method, "k": 200, "step": 200, "half_life": ("frozen", *others, "auto")}
        found = evaluate([corpora.stream(name)], protocol="stream", **options)
        frozen, *fixed, auto = rates = [1 - row.accuracy for row in found.rows]
        errors.append([title, *(f"{rate:.4f}" for rate in rates)])
        over_best, over_frozen = auto / min(fixed) - 1, auto / frozen - 1
        target = verdict(over_frozen <= -0.4) if name in MUST_BEAT_FROZEN else "none set"
        ratios.append([title, f"{over_best:+.1%}", verdict(over_best <= 0.05), f"{over_frozen:+.1%}", target])
    print_table(["Stream", "Frozen", *others, "`auto`"], errors)
    print()
    print_table(
        ["Stream", "`auto` against the best fixed", "At most +5%", "Against frozen", "At most -40%"], ratios
    )
