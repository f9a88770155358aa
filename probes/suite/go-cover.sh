#!/bin/sh
# `go test -exec` starts each package's test program through this, so that each writes a cover profile of its own.
out=${0%/*}/coverage/go-$$
program=$1
shift
printf '%s\n' "$PWD" >"$out.folder"
exec "$program" "-test.coverprofile=$out.profile" "$@"
