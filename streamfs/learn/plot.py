"""Lines against a logarithmic k: as text, as SVG, or through matplotlib."""

import math
import os
from html import escape
from importlib.util import find_spec
from itertools import cycle, pairwise
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

from streamfs.errors import InvalidOption, MissingExtra

Points = list[tuple[float, float]]
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")


class Line(NamedTuple):
    name: str
    points: Points
    training: Points
    """Drawn dashed."""


class Chart(NamedTuple):
    title: str
    measure: str
    lines: list[Line]

    def text(self, width: int = 64, height: int = 16) -> str:
        """Each line is marked by a letter, in capitals for its training scores."""
        axes = _Axes(self, width - 1, height - 1)
        grid = [[" "] * width for _ in range(height)]
        lettered = list(zip(cycle(ascii_lowercase), self.lines))
        curves = [(axes.place(line.points), letter) for letter, line in lettered]
        curves += [(axes.place(line.training), letter.upper()) for letter, line in lettered]
        for points, _ in curves:
            for (x0, y0), (x1, y1) in pairwise(points):
                for x in range(math.ceil(x0), math.ceil(x1)):
                    grid[round(y0 + (y1 - y0) * (x - x0) / (x1 - x0))][x] = "."
        for points, letter in curves:
            for across, down in points:
                row, x = grid[round(down)], round(across)
                row[x] = letter if row[x] in " ." else "*"
        levels = {round(y): label for y, label in axes.levels()}
        ruler = ""
        for across, label in axes.sizes():
            if (start := max(round(across) - len(label) // 2, 0)) > len(ruler) or not ruler:
                ruler = ruler.ljust(start) + label
        rows = [f"{levels.get(y, ''):>5} |{''.join(row)}".rstrip() for y, row in enumerate(grid)]
        legend = "  ".join(f"{letter} {line.name}" for letter, line in lettered) + "  * several"
        legend += "  (capitals: training)" * any(line.training for line in self.lines)
        return "\n".join(
            [f"{self.measure} against k", *rows, f"      +{'-' * width}", f"       {ruler}", legend]
        )

    def svg(self) -> str:
        width, height = 460, 280
        axes, tall = _Axes(self, width, height), max(height + 80, 18 * len(self.lines) + 70)
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-60 -36 740 {tall}" width="740" '
            'font-family="sans-serif" font-size="12">',
            f'<rect x="-60" y="-36" width="740" height="{tall}" fill="#fff"/>',
            f'<text y="-16" font-size="14">{escape(self.title)}</text>',
            f'<text x="{width / 2}" y="{height + 36}" text-anchor="middle">k</text>',
            f'<text transform="translate(-44 {height / 2}) rotate(-90)" text-anchor="middle">'
            f"{escape(self.measure)}</text>",
        ]
        for y, label in axes.levels():
            parts.append(
                f'<path d="M0 {y:.1f}h{width}" stroke="#ddd"/>'
                f'<text x="-6" y="{y + 4:.1f}" text-anchor="end">{label}</text>'
            )
        for x, label in axes.sizes():
            parts.append(
                f'<path d="M{x:.1f} 0v{height}" stroke="#ddd"/>'
                f'<text x="{x:.1f}" y="{height + 18}" text-anchor="middle">{label}</text>'
            )
        for number, (colour, line) in enumerate(zip(cycle(_COLOURS), self.lines)):
            for points, style in ((line.points, 'stroke-width="2"'), (line.training, 'stroke-dasharray="4"')):
                if path := " ".join(f"{x:.1f},{y:.1f}" for x, y in axes.place(points)):
                    parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" {style}/>')
            dots = "".join(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3"/>' for x, y in axes.place(line.points))
            name = f'<text x="{width + 16}" y="{18 * number + 10}">● {escape(line.name)}</text>'
            parts.append(f'<g fill="{colour}">{dots}{name}</g>')
        if any(line.training for line in self.lines):
            parts.append(f'<text x="{width + 16}" y="{18 * len(self.lines) + 16}">dashed: training</text>')
        return "\n".join([*parts, "</svg>\n"])

    def save(self, path: str | os.PathLike[str]) -> None:
        if check_path(path) == ".svg":
            Path(path).write_text(self.svg(), encoding="utf-8")
            return
        from matplotlib.figure import Figure

        figure = Figure((8, 4.5), layout="constrained")
        axes = figure.subplots(
            subplot_kw={"xscale": "log", "xlabel": "k", "ylabel": self.measure, "title": self.title}
        )
        for colour, line in zip(cycle(_COLOURS), self.lines):
            axes.plot(*zip(*line.points, strict=True), "o-", color=colour, label=line.name)
            if line.training:
                axes.plot(
                    *zip(*line.training, strict=True), "--", color=colour, label=f"{line.name}, training"
                )
        if self.lines:
            figure.legend(loc="outside right upper")
        figure.savefig(path, dpi=150)


def check_path(path: str | os.PathLike[str]) -> str:
    """The suffix of a plot that can be written."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".svg", ".png", ".pdf"):
        raise InvalidOption(f"the plot is {os.fspath(path)!r}: give a name that ends in .svg, .png or .pdf")
    if suffix != ".svg" and not find_spec("matplotlib"):
        raise MissingExtra("a plot in a format other than SVG", "plot")
    return suffix


class _Axes:
    """Places points in a box whose origin is at the top left."""

    def __init__(self, chart: Chart, width: float, height: float) -> None:
        points = [point for line in chart.lines for point in (*line.points, *line.training)] or [(1, 0)]
        self._ks, scores = sorted({k for k, _ in points}), [score for _, score in points]
        self._width, self._height = width, height
        self._step = next(
            step for step in (0.01, 0.02, 0.05, 0.1, 0.2) if max(scores) - min(scores) <= 6 * step
        )
        self._high = max(math.ceil(max(scores) / self._step - 1e-9), 1)
        self._low = min(math.floor(min(scores) / self._step + 1e-9), self._high - 1)

    def place(self, points: Points) -> Points:
        return [(self._x(k), self._y(score / self._step)) for k, score in points]

    def levels(self) -> list[tuple[float, str]]:
        return [(self._y(level), f"{level * self._step:.2f}") for level in range(self._low, self._high + 1)]

    def sizes(self) -> list[tuple[float, str]]:
        low, high = self._ks[0], self._ks[-1]
        round_ones = [k for power in range(10) for k in (10**power, 3 * 10**power) if low <= k <= high]
        return [
            (self._x(k), f"{k:,.0f}") for k in (round_ones if len(round_ones) > 1 else sorted({low, high}))
        ]

    def _x(self, k: float) -> float:
        span = math.log(self._ks[-1] / self._ks[0])
        return self._width * (math.log(k / self._ks[0]) / span if span else 0.5)

    def _y(self, level: float) -> float:
        return self._height * (self._high - level) / (self._high - self._low)
