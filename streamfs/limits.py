"""The stated limits. Input past one is refused."""

MESSAGE_BYTES = 16 << 20
"""One encoded message, file row, text or page."""

CONTAINERS = 1_000_000
"""Arrays and maps in one msgpack value. Each can take one byte to send, and over 60 in memory."""

EXPANSION = 500
"""How many times its size a compressed file may grow to, unless it stays small."""

ID_BYTES = 8192
LABELS = 1000
"""Labels on one document, counting their ancestors in a taxonomy."""

LABEL_CHARACTERS = 256
WORD_BYTES = 255
"""A longer run of letters in a text is not a word, and is passed over."""

TOKEN_BYTES = 1024
"""One of the producer's own tokens."""

CELLS = 2_000_000
"""Distinct terms times labels, in one document and in one commit."""

FUTURE_SECONDS = 86_400
DEAD_LETTERS = 10_000
DEAD_LETTER_BYTES = 64 << 20
