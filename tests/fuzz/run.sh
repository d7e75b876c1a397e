#!/usr/bin/env bash
# Fuzzes each parser for SECONDS under ASan and UBSan. The corpus, and any input that fails, stay in build-fuzz/.
set -euo pipefail

seconds=${1:?usage: tests/fuzz/run.sh SECONDS [TARGET...]}
shift
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
cmake -B build-fuzz -G Ninja --log-level=WARNING -DRELIGHT_FUZZ=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all" >/dev/null
cmake --build build-fuzz --target fuzzer --parallel "$(nproc)"
fuzzer=build-fuzz/tests/fuzz/fuzzer

targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(RELIGHT_FUZZ_TARGET='' "$fuzzer")
for target in "${targets[@]}"; do
  corpus=build-fuzz/corpus/$target
  mkdir -p "$corpus"
  if ! RELIGHT_FUZZ_TARGET=$target "$fuzzer" "$corpus" -max_total_time="$seconds" -max_len=512 -timeout=10 \
    -artifact_prefix="$corpus-" 2>"$corpus.log"; then
    tail -n 60 "$corpus.log" >&2
    echo "$target failed. To repeat it: RELIGHT_FUZZ_TARGET=$target $fuzzer FILE" >&2
    exit 1
  fi
  echo "$target: $(tail -n 1 "$corpus.log")"
done
