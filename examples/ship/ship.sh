#!/usr/bin/env bash
# Takes a service from its first calls to production: capture, tune, report, export, embed and run.
# Usage: ship.sh [the folder that warptune is installed or built in]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
prefix=$(cd "${1:-$here/../../../..}" && pwd)
warptune=$prefix/bin/warptune
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

build() {
  cmake -S "$here" -B build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_SKIP_RPATH=ON "$@" >/dev/null
  cmake --build build >/dev/null
}

# The service runs as usual, and leaves a record of its calls.
build
cp "$here/../matmul.cu" .
LD_LIBRARY_PATH=$prefix/lib WARPTUNE_CAPTURE=calls.wtc build/service 16 200 200 200 200 256
rm matmul.cu

# The capture holds the source, so any host can tune it.
"$warptune" tune calls.wtc -o table.json
"$warptune" report table.json -o report.html
"$warptune" export calls.wtc --table table.json -o kernels.wtb
build -DBUNDLE="$work/kernels.wtb"

# Production has the program and the library, but no source, bundle file, cache, compiler or toolkit.
mkdir -p production/lib
cp build/service production
cp "$prefix"/lib/*.so* production/lib
rm -rf build calls.wtc table.json kernels.wtb
cd production
env -u WARPTUNE_CACHE_LAYERS LD_LIBRARY_PATH="lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" WARPTUNE_CACHE=/dev/null/none \
  CUDA_HOME=/nonexistent PATH= ./service 16 200 1000 | tee result
grep -q '^3 calls on .*, misses: 1$' result
