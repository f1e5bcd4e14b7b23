"""The one definition of a collection's terms, used for counting and for classifying."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamfs.errors import InvalidOption
from streamfs.text import stop_words as stop_lists
from streamfs.text.normalise import normalise

if TYPE_CHECKING:
    from streamfs.text.bags import Bags, StopTable

Content = str | Sequence[str]
"""A text, or tokens that are counted as given."""

StopWords = str | Path | Iterable[str] | None


@dataclass(frozen=True, repr=False)
class Analyser:
    """Turns texts into terms. It holds the stop words themselves, so a library update cannot change them.

    >>> Analyser.create(stem="en").terms("The prices won't rise; prices fell")
    {'price': 2, 'rise': 1, 'fell': 1}
    """

    stop_words: tuple[str, ...] = ()
    stem: str | None = None
    ngrams: int = 1

    def __post_init__(self) -> None:
        if type(self.ngrams) is not int or not 1 <= self.ngrams <= 5:
            raise InvalidOption(f"ngrams is {self.ngrams!r}: give a whole number from 1 to 5")
        if self.stem is not None:
            self._stemmer()

    @classmethod
    def create(cls, stop_words: StopWords = "en,zh", stem: str | None = None, ngrams: int = 1) -> "Analyser":
        return cls(stop_lists.resolve(stop_words), stem, ngrams)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Analyser":
        return cls(tuple(fields["stop_words"]), fields["stem"], fields["ngrams"])

    def to_dict(self) -> dict[str, Any]:
        return {"stop_words": list(self.stop_words), "stem": self.stem, "ngrams": self.ngrams}

    def __repr__(self) -> str:
        return f"Analyser({len(self.stop_words)} stop words, stem={self.stem!r}, ngrams={self.ngrams})"

    def __reduce__(self) -> tuple[Any, ...]:
        # The cached stop table is valid in this process only.
        return Analyser, (self.stop_words, self.stem, self.ngrams)

    def terms(self, content: Content) -> dict[str, int]:
        """The terms of one document, with their frequencies."""
        bags = self.bags([content])
        return dict(zip(bags.names(), bags.frequencies.tolist(), strict=True))

    def bags(self, contents: Sequence[Content]) -> "Bags":
        """The terms of many documents."""
        from streamfs.text import bags

        texts = [normalise(content) for content in contents if isinstance(content, str)]
        if len(texts) == len(contents) and self.stem is None and self.ngrams == 1:
            return bags.from_texts(texts, self._stops)
        words = bags.from_texts(texts, self._stops, distinct=False)
        if self.stem is not None:
            names = words.names()
            stems = (stem or name for stem, name in zip(self._stemmer().stemWords(names), names, strict=True))
            table = bags.from_packed([bags.pack_tokens(stems)], distinct=False)
            words = words._replace(words=table.words, starts=table.starts, terms=table.terms[words.terms])
        packed = iter(words.packed(self.ngrams))
        return bags.from_packed(
            [next(packed) if isinstance(content, str) else bags.pack_tokens(content) for content in contents]
        )

    def spell(self, phrase: str) -> str:
        """A word or phrase as it is written in a ranking: ``Exports`` may be ``export``."""
        words = Analyser(self.stop_words, self.stem).terms(phrase)
        return " ".join(words) if 0 < len(words) <= self.ngrams else phrase

    @cached_property
    def _stops(self) -> "StopTable":
        from streamfs.text import bags

        return bags.stop_table(normalise(" ".join(self.stop_words), segment=False))

    def _stemmer(self) -> Any:
        import Stemmer

        try:
            return Stemmer.Stemmer(self.stem, 0)  # not safe to share between threads, and cheap to make
        except (KeyError, TypeError, UnicodeError) as error:
            known = ", ".join(Stemmer.algorithms())
            raise InvalidOption(f"there is no stemmer for {self.stem!r}: choose from {known}") from error
