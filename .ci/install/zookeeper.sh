#!/bin/sh
# Installs Debian's ZooKeeper server, which internal/testing/zktest runs, and iproute2 for internal/testing/chaos.
set -eu
[ -e /usr/share/java/zookeeper.jar ] && command -v ip >/dev/null && exit 0
[ "$(id -u)" = 0 ] && as_root=env || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends libzookeeper-java iproute2 >/dev/null
