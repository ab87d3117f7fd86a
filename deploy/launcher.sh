#!/bin/sh
# Runs topo's bundle on the stock Deno that lies beside this file.
here=$(dirname "$(readlink -f "$0")")
# Deno is to open no socket, and to write no cache.
export DENO_NO_UPDATE_CHECK=1 DENO_NO_PACKAGE_JSON=1 DENO_DIR=/dev/null
exec "$here/deno" run -A --quiet --no-config --no-lock --no-remote --no-code-cache "$here/app/main.js" "$@"
