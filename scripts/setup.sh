#!/usr/bin/env bash
# ./dev setup [all]
set -euo pipefail
source scripts/lib.sh

case ${1:-} in
  '') prepare ;;
  all)
    listed_packages all
    # Downloads overlap with compiling. Those from Maven share its cache, so they take turns.
    steps=()
    (prepare; side_packages tpc; build_sanitized) & steps+=($!)
    prepare_runner prism & steps+=($!)
    (prepare_runner flink; prepare_runner spark; prepare_runner kafka) & steps+=($!)
    wait_for "${steps[@]}"
    ;;
  *) die "usage: ./dev setup [all]" ;;
esac
say "Ready: build/bin/tiebeam, and .venv/bin/python with the tiebeam package"
