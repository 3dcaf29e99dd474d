#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Prints the path of a pristine Linux 6.12 tree, unpacked once from Debian's package.
# Nothing may write to that tree. Delete it to move to a newer 6.12.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/testing/setup/common.sh
. "$here/common.sh"

package=linux-source-6.12
tree=$CACHE/$package

# Package lists of our own need no root, and leave the system's alone.
private_apt() {
	apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" \
		-o APT::Sandbox::User="$(id -un)" "${sources[@]}" "$@"
}

download() {
	private_apt update || true
	private_apt download "$package"
}

# Ubuntu has no 6.12. debootstrap knows where Debian's archive is.
use_debian_archive() {
	local mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg

	"$here/install-packages.sh" debian-archive
	mirror=$(sed -n 's/^DEF_MIRROR="\(.*\)"$/\1/p' /usr/sbin/debootstrap | head -n 1)
	echo "deb [signed-by=$keyring] ${BRPERF_DEBIAN_MIRROR:-$mirror} bookworm main" >debian.list
	sources=(-o Dir::Etc::SourceList="$work/debian.list" -o Dir::Etc::SourceParts=-)
}

lock_cache_entry $package
if [ ! -d "$tree" ]; then
	say "unpacking Debian's $package into $CACHE (once)"
	work=$tree.partial
	sources=()
	rm -rf "$work"
	mkdir -p "$work/lists/partial" "$work/cache"
	cd "$work"
	if [ -n "${BRPERF_DEBIAN_MIRROR:-}" ] || ! download >&2; then
		use_debian_archive
		download >&2 || die "cannot download $package; set BRPERF_DEBIAN_MIRROR to a Debian mirror"
	fi
	dpkg-deb --fsys-tarfile ./*.deb | tar -xO "./usr/src/$package.tar.xz" | xz -dT0 | tar -x
	mv $package "$tree"
	cd /
	rm -rf "$work"
fi
echo "$tree"
