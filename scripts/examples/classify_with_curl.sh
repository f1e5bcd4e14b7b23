#!/bin/sh
# Classify a text with curl alone.
#
#     sh classify_with_curl.sh http://localhost:8000/collections/default 'The wheat harvest'
set -eu
collection=$1 text=$2

# The token goes in on standard input, because other users can read a command's arguments.
curl --silent --show-error --fail-with-body --header @- --header 'Content-Type: text/plain' \
    --data-raw "$text" "$collection/classify?k=1000&top=3" <<END
Authorization: Bearer ${STREAMFS_READ_TOKEN:-}
END
