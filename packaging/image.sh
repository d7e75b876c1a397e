#!/usr/bin/env bash
# Builds a Dockerfile into an OCI archive, with no daemon and no registry.
# usage: image.sh NAME ARCHIVE [the arguments of `buildah build`]
set -euo pipefail

name=$1 archive=$2
work=$(mktemp -d)
# A store of its own, so that the user's images stay as they are and the stand-in below is never taken for the real one.
buildah=(buildah --root "$work/store" --runroot "$work/run" --storage-driver vfs)
trap '"${buildah[@]}" rm --all >/dev/null; "${buildah[@]}" rmi --all >/dev/null; rm -rf "$work"' EXIT

quietly() {
  "$@" >"$work/log" 2>&1 || {
    cat "$work/log" >&2
    exit 1
  }
}

# In place of the registry's debian:12-slim: a minimal Debian with no manuals, no caches of apt and no daemons.
quietly mmdebstrap --quiet --variant=minbase --hook-dir=/usr/share/mmdebstrap/hooks/merged-usr \
  --aptopt='Dir::Cache::pkgcache ""' --aptopt='Dir::Cache::srcpkgcache ""' \
  --dpkgopt='path-exclude=/usr/share/man/man?/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
  --customize-hook="printf '#!/bin/sh\nexit 101\n' | install /dev/stdin \"\$1/usr/sbin/policy-rc.d\"" \
  --customize-hook="truncate --size=0 \"\$1/etc/hostname\" \"\$1/etc/resolv.conf\"" \
  bookworm "$work/base.tar"
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" "$work/base.tar" / >/dev/null
"${buildah[@]}" config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
"${buildah[@]}" commit --quiet --rm "$base" docker.io/library/debian:12-slim >/dev/null

quietly "${buildah[@]}" build --isolation chroot --pull-never --tag "$name" "${@:3}"
"${buildah[@]}" push --quiet "$name" "oci-archive:$work/image.tar:$name"
mv "$work/image.tar" "$archive"
