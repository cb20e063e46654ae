#!/bin/sh
# Installs apidiff, which compares the exported API with that of the last release.
set -eu
version=v0.0.0-20261121134650-e1094eeca1b5
prefix="${GUST_TOOLS:-$HOME/.cache/gust-tools}/apidiff"
[ "$(cat "$prefix/version" 2>/dev/null)" = "$version" ] && exit 0
GOBIN="$prefix" go install "golang.org/x/exp/cmd/apidiff@$version"
echo "$version" >"$prefix/version"
