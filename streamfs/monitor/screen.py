"""The terminal dashboard's layout: from a reading to lines that fit a screen."""

import heapq
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from streamfs.monitor.watch import Place, Reading, Terms

_GAP = 3
_SPARKS = "▁▂▃▄▅▆▇█"
_WIDEST = 180
_SILENT = 5.0
_PLAIN = 28  # The widest that a term, its move and its score need.
_SCORE, _SCORED = 8, 22  # The width of a score, and of the narrowest column that has one.


@dataclass(frozen=True)
class Screen:
    """``inert`` makes outside text safe for a terminal. None of it is read as markup."""

    name: str
    server: str
    scope: str
    """The options that narrow the rankings, in words."""
    versus: str | None
    inert: Callable[[str], str]

    def lines(self, reading: Reading, width: int, height: int, late: float = 0, keys: str = "") -> list[Text]:
        """At most ``height`` lines. ``late`` is how many seconds overdue the next reading is."""
        width, gap = min(width, _WIDEST), [Text()] if height >= 20 else []
        head = [self._title(width), *self._summary(reading, late, width)]
        body: list[Text] = []
        if reading.status:
            body += [*gap, *_gauges(reading, width)]
        if (terms := reading.terms) and terms.labels and height >= 16:
            body += [*gap, *self._labels(terms, width, min(height // 8, 6))]
        foot = self._foot(terms, keys, width)
        if terms and terms.documents:
            room = height - len(head) - len(body) - len(gap) - len(foot)
            body += [*gap, *self._rankings(terms, width, room)]
        elif terms:
            advice = "No documents yet. Add some with streamfs ingest, or with publish and consume."
            if reading.status and reading.status["writes"]:
                advice = "No documents in this period." if terms.period else "No documents are counted."
            body += [*gap, *_wrapped(Text(advice), width)]
        if reading.problem:
            body = [Text(line.plain, "dim") for line in body]
        body = [*head, *body][: max(height - len(foot), 1)]
        filler = [Text()] * (height - len(body) - len(foot) if keys else 0)
        return [_fit(line, width) for line in [*body, *filler, *foot][:height]]

    def _text(self, outside: str, style: str = "") -> Text:
        return Text(self.inert(outside), style)

    def _title(self, width: int) -> Text:
        left = Text.assemble(("streamfs ", "bold cyan"), self._text(self.name, "bold"))
        return _spread(left, self._text(self.server, "dim"), width)

    def _summary(self, reading: Reading, late: float, width: int) -> list[Text]:
        if reading.problem:
            message = f"Trying again: {reading.problem}"
            return _wrapped(self._text(message, "bold red" if reading.status else "yellow"), width)[:3]
        if (terms := reading.terms) is None:
            return [Text("Loading the counts…" if reading.status else "Connecting…", "yellow")]
        if late > _SILENT:
            return [Text(f"Waiting for the server: these figures are {late:.0f} s late", "bold yellow")]
        sizes = {"document": terms.documents, "term": terms.terms, "label": len(terms.labels)}
        parts = [f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in sizes.items()]
        summary = self._text(", ".join(filter(None, [*parts, self.scope])))
        if terms.period:
            period = ", {start} to {end}".format(**terms.period).replace("T00:00:00Z", "")
            summary.append(period if summary.cell_len + len(period) <= width else "", "dim")
        return _wrapped(summary, width)[:2]

    def _labels(self, terms: Terms, width: int, rows: int) -> list[Text]:
        """The largest labels, with their shares of the documents."""
        across = max(1, (width + _GAP) // 38)
        size = (width + _GAP) // across - _GAP
        shown = heapq.nsmallest(across * rows, terms.labels.items(), key=lambda pair: (-pair[1], pair[0]))
        names = [self._text(name) for name, _ in shown]
        name_size = min(max(name.cell_len for name in names), max(size - 14, size // 2))
        cells = []
        for name, (_, count) in zip(names, shown, strict=True):
            bar = Text("━" * max(1, round((size - name_size - 8) * count / shown[0][1])), "cyan")
            share = f" {count / terms.documents:6.1%} "
            cells.append(_fit(Text.assemble(_fit(name, name_size), share, bar), size))
        rows = -(-len(cells) // across)
        heading = Text("labels", "bold")
        if len(shown) < len(terms.labels):
            heading.append(f"  the largest {len(shown)} of {len(terms.labels):,}", "not bold dim")
            smallest = f"; the smallest has {min(terms.labels.values()) / terms.documents:.1%}"
            heading.append(smallest if heading.cell_len + len(smallest) <= width else "", "not bold dim")
        return [heading, *_beside([cells[at : at + rows] for at in range(0, len(cells), rows)], _GAP)]

    def _rankings(self, terms: Terms, width: int, room: int) -> list[Text]:
        """A column for each metric. Those that do not fit side by side go underneath."""
        if terms.note:
            return _wrapped(self._text(f"No terms: {terms.note}", "yellow"), width)
        metrics = list(terms.places)
        bands = -(-len(metrics) // max(1, width // 18))
        across = -(-len(metrics) // bands)
        if room // bands < 4:
            bands = 1
        rows = max((room + 1) // bands - 2, 0)
        digits = len(str(rows))
        width -= digits + 1
        gap = _GAP if width < 36 * across else 2 * _GAP  # A score must not seem to belong to the next term.
        lines: list[Text] = []
        for band in range(bands):
            shown = {name: terms.places[name][:rows] for name in metrics[band * across : (band + 1) * across]}
            sizes = self._sizes(list(shown.values()), width - (across - 1) * gap, across)
            columns = [self._column(name, places, *sizes) for name, places in shown.items()]
            lines += [Text()] if band else []
            for number, line in enumerate(_beside(columns, gap)):
                lines.append(Text.assemble((f"{number or '':>{digits}} ", "dim"), line))
        return lines

    def _sizes(self, columns: list[Sequence[Place]], width: int, across: int) -> tuple[int, int]:
        """The width of a column, and the extra for its labels. They get the room that terms leave empty."""
        size = min(width // across, _PLAIN)
        labelled = [places for places in columns if any(place.label for place in places)]
        if not labelled:
            return size, 0
        wanted = max(self._text(one.label or "").cell_len for places in labelled for one in places)
        wanted = min(max(wanted, len("label")), _PLAIN)
        longest = max(self._text(one.term).cell_len for places in columns for one in places)
        needed = max(_SCORED, longest + len(" new") + _SCORE)
        narrow = min(size, max(needed, (width - len(labelled) * (wanted + 1)) // across))
        spare = (width - across * narrow) // len(labelled) - 1
        return (narrow, min(spare, wanted)) if spare >= min(wanted, 10) else (size, 0)

    def _column(self, metric: str, places: Sequence[Place], size: int, label_size: int) -> list[Text]:
        """Each term has its move right behind it. A wide column also has the score, and then the label."""
        score_size = _SCORE if size >= _SCORED else 0
        label_size *= any(place.label for place in places)
        term_size = size - score_size

        def row(term: Text, move: Text, label: Text, score: Text) -> Text:
            term.truncate(max(term_size - move.cell_len, 1), overflow="ellipsis")
            score.align("right", score_size)
            middle = Text.assemble(" ", _fit(label, label_size)) if label_size else ""
            return Text.assemble(_fit(Text.assemble(term, move), term_size), middle, score)

        heading = row(Text(metric, "bold"), Text(), Text("label", "dim"), Text("score", "dim"))
        heading.stylize("underline")
        return [heading] + [
            row(self._text(term), _move(move), self._text(label or "", "dim"), Text(_figure(score)))
            for term, score, label, move in places
        ]

    def _foot(self, terms: Terms | None, keys: str, width: int) -> list[Text]:
        legend = ""
        if terms and any(place.move != 0 for places in terms.places.values() for place in places):
            since = f"since {self.versus}" if self.versus else f"in the last {terms.moved_over:.0f} s"
            legend = f"↑↓ places moved {since}"
        if keys and len(legend) + len(keys) + 2 > width:
            legend = ""
        return [_spread(self._text(legend, "dim"), Text(keys, "dim"), width)] if legend or keys else []


def _gauges(reading: Reading, width: int) -> list[Text]:
    """Figures under their names, or after them on a narrow screen. Those that need a look are coloured."""
    assert reading.status
    status, queue = reading.status, reading.status["queue"]
    idle = not status["workers"] and (queue["waiting"] or queue["pending"])
    gauges = {
        "documents/s": Text(f"{reading.rates[-1]:,.0f}" if reading.rates else "-", "bold"),
        "waiting": Text(f"{queue['waiting']:,}", "bold"),
        "pending": Text(f"{queue['pending']:,}", "bold"),
        "workers": Text(f"{len(status['workers']):,}", "bold red" if idle else "bold"),
        "dead letters": Text(
            f"{status['dead_letters']:,}", "bold yellow" if status["dead_letters"] else "bold"
        ),
        "memory": _memory(status["memory"]),
    }
    rate, names = gauges["documents/s"], [Text(name, "dim") for name in gauges]
    columns = list(zip(names, gauges.values(), strict=True))
    sizes = [max(name.cell_len, value.cell_len) for name, value in columns]
    if (spare := width - sum(sizes) - 5 * _GAP) < 0:
        lines: list[Text] = []
        for cell in map(Text(" ").join, columns):
            fits = lines and lines[-1].cell_len + _GAP + cell.cell_len <= width
            lines.append(Text.assemble(lines.pop(), " " * _GAP, cell) if fits else cell)
        return lines
    sizes[0] += min(spare, 30)
    if (room := sizes[0] - rate.cell_len - 1) >= 4 and any(recent := reading.rates[-room:]):
        rate.append(" " + "".join(_SPARKS[round(7 * one / max(recent))] for one in recent), "not bold cyan")
    return _beside(
        [[_fit(name, size), value] for (name, value), size in zip(columns, sizes, strict=True)], _GAP
    )


def _memory(memory: Mapping[str, int]) -> Text:
    mebibytes = memory["used"] / 2**20
    used = f"{mebibytes:,.0f} MiB" if mebibytes < 1000 else f"{mebibytes / 1024:,.1f} GiB"
    share = memory["used"] / memory["limit"] if memory["limit"] else 0
    return Text(f"{used} {share:.0%}" if share else used, "bold red" if share > 0.85 else "bold")


def _figure(score: float) -> str:
    """A score in at most seven characters."""
    if not 1e-3 <= abs(score) < 1e5 and score:
        return f"{score:.1e}".replace("e+0", "e").replace("e-0", "e-")
    whole = abs(score) >= 100 or score == int(score)
    return f"{score:,.0f}" if whole else f"{score:.2f}" if abs(score) >= 1 else f"{score:.4f}"


def _move(move: int | None) -> Text:
    if move is None:
        return Text(" new", "bold green")
    return Text(f" ↑{move}", "green") if move > 0 else Text(f" ↓{-move}", "red") if move else Text()


def _fit(text: Text, size: int) -> Text:
    fitted = Text.assemble(text, no_wrap=True)
    fitted.truncate(max(size, 1), overflow="ellipsis", pad=True)
    return fitted


def _spread(left: Text, right: Text, width: int) -> Text:
    """One text at each end of a line. The right one is left out if both do not fit."""
    space = width - left.cell_len - right.cell_len
    return Text.assemble(left, " " * space, right) if space >= 2 else left


def _beside(columns: Sequence[Sequence[Text]], gap: int) -> list[Text]:
    """Each column is as wide as its first cell."""
    return [
        Text(" " * gap).join(
            _fit(cell, column[0].cell_len) for cell, column in zip(row, columns, strict=True)
        )
        for row in zip_longest(*columns, fillvalue=Text())
    ]


def _wrapped(text: Text, width: int) -> list[Text]:
    return list(text.wrap(Console(), width))
