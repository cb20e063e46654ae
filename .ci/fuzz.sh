#!/usr/bin/env bash
# Runs each fuzz target in turn: fuzz.sh [TIME [PATTERN]], by default all for 10s.
# A failing input is left in its package's testdata/fuzz, where it is a test from then on.
set -euo pipefail
cd "$(dirname "$0")/.."

# Go sometimes reports the end of the time itself as a failure, with no failing input.
timed_out() { grep -qx ' *context deadline exceeded' <<<"$1" && ! grep -qE 'Failing input|seed corpus' <<<"$1"; }

time=${1:-10s}
pattern=${2:-}
status=0
matched=0
while IFS=: read -r file declaration; do
  target=${declaration#func }
  package=./$(dirname "$file")
  [[ "$package $target" =~ $pattern ]] || continue
  matched=$((matched + 1))
  # Shrinking each new input would take up a short run.
  passed=true
  output=$(go test -vet=off -run '^$' -fuzz "^$target\$" -fuzztime "$time" -fuzzminimizetime 20x \
    -parallel "${FUZZ_PROCESSES:-1}" "$package" 2>&1 </dev/null) || timed_out "$output" || passed=false
  # Go also passes a target that it has not run, such as one that a build tag hides.
  if "$passed" && grep -q '^fuzz: elapsed' <<<"$output"; then
    echo "ok   $package $target $(grep -oE 'execs: [0-9]+' <<<"$output" | tail -n 1)"
  else
    printf 'FAIL %s %s\n%s\n' "$package" "$target" "$output"
    status=1
  fi
done < <(grep -roE --include='*_test.go' '^func Fuzz\w+' -- */ | sort)
if [ "$matched" -eq 0 ]; then
  echo "fuzz.sh: no fuzz target matches '$pattern'" >&2
  exit 1
fi
exit "$status"
