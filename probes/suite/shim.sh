#!/bin/sh
# Stands first on PATH under the names of several programs, so that it is reached from behind any script.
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

# Ends a runner with its exit code. If it has reported, the code goes to Pawl instead, so that `a && b` reaches b.
finish() {
  set -- "$1" "$probes"/reports/*
  [ "$1" != 0 ] && [ -e "$2" ] && [ -z "$PAWL_AS_WRITTEN" ] && echo "$1" >"$probes/exit-code" && exit 0
  exit "$1"
}

case $name in
  go | cargo | mvn) . "$probes/$name.sh" ;;
  # A script may have set these variables afresh.
  node)
    case $NODE_OPTIONS in
      *"$probes"*) ;;
      *) export NODE_OPTIONS="$PAWL_NODE_OPTIONS $NODE_OPTIONS" ;;
    esac ;;
  *)
    case $PYTHONPATH in
      *"$probes"*) ;;
      *) export PYTHONPATH="$PAWL_PYTHONPATH${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac ;;
esac

case "/$name $* " in
  "/node"*" --test "* | */jest\ * | */jest.js\ * | */vitest\ * | */vitest.mjs\ * | */mocha\ * | */mocha.js\ * | */_mocha\ * | \
    */pytest\ * | *" -m pytest "* | *" run pytest "* | *" -m unittest "* | *"manage.py test "*)
    "$real" "$@"
    finish $? ;;
esac
exec "$real" "$@"
