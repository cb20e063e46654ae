#!/usr/bin/env bash
# Runs every test, and fails on a skip other than for absent real data or Storm's jars.
set -euo pipefail
cd "$(dirname "$0")/.."

log=$(mktemp)
trap 'rm -f "$log"' EXIT

# These tests compute for a long time, and the race detector would add minutes. Shorter tests run the same code with it.
long='^Test(TheFirstRunShowsThePlantedStories|WhichEventsAreOneStory|OnlyVoicesLiftAStory|StoriesDependOnEarlierPostsAlone'
long+='|HistoryEqualsItsLists|Documents|ItemsAreThoseOfEncodingJSON|TopEqualsAFullSort'
long+='|TheReportsFormsAgreeWithThePosts|LargeCountsAreWithinThreePercent|ARealGraphEqualsPlainSets)$'

status=0
# More packages at once than a small machine has cores, since many wait on servers.
go test -race -tags integration -vet=off -p 3 -count=1 -timeout 15m -v -skip "$long" ./... >"$log" 2>&1 || status=$?
go test -run "$long" -vet=off -count=1 -v ./apps/reach ./apps/trending ./apps/trending/internal/{distinct,tally} ./core/connectors/file >>"$log" 2>&1 || status=$?
# The race detector would make these ten times as long. Smaller runs of the same code are above.
mapfile -t heavy < <(grep -rl --include='*_test.go' '^//go:build heavy' ./*/ | xargs dirname | sort -u)
go test -tags heavy -run '^TestHeavy' -vet=off -count=1 -timeout 15m -v "${heavy[@]}" >>"$log" 2>&1 || status=$?
grep -E '^(ok|FAIL|\s*--- (FAIL|SKIP))' "$log" || true
# The causes of failures come last, since a CI service may keep only the end of a log.
if [ "$status" -ne 0 ]; then
  # What each package that failed has printed.
  grep -vE '^(=== |\s*--- PASS)' "$log" | awk '{ said = said $0 "\n" } /^FAIL\t/ { printf "%s", said } /^(ok|FAIL|\?) *\t/ { said = "" }' | tail -n 1000
  # The logs of other tests can push a failed test's own lines out of that, so they come again.
  for name in $(awk '/^--- FAIL/ { print $3 }' "$log" | sort -u); do
    echo "== $name"
    awk -v name="$name" '/^=== / { split($3, part, "/"); on = part[1] == name; next } /^--- / { on = 0 } on && /\.go:[0-9]+: /' "$log" | tail -n 40
  done
  # The first data race comes again too.
  awk '/^WARNING: DATA RACE/ { on = 1 } on && /^(Goroutine|====)/ { exit } on' "$log"
fi

count() { grep -cE "$1" "$log" || true; }
skipped=$(count '^\s*--- SKIP')
excused=$(count "not run: (real data|Storm's jars)")
echo "$(count '^\s*--- PASS') passed, $(count '^\s*--- FAIL') failed, $skipped skipped"
if [ "$skipped" -gt "$excused" ]; then
  echo "only tests of absent real data or Storm's jars may be skipped" >&2
  exit 1
fi
exit "$status"
