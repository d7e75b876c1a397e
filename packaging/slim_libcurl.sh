#!/usr/bin/env bash
# Builds the tarball's libcurl from Debian's patched source, with only HTTP, TLS and proxies. Debian's own build loads
# twenty more libraries, which costs every command about 2 ms.
# usage: slim_libcurl.sh FOLDER
set -euo pipefail

folder=$(realpath -m "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The machine's own mirrors, with lists apart from its own, so that this needs no root.
mkdir -p sources lists/partial
[[ ! -f /etc/apt/sources.list ]] || sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >sources/debian.list
[[ ! -f /etc/apt/sources.list.d/debian.sources ]] ||
  sed 's/^Types:.*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >sources/debian.sources
apart=(-qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$work/sources"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work")
apt-get "${apart[@]}" update
apt-get "${apart[@]}" source curl >/dev/null
source=$(echo curl-*/)
version=$(dpkg-parsechangelog --file "$source/debian/changelog" --show-field Version)
[[ $(cat "$folder/version" 2>/dev/null) != "$version" ]] || exit 0

echo 'CURL_OPENSSL_4 { global: curl_*; local: *; };' >versions.map # as the program was linked against
CFLAGS="$(dpkg-buildflags --get CPPFLAGS) $(dpkg-buildflags --get CFLAGS)" \
LDFLAGS="$(dpkg-buildflags --get LDFLAGS) -s -Wl,--version-script=$work/versions.map" \
  cmake -S "$source" -B build -G Ninja --log-level=ERROR -Wno-dev -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF \
  -DENABLE_MANUAL=OFF -DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON -DUSE_NGHTTP2=ON -DCURL_USE_LIBSSH2=OFF \
  -DCURL_USE_LIBPSL=OFF -DUSE_LIBIDN2=OFF -DCURL_ZLIB=OFF -DCURL_CA_PATH=/etc/ssl/certs \
  -DCURL_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt >/dev/null
cmake --build build >/dev/null
install -D --mode 644 build/lib/libcurl.so.4 "$folder/libcurl.so.4"
install --mode 644 "$source/debian/copyright" "$folder/copyright"
echo "$version" >"$folder/version"
