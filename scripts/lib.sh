# shellcheck shell=bash
# Set-up steps that the other scripts share. Source it from the root of the checkout. Each step does
# nothing when its work is already done, and prints to standard error.

# Where need_go puts a Go of our own, if the machine's is too old.
go_release=go1.26.8
go_folder=$(realpath -m "${TIEBEAM_CACHE:-.cache}/$go_release")
PATH=$go_folder/bin:$PATH

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "$* failed:"$'\n'"$output"
}

# locked NAME COMMAND...: suites run side by side, so each set-up step waits for others of its name.
locked() {
  mkdir -p .cache
  (flock 9; "${@:2}") 9>".cache/$1.lock"
}

# wait_for PID...: fails if any of them did, once all have ended.
wait_for() {
  local pid status=0
  for pid; do wait "$pid" || status=1; done
  return $status
}

# run_all FUNCTION NAME...: calls FUNCTION NAME for each, carries on after a failure, and sums up.
run_all() {
  local function=$1 name start status summary='' failed=0
  for name in "${@:2}"; do
    say "$function $name"
    start=$SECONDS
    # Not in a condition, where the shell would ignore `set -e` inside the function.
    set +e
    (set -e; "$function" "$name")
    status=$?
    set -e
    if ((status == 0)); then status=ok; else status=FAILED failed=1; fi
    summary+=$(printf '\n  %-8s %-6s %4d s' "$name" $status $((SECONDS - start)))
  done
  say "$function:$summary"
  return $failed
}

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# system_packages DEBIAN_PACKAGE...
system_packages() {
  local package absent=() as_root=()
  if ! has_apt; then
    say "Not Debian or Ubuntu. If a step fails, install this system's packages for: $*"
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      absent+=("$package")
  done
  ((${#absent[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${absent[*]}"
    as_root=(sudo)
  fi
  say "Installing ${absent[*]}"
  mkdir -p .cache
  # Set-up steps run side by side, and apt fails rather than waits when its lists are locked.
  local apt=(flock .cache/apt.lock "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
    apt-get -o DPkg::Lock::Timeout=600 -qq)
  "${apt[@]}" update >&2 || say "Some package lists could not be updated"
  quietly "${apt[@]}" install -y --no-install-recommends "${absent[@]}"
}

# need_tool PROGRAM DEBIAN_PACKAGE: installs the package unless the program is already on PATH.
need_tool() {
  command -v "$1" >/dev/null || system_packages "$2"
  command -v "$1" >/dev/null || die "install $1, and put it on PATH"
}

# listed_packages GROUP...: installs those groups of scripts/packages.txt, or `all`.
listed_packages() {
  local packages
  mapfile -t packages < <(awk -v groups=" $* " \
    '/^[a-z]/ && (groups == " all " || index(groups, " " $1 " ")) {print $2}' scripts/packages.txt)
  system_packages "${packages[@]}"
}

python_environment() { locked venv install_python_packages; }

install_python_packages() {
  local python=${PYTHON:-python3}
  if [[ ! -x .venv/bin/pip ]]; then
    need_tool "$python" python3
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
      die "Beam needs Python 3.10 or later: name one in PYTHON"
    "$python" -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
    quietly "$python" -m venv .venv
  fi
  if ! cmp -s scripts/requirements.txt .venv/requirements.txt; then
    say "Installing Python packages in .venv"
    quietly .venv/bin/python -m pip install --disable-pip-version-check -r scripts/requirements.txt
    cp --remove-destination scripts/requirements.txt .venv/requirements.txt
  fi
  # An editable install, without the second build of the C code that pip would make.
  local site
  site=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  # Neither is written again, since a running suite may be reading it.
  local shim=$PWD/sdk-shims/python
  grep -qsxF "$shim" "$site/tiebeam.pth" || echo "$shim" >"$site/tiebeam.pth"
  [[ -L .venv/bin/tiebeam ]] || ln -sf ../../build/bin/tiebeam .venv/bin/tiebeam
}

# side_packages NAME: installs scripts/requirements-NAME.txt in .venv/NAME, for other versions than
# those of .venv, whose dependencies they use.
side_packages() { locked "$1" install_side_packages "$1"; }

install_side_packages() {
  local folder=.venv/$1 list=scripts/requirements-$1.txt
  ! cmp -s "$list" "$folder/requirements.txt" || return 0
  say "Installing $list in $folder"
  rm -rf "$folder"
  quietly .venv/bin/python -m pip install --disable-pip-version-check --no-deps --no-compile \
    --target "$folder" -r "$list"
  cp "$list" "$folder/requirements.txt"
}

# [only_targets=NAMES] cmake_build FOLDER CMAKE_ARGUMENT...: the arguments apply when the folder is
# first configured.
cmake_build() { locked "$1" configure_and_build "$@"; }

configure_and_build() {
  say "Building in $1/"
  local absence=$1/duckdb/absent.txt
  if [[ ! -f $1/build.ninja ]]; then
    quietly cmake -S . -B "$1" -G Ninja "${@:2}"
  elif [[ -f $absence ]]; then
    quietly cmake "$1" # Tries the download again.
  fi
  local targets
  read -ra targets <<<"${only_targets:-all}"
  quietly cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]}"
  [[ -f $absence ]] || return 0
  [[ -z ${CI:-} ]] || die "$(<"$absence")"
  say "$(<"$absence")"
}

# A new compiler's new warning must not stop a user's build, so only CI makes it an error here.
build_optimised() {
  listed_packages build
  # The tests of the image and the packages compile the same files in other folders. The
  # language is part of ccache's key.
  if command -v ccache >/dev/null; then
    local -x CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
    local -x CCACHE_BASEDIR=$PWD LANG=C.UTF-8
  fi
  cmake_build build -DCMAKE_BUILD_TYPE=Release -DTIEBEAM_TESTS=OFF -DTIEBEAM_WERROR="${CI:-OFF}"
}

build_sanitized() {
  listed_packages build test
  python_environment # For Arrow, librdkafka and Beam's coder examples.
  cmake_build build-asan -DCMAKE_BUILD_TYPE=Debug -DTIEBEAM_SANITIZE=address,undefined \
    -DTIEBEAM_WERROR=ON
}

build_thread_sanitized() {
  listed_packages build
  only_targets='tiebeam sql' cmake_build build-tsan -DCMAKE_BUILD_TYPE=Debug \
    -DTIEBEAM_SANITIZE=thread -DTIEBEAM_TESTS=OFF
}

# The program and the Python package. The build takes Arrow and librdkafka from .venv, so it must
# come last; the first time, all the rest of it compiles during the download.
prepare() {
  if [[ ! -d .venv ]]; then
    listed_packages build # Here, so that sudo asks for its password before anything else prints.
    python_environment &
    local download=$!
    build_optimised &
    wait_for $download $!
  fi
  python_environment
  build_optimised
}

need_java() {
  need_tool javac default-jdk-headless
  need_tool mvn maven
}

# The Go of a Debian release is older than Beam needs, but any Go can download a newer one: it is a
# module, with a published checksum.
need_go() {
  need_tool go golang-go
  local found least
  found=$(cd / && go env GOVERSION)
  least=go$(awk '$1 == "go" {print $2}' sdk-shims/go/go.mod)
  ! printf '%s\n' "$least" "$found" | sort --version-sort --check=quiet || return 0
  [[ ${GOTOOLCHAIN:-} != local ]] ||
    die "Beam needs $least, not $found: install it, or unset GOTOOLCHAIN to have it downloaded"
  say "Downloading $go_release, since Beam cannot use $found"
  locked go install_go
  hash -r
}

install_go() {
  [[ ! -d $go_folder ]] || return 0
  local module copy file
  module=golang.org/toolchain@v0.0.1-$go_release.$(go env GOHOSTOS)-$(go env GOHOSTARCH)
  (cd / && quietly go mod download "$module")
  mkdir -p "$(dirname "$go_folder")"
  copy=$(mktemp -d "$go_folder.XXXX")
  cp -RT --no-preserve=mode "$(go env GOMODCACHE)/$module" "$copy"
  # A module can hold neither programs nor other modules.
  chmod -R a+rx "$copy/bin" "$copy/pkg/tool"
  find "$copy" -name _go.mod | while read -r file; do mv "$file" "${file%_go.mod}go.mod"; done
  mv -T "$copy" "$go_folder"
}

# prepare_runner prism|flink|spark
prepare_runner() {
  if [[ $1 == prism ]]; then need_go; else need_java; fi
  say "Preparing $1"
  quietly sh scripts/setup-runner.sh "$1"
}
