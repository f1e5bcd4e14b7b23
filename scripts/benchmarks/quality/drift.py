"""Test-then-train on streams that drift: ``auto`` beside fixed half-lives and a frozen vocabulary."""

from harness import print_table

from quality.corpora import Corpora, evaluate, verdict

FIXED = ("none", 10_000, 4000, 2000, 1000, 500, 300, 100, 50)
STREAMS = ("reuters21578", "enron_spam", "spamassassin", "webkb")
MUST_BEAT_FROZEN = ("enron_spam", "spamassassin")


def run(corpora: Corpora) -> None:
    errors, ratios = [], []
    for name, title in corpora.among(STREAMS):
        lives = ("frozen", *FIXED, "auto")
        found = evaluate([corpora.stream(name)], protocol="stream", k=200, step=200, half_life=lives)
        frozen, *fixed, auto = rates = [1 - row.accuracy for row in found.rows]
        errors.append([title, *(f"{rate:.4f}" for rate in rates)])
        over_best, over_frozen = auto / min(fixed) - 1, auto / frozen - 1
        target = verdict(over_frozen <= -0.4) if name in MUST_BEAT_FROZEN else "none set"
        ratios.append([title, f"{over_best:+.1%}", verdict(over_best <= 0.05), f"{over_frozen:+.1%}", target])
    print_table(["Stream", "Frozen", *FIXED, "`auto`"], errors)
    print()
    print_table(
        ["Stream", "`auto` against the best fixed", "At most +5%", "Against frozen", "At most -40%"], ratios
    )
