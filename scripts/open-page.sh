#!/bin/sh
# Opens the built page, or shows the example in the terminal where there is no display.
page=$PWD/dist/symdrop.html

if [ "$(uname)" = Darwin ] && [ -z "${SSH_CONNECTION-}" ]; then
	open "$page" && exit
elif [ -n "${DISPLAY-}${WAYLAND_DISPLAY-}" ] && command -v xdg-open >/dev/null; then
	xdg-open "$page" && exit
fi
dist/symdrop testdata/example/files || exit
printf '\nThat was the example, from the command. The page is %s\n' "$page"
