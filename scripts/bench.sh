#!/usr/bin/env bash
# ./dev bench [NAME] [ARGUMENT...]: runs tests/bench/NAME.py.
set -euo pipefail
source scripts/lib.sh

list_benchmarks() {
  local file
  echo "usage: ./dev bench [NAME] [ARGUMENT...]. The default NAME is jobs. Each takes --help."
  for file in tests/bench/[a-z]*.py; do
    printf '\n  %-11s %s' "$(basename "$file" .py)" "$(sed -n '1s/"""//gp' "$file")"
  done
  echo
}

# bench_package NAME: installs one package of scripts/requirements-bench.txt.
bench_package() {
  local pinned
  pinned=$(grep "^$1==" scripts/requirements-bench.txt)
  [[ $(.venv/bin/python -m pip freeze) != *"$pinned"* ]] || return 0
  say "Installing $pinned in .venv"
  quietly .venv/bin/python -m pip install --disable-pip-version-check "$pinned"
}

name="jobs"
case ${1:--} in
  help | -h | --help) list_benchmarks && exit ;;
  -*) ;;
  *) name=$1 && shift ;;
esac
[[ -f tests/bench/$name.py ]] || die "no benchmark '$name'"$'\n'"$(list_benchmarks)"

prepare
case $name in
  jobs) if [[ $* != *--only* || $* == *spark* ]]; then need_java; bench_package pyspark; fi ;;
  tpch) bench_package tpchgen-cli ;;
  flink | expansion) prepare_runner "$name" ;;
  flink_memory) prepare_runner flink ;;
  chain) prepare_runner flink; prepare_runner spark; [[ $* != *prism* ]] || prepare_runner prism ;;
  sql) listed_packages sql; prepare_runner connectors ;;
  sql_write) listed_packages sql ;;
  kafka) prepare_runner connectors ;;
esac
PYTHONPATH=$PWD/tests exec .venv/bin/python -m "bench.$name" "$@"
