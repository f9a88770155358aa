# Sourced by shim.sh: restores the probe if a script overwrote NODE_OPTIONS, and captures a runner's exit code.
case $NODE_OPTIONS in
  *"$probes"*) ;;
  *) export NODE_OPTIONS="$PAWL_NODE_OPTIONS $NODE_OPTIONS" ;;
esac

case " $* " in
  *" --test "* | */jest\ * | */jest.js\ * | */vitest\ * | */vitest.mjs\ * | */mocha\ * | */mocha.js\ * | */_mocha\ *)
    "$real" "$@"
    finish $? ;;
  # These report on standard output, so an empty file shows that one has started.
  */tape\ * | */tap\ * | */ava\ *)
    : >"$probes/reports/$$.started"
    case $1 in */ava) set -- "$@" --tap ;; esac
    "$real" "$@"
    finish $? ;;
esac
