#!/bin/sh
# Keep a file equal to a live or stored vocabulary with curl alone, and print each new ETag.
#
#     sh follow_with_curl.sh 'http://localhost:8000/collections/default/vocabulary?k=1000' vocabulary.json
#     sh follow_with_curl.sh 'http://localhost:8000/collections/default/vocabulary?stored=live' vocabulary.json
set -eu
url=$1 file=$2 etag=

while :; do
    # The server holds the request for up to a minute, and answers as soon as the version is another.
    answer=$(
        curl --silent --show-error --fail --max-time 90 --get --data wait=60 --header @- \
            --output "$file.new" --write-out '%{http_code} %header{etag}' "$url" <<END
Authorization: Bearer ${STREAMFS_READ_TOKEN:-}
If-None-Match: $etag
END
    ) || answer=failed
    case $answer in
    200*)
        etag=${answer#* }
        mv "$file.new" "$file"
        echo "$etag"
        ;;
    304*) ;;
    *) sleep 1 ;; # The file keeps the last vocabulary until the server is back.
    esac
done
