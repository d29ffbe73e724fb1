#!/usr/bin/env bash
# ./dev test [full | SUITE [ARGUMENT...]]
set -euo pipefail
source scripts/lib.sh

# Folders of tests/e2e that need a toolchain or a server. The `python` suite is all the others.
folder_suites=()
for name in java go sql kafka lake query container packages; do
  [[ ! -d tests/e2e/$name ]] || folder_suites+=("$name")
done
all_suites=(unit fuzz python threads "${folder_suites[@]}" prism flink spark)
plain_folders=(tests/e2e "${folder_suites[@]/#/--ignore=tests/e2e/}")
arguments=("${@:2}")

run_pytest() { .venv/bin/python -m pytest -q --durations=12 "$@" "${arguments[@]}"; }

suite() {
  if [[ $1 == unit ]]; then
    build_sanitized
    ctest --test-dir build-asan --parallel "$(nproc)" --output-on-failure --no-tests=error \
      "${arguments[@]}"
    return
  fi
  if [[ $1 == fuzz ]]; then
    bash scripts/fuzz.sh "${arguments[@]}"
    return
  fi
  prepare
  case $1 in
    python)
      build_sanitized
      side_packages newest-beam
      TIEBEAM_BINARY=${TIEBEAM_BINARY:-build-asan/bin/tiebeam} run_pytest "${plain_folders[@]}" \
        --numprocesses=auto
      ;;
    threads)
      build_thread_sanitized
      prepare_runner prism
      export TIEBEAM_BINARY=build-tsan/bin/tiebeam
      run_pytest "${plain_folders[@]}" -m threads
      run_pytest "${plain_folders[@]}" -m threads --runner prism
      ;;
    prism | flink | spark)
      listed_packages "${folder_suites[@]}" # Each folder may have portable tests.
      side_packages tpc
      prepare_runner kafka
      prepare_runner "$1"
      run_pytest tests/e2e --runner "$1"
      ;;
    container | packages)
      listed_packages container
      [[ $1 != packages ]] || listed_packages sql
      prepare_runner kafka
      run_pytest "tests/e2e/$1"
      ;;
    java | go | kafka)
      [[ $1 != kafka ]] || prepare_runner kafka
      prepare_runner prism
      prepare_runner flink
      run_pytest "tests/e2e/$1"
      ;;
    query)
      side_packages tpc
      run_pytest tests/e2e/query
      ;;
    *)
      listed_packages "$1"
      run_pytest "tests/e2e/$1"
      ;;
  esac
}

if (($# == 0)) || [[ $1 == full ]]; then
  # Each suite sets up again what it needs, so a missing toolchain fails only those that use it.
  bash scripts/setup.sh all || say "Set-up is incomplete; running the suites that can run"
  pytest_arguments=${1:+--full} bash scripts/test-all.sh "${all_suites[@]}"
elif [[ " ${all_suites[*]} " == *" $1 "* || -d tests/e2e/$1 ]]; then
  suite "$1"
else
  die "no suite '$1': choose from ${all_suites[*]}, or a folder of tests/e2e"
fi
