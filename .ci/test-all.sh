#!/usr/bin/env bash
# Runs every test, and fails on a skip other than for absent real data or Storm's jars.
set -euo pipefail
cd "$(dirname "$0")/.."

log=$(mktemp)
heavy_log=$(mktemp)
trap 'rm -f "$log" "$heavy_log"' EXIT

# These tests compute for a long time, and the race detector would add minutes. Shorter tests run the same code with it.
long_tests=(
  TestTheFirstRunShowsThePlantedStories TestWhichEventsAreOneStory TestOnlyVoicesLiftAStory TestStoriesDependOnEarlierPostsAlone
  TestHistoryEqualsItsLists TestDocuments TestItemsAreThoseOfEncodingJSON TestTopEqualsAFullSort
  TestTheReportsFormsAgreeWithThePosts TestLargeCountsAreWithinThreePercent TestARealGraphEqualsPlainSets
  TestEveryColumnEqualsThePlainComputation
)
long="($(IFS='|' && echo "${long_tests[*]}"))"

# packages_with lists the packages whose tests have a line that matches a pattern. It fails if there are none.
packages_with() {
  if ! grep -rlE --include='*_test.go' "$1" ./*/ | sed 's|/[^/]*$||' | sort -u; then
    echo "no test file matches $1" >&2
    return 1
  fi
}
long_packages=$(packages_with "^func $long\(")
heavy_packages=$(packages_with '^//go:build heavy')

status=0
# More packages at once than a small machine has cores, since many wait on servers.
go test -race -tags integration -vet=off -p 3 -count=1 -timeout 15m -v -skip "^$long\$" ./... >"$log" 2>&1 || status=$?
go test -run "^$long\$" -vet=off -count=1 -v $long_packages >>"$log" 2>&1 || status=$?
# The race detector would make these ten times as long. Smaller runs of the same code are above.
go test -tags heavy -run '^TestHeavy' -vet=off -count=1 -timeout 15m -v $heavy_packages 2>&1 | tee -a "$log" >"$heavy_log" || status=$?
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

# Go passes a -run pattern that matches no test.
for name in "${long_tests[@]}"; do
  if ! grep -qx "=== RUN   $name" "$log"; then
    echo "$name did not run: if it was renamed, update long_tests in $0" >&2
    status=1
  fi
done
if grep -F '[no tests to run]' "$heavy_log" >&2; then
  echo "a package with the build tag heavy has no test whose name starts with TestHeavy" >&2
  status=1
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
