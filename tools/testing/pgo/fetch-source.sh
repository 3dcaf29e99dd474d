#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: fetch-source.sh PACKAGE DIR
# Unpacks a source package of Debian 12 as DIR.
set -euo pipefail
setup=$(dirname "$(readlink -f "$0")")/../setup
# shellcheck source=tools/testing/setup/common.sh
. "$setup/common.sh"
# shellcheck source=tools/testing/setup/debian.sh
. "$setup/debian.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
debian_open "$work/apt" deb-src bookworm amd64
cd "$work"
logged download.log debian_apt apt-get source --download-only "$1"
logged unpack.log dpkg-source -x ./*.dsc "$2"
