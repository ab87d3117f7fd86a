#!/bin/sh
# Runs topo's bundle on the stock Deno that lies beside this file.
if [ ! -e "$(pwd -P 2>/dev/null)" ]; then
  # Deno would exit 1, which from topo means that the node has failed.
  echo "topo: the working folder has been deleted; change to another" >&2
  exit 2
fi
# `command -p` finds the program whatever the PATH is.
launcher=$(command -p readlink -f "$0")
here=${launcher%/*}
# Deno must open no socket, write no cache, and print no warning that it has no cache.
export DENO_NO_UPDATE_CHECK=1 DENO_NO_PACKAGE_JSON=1 DENO_DIR=/dev/null DENO_LOG=deno::cache=off
exec "$here/deno" run -A --quiet --no-config --no-lock --no-remote --no-code-cache "$here/app/main.js" "$@"
