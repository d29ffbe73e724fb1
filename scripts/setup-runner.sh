#!/bin/sh
# setup-runner.sh prism|flink|spark: fetch a Beam runner into the cache, unless it is there.
# Needs go (prism), or java and mvn (flink, spark).
# setup-runner.sh kafka|connectors|expansion: the same for a Kafka broker, and for Beam's Java
# connectors and expansion service.
# setup-runner.sh loopback: build the library that keeps their JVMs on loopback.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${TIEBEAM_CACHE:-$root/.cache}
beam_version=2.77.0

# Prism listens on every interface and has no flag to say otherwise, so this builds it from a
# copy of its source with that one address changed to loopback.
build_prism() {
    binary=$cache/prism-$beam_version
    [ -x "$binary" ] && return
    module=github.com/apache/beam/sdks/v2@v$beam_version
    (cd / && go mod download "$module")
    original=$(go env GOMODCACHE)/$module
    copy=$(mktemp -d)
    trap 'rm -rf "$copy"' EXIT
    cp -R --no-preserve=mode "$original/go" "$original/go.mod" "$original/go.sum" "$copy"
    server=$copy/go/pkg/beam/runners/prism/internal/jobservices/server.go
    sed -i 's/Sprintf(":%d", port)/Sprintf("127.0.0.1:%d", port)/' "$server"
    grep -q '"127.0.0.1:%d"' "$server" || {
        echo "Prism's listener has moved: update $0" >&2
        exit 1
    }
    go build -C "$copy" -buildvcs=false -ldflags=-w -o "$binary" ./go/cmd/prism
}

resolve_classpath() {
    pom=$root/tests/runners/jvm/pom.xml
    classpath=$cache/$1.classpath
    [ -s "$classpath" ] && cmp -s "$pom" "$classpath.pom" && return
    mvn --batch-mode --quiet --file "$pom" --activate-profiles "$1" \
        org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath \
        -Dmdep.outputFile="$classpath"
    cp "$pom" "$classpath.pom"
}

build_loopback_guard() {
    source=$root/tests/runners/loopback_only.c
    library=$cache/loopback_only.so
    [ -f "$library" ] && cmp -s "$source" "$library.c" && return
    "${CC:-cc}" -shared -fPIC -O2 -D_GNU_SOURCE -o "$library.new" "$source"
    mv "$library.new" "$library"
    cp "$source" "$library.c"
}

mkdir -p "$cache"
# Suites that run side by side may ask for the same one.
exec 9>"$cache/runner-${1:-}.lock"
flock 9
case ${1:-} in
prism) build_prism ;;
flink | spark | kafka | connectors | expansion) resolve_classpath "$1" ;;
loopback) build_loopback_guard ;;
*)
    echo "usage: $0 prism|flink|spark|kafka|connectors|expansion|loopback" >&2
    exit 2
    ;;
esac
