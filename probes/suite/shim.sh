#!/bin/sh
# Linked into a folder at the front of PATH under the name of each wrapped program, so it works behind any script.
# It runs the adapters' wrapper code, which can use "$@", $real (the program), $probes (the run's folder), `begin` and
# `finish`. If that code does not exit, the real program runs.
name=${0##*/}
bin=${0%/*}

# The real program is the next of this name on PATH.
rest=":$PATH:"
rest=${rest##*:"$bin":}
real=
while [ -z "$real" ] && [ -n "$rest" ]; do
  [ -f "${rest%%:*}/$name" ] && [ -x "${rest%%:*}/$name" ] && real=${rest%%:*}/$name
  rest=${rest#*:}
done
[ -n "$real" ] || { echo "sh: $name: not found" >&2; exit 127; }

# A version manager such as pyenv may hand the call back to PATH, where it must not find this again.
call="$name $# $1 $2"
if [ "$PAWL_CALL" = "$call" ]; then
  rest=":$PATH:"
  rest=${rest%%:"$bin":*}:${rest##*:"$bin":}
  rest=${rest#:}
  PATH=${rest%:}
  exec "$real" "$@"
fi
export PAWL_CALL="$call"
[ "$PAWL_PROBES/bin" = "$bin" ] || exec "$real" "$@"

probes=$PAWL_PROBES

# Exits with a runner's code. If the runner has reported, Pawl gets the code instead, so that `a && b` reaches b.
finish() {
  set -- "$1" "$probes"/reports/*
  [ "$1" != 0 ] && [ -e "$2" ] && [ -z "$PAWL_AS_WRITTEN" ] && echo "$1" >"$probes/exit-code" && exit 0
  exit "$1"
}

# Call when this is a test run. Sets $report, to which the wrapper adds an extension, and unsets PAWL_PROBES so that
# a runner started by a test is left alone.
begin() {
  unset PAWL_PROBES
  report=$probes/reports/$(date +%s)-$$
}

. "$probes/wrappers/$name"
exec "$real" "$@"
