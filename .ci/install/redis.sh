#!/bin/sh
# Installs Debian's Redis server, which internal/testing/redistest runs, unless one is there.
set -eu
command -v redis-server >/dev/null && exit 0
[ "$(id -u)" = 0 ] && as_root=env || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends redis-server >/dev/null
