#!/bin/sh
# Put documents on a collection's stream with redis-cli alone. `streamfs consume` or `streamfs serve --consume`
# counts them.
#
#     STREAMFS_URL=redis://localhost:6379 sh produce_with_redis_cli.sh [COLLECTION]
set -eu
stream="streamfs:{${1:-default}}:stream"

add() {
    redis-cli -e -u "${STREAMFS_URL:-redis://localhost:6379}" XADD "$stream" '*' "$@"
}

# A document is plain fields...
add id u1 label grain text 'Wheat exports rose as the harvest came in'
add id u2 label grain text 'Rain delays the wheat harvest'
add id u3 label oil text 'Crude prices fell by a dollar a barrel'
add id u4 label oil text 'Refiners buy more crude as the barrel gets cheaper'

# ...or one JSON object in the field doc.
add doc '{"id": "u5", "labels": ["grain"], "text": "A record wheat harvest is expected"}'
add doc '{"id": "u6", "labels": ["oil"], "text": "A barrel of crude costs less than last year"}'

# The same id again replaces the document, and delete removes it.
add id u7 label oil text 'Sent by mistake'
add id u7 delete true
