#!/usr/bin/env bash
# Builds a checkout's deploy/Dockerfile, with a tarball that is already made in place of its stage `build`.
# usage: image_of_tarball.sh NAME ARCHIVE CHECKOUT TARBALL
set -euo pipefail

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/opt/relight"
tar -xpzf "$4" -C "$stage/opt/relight" --strip-components=1
chmod 755 "$stage/opt/relight"
"$(dirname "$0")/image.sh" "$1" "$2" --build-context "build=$stage" --file "$3/deploy/Dockerfile" "$3"
