# From the root of the checkout:
#   docker build -f docker/Dockerfile -t tiebeam .
#   docker build -f docker/Dockerfile -t tiebeam:core --target core .

ARG BASE_IMAGE=docker.io/library/debian:bookworm-slim

FROM ${BASE_IMAGE} AS build
ARG DEBIAN_FRONTEND=noninteractive
WORKDIR /src

COPY scripts/packages.txt scripts/
RUN apt-get update \
 && awk '$1 == "build" {print $2}' scripts/packages.txt \
  | xargs apt-get install -y --no-install-recommends ca-certificates ccache python3-pip

# The same Arrow and librdkafka as the Python wheel's.
COPY pyproject.toml ./
RUN pip install --no-cache-dir --no-compile --no-deps --only-binary :all: --target /wheels \
      "$(grep -o 'pyarrow==[0-9.]*' pyproject.toml)" \
      "$(grep -o 'confluent-kafka==[0-9.]*' pyproject.toml)"

COPY . ./
ARG CMAKE_ARGS=
ARG CCACHE_DIR=/var/cache/ccache
# DuckDB is downloaded from a Go module proxy.
ARG GOPROXY=
ARG TIEBEAM_CACHE=/var/cache/tiebeam
RUN --mount=type=cache,target=/var/cache/ccache --mount=type=cache,target=/var/cache/tiebeam \
    export LANG=C.UTF-8 CCACHE_BASEDIR=/src \
      CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache \
 && cmake -S . -B build -G Ninja -DTIEBEAM_TESTS=OFF -DTIEBEAM_TEST_KIT=OFF \
      -DTIEBEAM_PYARROW=/wheels/pyarrow -DTIEBEAM_CONFLUENT_KAFKA=/wheels ${CMAKE_ARGS} \
 && cmake --build build --parallel "$(nproc)" \
 && cmake --install build --prefix /out --strip

# The names of the libraries' packages change with the base, so the binaries are asked for them.
WORKDIR /out
RUN mkdir debian && touch debian/control \
 && needs() { dpkg-shlibdeps -O --ignore-missing-info "$@" | cut -d= -f2-; } \
 && needs bin/tiebeam >/core.depends \
 && needs -l/out/lib/tiebeam/arrow -l/out/lib/tiebeam/rdkafka \
      lib/tiebeam/*.so lib/tiebeam/arrow/adapter.so lib/tiebeam/duckdb/libduckdb.so \
      >/full.depends \
 && test -s /core.depends -a -s /full.depends


# Files, row transforms, joins and plugins.
FROM ${BASE_IMAGE} AS core
ARG DEBIAN_FRONTEND=noninteractive
COPY --from=build /core.depends /tmp/
RUN apt-get update \
 && apt-get satisfy -y --no-install-recommends "$(cat /tmp/core.depends)" \
 && apt-get clean && rm -r /tmp/core.depends /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --create-home --shell /usr/sbin/nologin tiebeam
COPY LICENSE /usr/local/share/doc/tiebeam/
COPY --from=build /out/bin/ /usr/local/bin/

# A number, so that Kubernetes can see that it is not root.
USER 10001:10001
WORKDIR /home/tiebeam
HEALTHCHECK --interval=15s --timeout=10s --start-period=5s CMD ["tiebeam", "health"]
# A runner's boot arguments take the place of `serve`, and make the container a worker.
ENTRYPOINT ["tiebeam"]
CMD ["serve"]


# Adds queries, databases, Kafka, Parquet, Delta Lake and object storage.
FROM core AS full
ARG DEBIAN_FRONTEND=noninteractive
USER root
COPY --from=build /full.depends /tmp/
RUN apt-get update \
 && apt-get satisfy -y --no-install-recommends ca-certificates "$(cat /tmp/full.depends)" \
 && apt-get clean && rm -r /tmp/full.depends /var/lib/apt/lists/*
COPY --from=build /out/lib/tiebeam/ /usr/local/lib/tiebeam/
USER 10001:10001
