#!/bin/sh
# Installs Debian's logrotate, against which followed files are tested, unless it is there.
set -eu
command -v logrotate >/dev/null && exit 0
[ -x /usr/sbin/logrotate ] && exit 0
[ "$(id -u)" = 0 ] && as_root=env || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends logrotate >/dev/null
