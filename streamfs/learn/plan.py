"""What an evaluation is asked for."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from streamfs.errors import InvalidOption
from streamfs.learn import classifiers, half_life
from streamfs.learn.method import Method, check_sample
from streamfs.select.query import check_choice, check_number

PROTOCOLS = ("split", "stream")
HOLD_OUTS = ("random", "newest")
CLUSTERS = "clusters"
_DEFAULTS: dict[str, dict[str, Any]] = {
    "split": {
        "methods": ("df", "ig", "chi2", "mi:round-robin", "mi:coverage"),
        "k": (10, 30, 100, 300, 1000, 3000, "all"),
        "classifier": "nb",
    },
    "stream": {"methods": ("mi:round-robin",), "k": (200,), "classifier": half_life.CLASSIFIER},
}
_PERCENT = re.compile(r"(100|\d{1,2}(\.\d+)?)%")


@dataclass
class Plan:
    """The options of ``evaluate``. A list may also be one value, or text with commas.

    Parameters
    ----------
    methods
        Each is a metric, ``metric:combiner``, ``coverage`` or ``clusters``.
    k
        Sizes: numbers, shares of all terms such as ``"2%"``, ``"all"`` or ``"auto"``.
    classifier
        ``nb``, ``nb-presence``, ``knn``, or an object with ``fit`` and ``predict``.
    protocol
        ``split`` holds out some documents once; ``stream`` tests on each part and then trains on it.
    test_share, hold_out
        For a split: the share that is held out, and whether it is ``random``, by label, or the ``newest``.
    half_life
        Numbers of documents, ``"none"``, and for a stream ``"auto"`` or ``"frozen"``.
    step
        For a stream: the documents between one selection and the next.
    """

    methods: Sequence[str] = ()
    k: Sequence[Any] = ()
    classifier: classifiers.Classifier = None
    protocol: str = "split"
    test_share: float = 0.25
    hold_out: str = "random"
    half_life: Sequence[Any] = ()
    step: int | None = None
    sample: int = 50_000
    seed: int = 0
    min_df: int = 3
    model: str = "binary"
    under: str | None = None

    def __post_init__(self) -> None:
        check_choice("protocol", self.protocol, PROTOCOLS)
        check_choice("hold_out", self.hold_out, HOLD_OUTS)
        check_number("test_share", self.test_share, 0.01, 0.99, "a share from 0.01 to 0.99")
        check_number("step", self.step, 1, 2**62, "a whole number of documents", Integral)
        check_sample(self.sample, self.seed)
        defaults = _DEFAULTS[self.protocol]
        self.methods = _listed(self.methods) or defaults["methods"]
        self.k = [_size(size) for size in _listed(self.k)] or defaults["k"]
        self.half_life = [_life(life) for life in _listed(self.half_life)] or [None]
        self.classifier = defaults["classifier"] if self.classifier is None else self.classifier
        classifiers.check(self.classifier)
        for name in self.methods:
            self.method(name)
        if self.protocol == "split" and (self.step or {"auto", "frozen"} & set(self.half_life)):
            raise InvalidOption("step, and a half-life of auto or frozen, need the protocol stream")
        if self.protocol == "stream" and (self.test_share, self.hold_out) != (Plan.test_share, Plan.hold_out):
            raise InvalidOption("test_share and hold_out need the protocol split")
        if "auto" in self.k and (self.protocol == "stream" or CLUSTERS in self.methods):
            raise InvalidOption("k auto needs the protocol split, and methods other than clusters")
        if self.protocol == "stream" and CLUSTERS in self.methods:
            raise InvalidOption("the method clusters needs the protocol split")

    def method(self, name: str) -> Method:
        metric, _, combine = {"coverage": "mi:coverage", CLUSTERS: "mi:round-robin"}.get(
            name, str(name)
        ).partition(":")
        return Method.create(
            metric, combine=combine or None, min_df=self.min_df, model=self.model, under=self.under
        )


def resolve(size: Any, terms: int) -> int:
    """A size as a number, where there are this many terms in all."""
    if size == "all":
        return terms
    return math.ceil(round(terms * float(size[:-1]) / 100, 6)) if isinstance(size, str) else int(size)


def _listed(value: Any) -> list[Any]:
    values = [value] if isinstance(value, str | Real) or value is None else value
    parts = [part for one in values for part in (one.split(",") if isinstance(one, str) else [one])]
    return list(dict.fromkeys(part.strip() if isinstance(part, str) else part for part in parts))


def _size(size: Any) -> Any:
    if size in ("all", "auto") or _PERCENT.fullmatch(str(size)):
        return size
    if not re.fullmatch(r"[1-9]\d{0,15}", str(size)):
        raise InvalidOption(f"k is {size!r}: give whole numbers from 1, shares such as 2%, all or auto")
    return int(size)


def _life(life: Any) -> Any:
    if life in (None, "none", "auto", "frozen"):
        return None if life == "none" else life
    if not re.fullmatch(r"[1-9]\d{0,15}(\.\d+)?", str(life)):
        raise InvalidOption(
            f"half-life is {life!r}: here it is a number of documents, such as 1000, or none, auto or frozen"
        )
    return float(life)
