"""Estimators for river.

``TermSelector`` and ``NaiveBayes`` learn in this process. ``LiveVocabulary`` and ``LiveNaiveBayes`` follow a
collection. All take a text, a list of tokens, or a dict of term counts such as ``BagOfWords`` gives.
"""

from streamfs.river.live import LiveNaiveBayes, LiveVocabulary
from streamfs.river.local import NaiveBayes, TermSelector

__all__ = ["LiveNaiveBayes", "LiveVocabulary", "NaiveBayes", "TermSelector"]
