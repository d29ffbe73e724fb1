#!/usr/bin/env bash
# ./dev lint [PART...]
set -euo pipefail
source scripts/lib.sh

# sources PATTERN...: the project's files, committed or not, each ended by a NUL. The frozen
# files of past releases are left out, since no finding could be fixed.
sources() {
  git ls-files -z --cached --others --exclude-standard -- "$@" ':!tests/compatibility/[0-9]*' |
    while IFS= read -rd '' file; do [[ ! -f $file ]] || printf '%s\0' "$file"; done
}

# lint_c STATES: the analyser leaves a function after so many, and its time grows with them.
lint_c() {
  local budget=(-Xclang -analyzer-config -Xclang "max-nodes=$1")
  sources '*.c' '*.h' '*.cc' '*.hh' | xargs -0 clang-format --dry-run --Werror
  build_sanitized # Compiler warnings are errors there.
  sources '*.c' | nice -n 19 xargs -0 -P "$(nproc)" -n 4 clang-tidy -p build-asan --quiet \
    --warnings-as-errors='*' "${budget[@]/#/--extra-arg=}" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}

lint_python() {
  python_environment
  .venv/bin/ruff format --check --quiet
  .venv/bin/ruff check
  .venv/bin/mypy
}

lint() {
  case $1 in
    c) lint_c 10000 ;;
    deep) lint_c 225000 ;; # Its own default.
    python) lint_python ;;
    shell) sources dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources ;;
    java | go) "need_$1"; bash "scripts/lint-$1.sh" ;;
    *) die "no part '$1': choose from c, deep, python, shell, java, go" ;;
  esac
}

listed_packages lint
(($#)) || set -- python shell go java c
run_all lint "$@"
