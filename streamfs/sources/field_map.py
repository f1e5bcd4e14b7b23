"""Reading messages that were not written for streamfs."""

from collections.abc import Mapping, Sequence
from typing import Any

from streamfs import clock, limits
from streamfs.errors import InvalidDocument, InvalidOption
from streamfs.message import Message, decode

_CONTENT = ("text", "html", "tokens")
PARTS = (*_CONTENT, "label", "id", "time", "delete")
# A field that is mapped hides the others that could stand for it, which may mean other things there.
_HIDES = {**dict.fromkeys(_CONTENT, _CONTENT), "label": ("label", "labels"), "id": ("id", "url")}


class FieldMap:
    """Where each part of a document is: a field's name, or a path such as ``page.title`` or ``tags.name``.

    Several ``text`` fields are joined. ``"none"`` as the id, time or delete field means that there is none.
    """

    def __init__(
        self,
        text: str | Sequence[str] = (),
        html: str | None = None,
        tokens: str | None = None,
        label: str | None = None,
        id: str | None = None,
        time: str | None = None,
        delete: str | None = None,
    ) -> None:
        self._texts = [text] if isinstance(text, str) else list(text)
        given = {"html": html, "tokens": tokens, "label": label, "id": id, "time": time, "delete": delete}
        named = {part: path for part, path in given.items() if path is not None}
        if sum(map(bool, (self._texts, html, tokens))) > 1:
            raise InvalidOption("give only one of --text-field, --html-field and --tokens-field")
        if "" in (*self._texts, *named.values()):
            raise InvalidOption("the name of a field is empty")
        mapped = [*named, *(["text"] if self._texts else [])]
        self._hidden = {name for part in mapped for name in _HIDES.get(part, (part,))}
        self._paths = {part: path for part, path in named.items() if path != "none"}
        self.lists = {"labels", "tokens", label, tokens}
        """The fields that may hold a list."""
        self.page = html or "html"

    def apply(self, message: Message, **imposed: Any) -> Message:
        """The message in streamfs's own form, with ``imposed`` fields in place of its own."""
        # A broker's timestamp is set by the producer, and is checked as a time in the message would be.
        ahead = message.stamp is None and message.arrival > clock.now() + limits.FUTURE_SECONDS * clock.SECOND
        if not (self._hidden or imposed or ahead):
            return message
        try:
            found = decode(message.payload)
        except InvalidDocument:
            return message  # It is refused later, and kept as it came.
        # The other fields stay, so that a dead letter shows what was sent.
        fields = {name: value for name, value in found.items() if name not in self._hidden}
        for part, path in self._paths.items():
            if (value := _follow(found, path)) is not None:
                fields[part] = value
        if texts := [value for path in self._texts if (value := _follow(found, path)) is not None]:
            fields["text"] = _joined(texts)
        if ahead and not fields.get("time"):
            fields["time"] = clock.format_time(message.arrival)
        return Message(fields | imposed, *message[1:])


def _follow(value: Any, path: str) -> Any:
    """What lies at a path, or None. Through a list, the path leads to a list."""
    if isinstance(value, list):
        return [_follow(one, path) for one in value if isinstance(one, Mapping)]
    if not isinstance(value, Mapping):
        return None
    if path in value:
        return value[path]
    first, _, rest = path.partition(".")
    return _follow(value.get(first), rest) if rest else None


def _joined(values: list[Any]) -> object:
    """Texts and lists of texts as one, or else the first thing that is no text, to be refused by its type."""
    if len(values) == 1 and not isinstance(values[0], list):
        return values[0]
    flat = [one for value in values for one in (value if isinstance(value, list) else [value])]
    texts = [one for one in flat if one is not None]
    wrong = [one for one in texts if not isinstance(one, str)]
    return wrong[0] if wrong else "\n".join(texts)
