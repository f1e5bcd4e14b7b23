"""Stop word lists."""

from collections.abc import Iterable
from pathlib import Path

from streamfs.errors import InvalidOption

# Function words only: the long public lists also drop words such as "computer" and "free".
_ENGLISH = """
a an the this that these those each every either neither some any no all both such other another same own
i me my mine myself we our ours ourselves you your yours yourself yourselves he him his himself she her hers
herself it its itself they them their theirs themselves who whom whose which what when where why how
am is are was were be been being have has had having do does did doing will would shall should can could
might must cannot and or but nor so if then than because as while although though unless whether until
about above across after against along among around at before behind below between by down during for from
in into of off on onto out over through to toward towards under up upon with within without
not only also too very just more most much many few again here there once yet however thus
i'm i've i'd i'll you're you've you'd you'll he'd he'll she'd she'll it'd it'll we're we've we'd we'll
they're they've they'd they'll isn't aren't wasn't weren't hasn't haven't hadn't don't doesn't didn't
won't wouldn't shan't shouldn't can't couldn't mustn't
"""


def resolve(choice: str | Path | Iterable[str] | None) -> tuple[str, ...]:
    """The words for ``none``, language codes such as ``en,zh``, a UTF-8 file, or the words themselves."""
    if choice is None or choice == "none":
        return ()
    words = _named(choice) if isinstance(choice, str | Path) else choice
    return tuple(sorted({word.strip() for word in words} - {""}))


def _named(choice: str | Path) -> list[str]:
    import stopwordsiso

    codes = [code.strip().lower() for code in str(choice).split(",")]
    if isinstance(choice, str) and all(map(stopwordsiso.has_lang, codes)):
        lists = (_ENGLISH.split() if code == "en" else stopwordsiso.stopwords(code) for code in codes)
        # Some lists hold digits and punctuation, which would remove terms from every language.
        return [word for words in lists for word in words if word.replace("'", "").isalpha() or _marked(word)]
    try:
        text = Path(choice).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidOption(f"the stop word file {choice} is not UTF-8: save it as UTF-8") from error
    except OSError as error:
        raise InvalidOption(
            f"stop words {str(choice)!r}: give none, language codes such as en,zh, or a file "
            f"({error.strerror})"
        ) from error
    return [word for line in text.splitlines() if not line.startswith("#") for word in line.split()]


def _marked(word: str) -> bool:
    return len(word) > 1 and word[0].isalpha() and not word.isascii() and " " not in word
