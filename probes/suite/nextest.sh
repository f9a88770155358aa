#!/bin/sh
# nextest's runner for a Rust test program, which it starts once for each test. Leaves the same files as libtest.sh.
folder=$1
program=$2
shift 2
report=$folder/${program##*/}
read -r _ root _ <"$program.d"
printf "%s\n0\n" "$root" >"$report.about"

case " $* " in
  *" --list "*" --ignored "*)
    "$program" "$@" | tee -a "$report.list" | tee "$report.ignored"
    sed -n 's/^\(.*\): test$/ignored \1/p' "$report.ignored" >>"$report.log"
    exit ;;
  *" --list "*) exec "$program" "$@" ;;
esac

name=$2
echo "$name: test" >>"$report.list"
"$program" "$@" --logfile "$report.$$.log" >"$report.$$.out" 2>&1
code=$?
cat "$report.$$.log" >>"$report.log"
[ $code = 0 ] || printf '%s\n' "---- $name stdout ----" "$(sed '/^failures:$/,$d' "$report.$$.out")" >>"$report.out"
cat "$report.$$.out"
rm -f "$report.$$.log" "$report.$$.out"
exit $code
