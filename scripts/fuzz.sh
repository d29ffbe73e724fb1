#!/usr/bin/env bash
# ./dev test fuzz [SECONDS [TARGET...]]
set -euo pipefail
source scripts/lib.sh

export LC_ALL=C # For the order of the seeds.
seconds=${1:-}
[[ $seconds =~ ^([1-9][0-9]*)?$ ]] || die "usage: ./dev test fuzz [SECONDS [TARGET...]]"
targets=("${@:2}")
for source in tests/fuzz/*.c; do (($# > 1)) || targets+=("$(basename "$source" .c)"); done
for target in "${targets[@]}"; do
  [[ -f tests/fuzz/$target.c ]] || die "no fuzz target '$target': they are the C files of tests/fuzz"
done

build() {
  listed_packages build test
  need_tool python3 python3
  need_tool clang clang
  local release
  release=$(clang -dumpversion)
  # Without the second, reports have addresses in place of names.
  system_packages "libclang-rt-${release%%.*}-dev" "llvm-${release%%.*}"
  say "Building in build-fuzz/"
  [[ -f build-fuzz/build.ninja ]] || quietly cmake -S . -B build-fuzz -G Ninja -DTIEBEAM_FUZZ=ON \
    -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_C_FLAGS='-O1 -gline-tables-only' \
    -DCMAKE_CXX_COMPILER=clang++ -DTIEBEAM_SANITIZE=address,undefined
  quietly cmake --build build-fuzz --parallel "$(nproc)" --target fuzzers
  PYTHONPATH=tests python3 -m fuzz.seeds build-fuzz/seeds
  quietly build-fuzz/bin/record_seeds build-fuzz/seeds
}

fuzz() {
  local seeds=build-fuzz/seeds/$1 log=build-fuzz/$1.log inputs flags
  inputs=("$seeds"/*)
  [[ ! -d tests/fuzz/findings/$1 ]] || inputs+=("tests/fuzz/findings/$1"/*)
  flags=(-seed_inputs="$(IFS=,; echo "${inputs[*]}")" -dict="$seeds.dict" -reload=0 -entropic=0 -timeout=120
    -rss_limit_mb=4096 -artifact_prefix="build-fuzz/$1-")
  if [[ $seconds ]]; then
    mkdir -p "build-fuzz/corpus/$1"
    flags+=(-max_total_time="$seconds" "build-fuzz/corpus/$1")
  else
    # Mutations that copy the operands of comparisons would copy addresses, which vary.
    flags+=(-seed=1 -runs=4000 -use_cmp=0)
  fi
  if UBSAN_OPTIONS=print_stacktrace=1 "build-fuzz/bin/fuzz_$1" "${flags[@]}" >"$log" 2>&1; then
    printf '%-12s %s\n' "$1" "$(grep -a DONE "$log")"
  else
    tail -n 80 "$log"
    say "$1 FAILED: see $log"
    return 1
  fi
}

build
export seconds
export -f fuzz say
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$@"' fuzz
