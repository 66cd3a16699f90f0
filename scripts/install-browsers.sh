#!/bin/sh
# Installs the browsers that the tests drive, and MkDocs. $CHROMIUM, $FIREFOX and $WEBKIT_DRIVER may name ones that are not on PATH.
set -eu

missing=
need() {
	command -v "$1" >/dev/null || missing="$missing $2"
}
need "${CHROMIUM:-chromium}" chromium
need "${FIREFOX:-firefox-esr}" firefox-esr
need "${WEBKIT_DRIVER:-WebKitWebDriver}" webkit2gtk-driver
need xvfb-run xvfb
need xauth xauth
need mkdocs mkdocs
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
	echo "The browser tests need these packages, by Debian's names:$missing." >&2
	exit 1
fi
as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}
as_root apt-get update -qq
# shellcheck disable=SC2086 # a list of package names
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
