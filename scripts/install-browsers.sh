#!/bin/sh
# Installs the browsers that the tests drive, unless they are on PATH or named by $CHROMIUM and $FIREFOX.
set -eu

missing=
command -v "${CHROMIUM:-chromium}" >/dev/null || missing="chromium"
command -v "${FIREFOX:-firefox-esr}" >/dev/null || missing="$missing firefox-esr"
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
	echo "The browser tests need $missing. Install them, or set CHROMIUM and FIREFOX to the browsers' paths." >&2
	exit 1
fi
as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}
as_root apt-get update -qq
# shellcheck disable=SC2086 # a list of package names
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
