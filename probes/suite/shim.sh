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
[ "$PAWL_PROBES/bin" = "$bin" ] || exec "$real" "$@"

probes=$PAWL_PROBES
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
exec "$real" "$@"
