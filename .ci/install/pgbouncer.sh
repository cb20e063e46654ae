#!/bin/sh
# Installs Debian's PgBouncer, which internal/testing/pgtest runs, unless one is there.
set -eu
command -v pgbouncer >/dev/null && exit 0
[ -x /usr/sbin/pgbouncer ] && exit 0
[ "$(id -u)" = 0 ] && as_root=env || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends pgbouncer >/dev/null
