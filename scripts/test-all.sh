#!/usr/bin/env bash
# test-all.sh SUITE...: runs them several at a time, and sums up. `pytest_arguments` go to each.
set -euo pipefail
source scripts/lib.sh

logs=build/test-logs
# Longest first. Those in one pair of quotes take turns: the first three share job servers, of which
# Spark's runs one job at a time, and the next two share a container engine.
schedule=('java go spark' 'container packages' kafka python lake query flink sql fuzz threads unit prism)

groups=()
for group in "${schedule[@]}"; do
  wanted=()
  for name in $group; do [[ " $* " != *" $name "* ]] || wanted+=("$name"); done
  ((${#wanted[@]} == 0)) || groups+=("${wanted[*]}")
done
for name; do [[ " ${schedule[*]} " == *" $name "* ]] || groups+=("$name"); done

# run_suite NAME: prints its output in one piece, once it has ended.
run_suite() {
  local status=ok niceness=4 given=() TIMEFORMAT='%0R %0U %0S'
  # Streams race against the clock, so they get the cores first.
  [[ $1 != kafka ]] || niceness=0
  # A test's time includes its fixtures' builds, which here share the cores.
  [[ $1 == unit || $1 == fuzz ]] || read -ra given <<<"--timeout=900 $pytest_arguments"
  say "Starting $1"
  { time TIEBEAM_LOGS=$logs/$1 nice -n $niceness bash scripts/test.sh "$1" "${given[@]}" \
    >"$logs/$1.log" 2>&1 </dev/null; } 2>"$logs/$1.time" || status=FAILED
  echo $status >"$logs/$1.status"
  { say "Suite $1: $status"; cat "$logs/$1.log"; } 2>&1 | locked output cat
}

# run_group 'NAME...'
run_group() {
  local turns="for name in $1; do run_suite \$name; done"
  if [[ $1 == "java "* || $1 == "go "* ]]; then
    PYTHONPATH=tests TIEBEAM_LOGS=$logs/shared .venv/bin/python -m runners flink spark \
      --during bash -c "$turns"
  else
    bash -c "$turns"
  fi
}

# sum_up NAME...
sum_up() {
  local name status wall user system failed=0
  say "Suites, in seconds; their logs are in $logs/"
  printf '  %-10s %-8s %6s %6s\n' suite result wall cpu
  for name; do
    status=NOT_RUN wall=0 user=0 system=0
    if [[ -f $logs/$name.status ]]; then
      read -r status <"$logs/$name.status"
      read -r wall user system <"$logs/$name.time"
    fi
    printf '  %-10s %-8s %6d %6d\n' "$name" "$status" "$wall" $((user + system))
    [[ $status == ok ]] || failed=1
  done
  printf '  %-19s %6d\n' all $SECONDS
  return $failed
}

rm -rf $logs
mkdir -p $logs
export logs pytest_arguments=${pytest_arguments:-}
export -f run_suite run_group say locked
# One more than the cores, since most suites often wait.
printf '%s\n' "${groups[@]}" |
  xargs -d '\n' -n 1 -P "${TIEBEAM_JOBS:-$(($(nproc) + 1))}" bash -c 'run_group "$@"' run_group || true
sum_up "$@"
