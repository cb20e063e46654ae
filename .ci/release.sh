#!/usr/bin/env bash
# Builds the last release from this repository's history, for the checks that later commits keep its promises.
# The result is $GUST_TOOLS/release: its source in src/, its programs in bin/ and its exported API in api.
set -euo pipefail
cd "$(dirname "$0")/.."

commit=3b9b770
tools="${GUST_TOOLS:-$HOME/.cache/gust-tools}"
dir="$tools/release"

[ "$(cat "$dir/version" 2>/dev/null)" = "$commit" ] && exit 0
if ! git cat-file -e "$commit^{commit}"; then
	echo "release.sh: this clone lacks the released commit $commit; run 'git fetch --unshallow'" >&2
	exit 1
fi
.ci/install/apidiff.sh
rm -rf "$dir"
mkdir -p "$dir/src" "$dir/bin"
git archive "$commit" | tar -x -C "$dir/src"
cd "$dir/src"
go build -buildvcs=false -ldflags=-w -o ../bin ./cmd/gust ./internal/clustertest/sample
"$tools/apidiff/apidiff" -m -w ../api "$(go list -m)"
echo "$commit" >"$dir/version"
