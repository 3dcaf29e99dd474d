# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Downloads from Debian's archive with package lists of our own. Nothing is installed.

# Prints the address of Debian's archive: the system's own, or else the one that debootstrap knows.
debian_mirror() {
	local mirror=${BRPERF_DEBIAN_MIRROR:-}

	# shellcheck disable=SC2016 # apt expands the field
	[ -n "$mirror" ] || mirror=$(apt-get indextargets --format '$(REPO_URI)' \
		'Origin: Debian' 'Label: Debian' | sed -n 1p)
	if [ -z "$mirror" ]; then
		"$(dirname "${BASH_SOURCE[0]}")/install-packages.sh" debian-archive
		mirror=$(sed -n 's/^DEF_MIRROR="\(.*\)"$/\1/p' /usr/sbin/debootstrap | sed -n 1p)
	fi
	echo "$mirror"
}

# Usage: debian_open DIR deb|deb-src SUITE ARCH
# Fetches the package lists into DIR, for the calls of debian_apt that follow.
debian_open() {
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror

	[ -e $keyring ] || "$(dirname "${BASH_SOURCE[0]}")/install-packages.sh" debian-archive
	mirror=$(debian_mirror)
	# Security updates have an archive of their own, beside the main one.
	[[ $3 != *-security ]] || mirror=${mirror%/}-security

	mkdir -p "$1/lists/partial" "$1/cache/archives/partial"
	: >"$1/status"
	echo "$2 [signed-by=$keyring] $mirror $3 main" >"$1/sources.list"
	debian_options=(-o Dir::State::Lists="$1/lists" -o Dir::State::Status="$1/status"
		-o Dir::Cache="$1/cache" -o Dir::Etc::SourceList="$1/sources.list"
		-o Dir::Etc::SourceParts=- -o APT::Architecture="$4" -o APT::Architectures="$4"
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Debug::NoLocking=1)
	debian_apt apt-get -qq --error-on=any update >&2 ||
		die "cannot read Debian's $3 archive; set BRPERF_DEBIAN_MIRROR to a Debian mirror"
}

# Usage: debian_apt apt-get|apt-cache ARGUMENT...
debian_apt() {
	"$1" "${debian_options[@]}" "${@:2}"
}
