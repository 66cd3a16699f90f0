#!/bin/sh
# fuzz.sh DURATION: runs every fuzz target for that long. Go keeps a failing input under the package's testdata/fuzz.
status=0
for package in $(go list ./...); do
	for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz'); do
		echo "== $package $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" -fuzzminimizetime 2s "$package" || status=1
	done
done
exit $status
