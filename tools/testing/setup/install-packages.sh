#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: install-packages.sh LIST...
# Installs what is missing from packages/LIST.txt.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/testing/setup/common.sh
. "$here/common.sh"

is_installed() {
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ] ||
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$1:$native" 2>/dev/null)" = installed ]
}

wanted=$(for list; do sed 's/#.*//' "$here/packages/$list.txt" || exit; done | sort -u | xargs)
if ! command -v dpkg-query >/dev/null; then
	say "this is not Debian or Ubuntu, so nothing is installed; you need the likes of: $wanted"
	exit 0
fi

native=$(dpkg --print-architecture)
missing=()
for package in $wanted; do
	is_installed "$package" || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

say "installing with apt-get: ${missing[*]}"
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
"${apt[@]}" update || say "some package lists could not be refreshed; trying with those at hand"
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
