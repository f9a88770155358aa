# Sourced by shim.sh: has CTest write a JUnit report, which it can from version 3.21.
case " $* " in
  *" -N "* | *" --show-only"* | *" --version "* | *" --build-and-test "* | *" --output-junit "*) return 0 ;;
esac
"$real" --help | grep -q -e --output-junit || return 0
begin

for word; do
  shift
  [ "$word" = --stop-on-failure ] || set -- "$@" "$word"
done
"$real" "$@" --output-junit "$report.ctest"
finish $?
