#!/bin/sh
# Fails if a program that compiles against the last release might not compile against this tree.
set -eu
cd "$(dirname "$0")/.."
tools="${GUST_TOOLS:-$HOME/.cache/gust-tools}"
.ci/release.sh
# apidiff exits with 0 whatever it finds, and names each internal package that it skips.
report=$("$tools/apidiff/apidiff" -m -incompatible "$tools/release/api" "$(go list -m)" 2>&1) || report="apidiff failed: $report"
if printf '%s' "$report" | grep -v '^Ignoring internal package' >&2; then
	echo "The API is not compatible with that of the release $(cat "$tools/release/version")." >&2
	exit 1
fi
