#!/bin/sh
# Cargo's runner for one Rust test program. Results go to libtest's log file, which printing cannot reach.
folder=$1
program=$2
shift 2
# Doctests come here too, and have no list of sources.
[ -f "$program.d" ] || exec "$program" "$@"
report=$folder/${program##*/}

# The first source in the list is the crate's root.
read -r _ root _ <"$program.d"
printf "%s\n" "$root" >"$report.about"
if grep -q "Write logs to the specified file" "$program"; then
  "$program" "$@" --list >"$report.list"
  set -- "$@" --logfile "$report.log"
fi
"$program" "$@" >"$report.out" 2>&1
code=$?
echo $code >>"$report.about"
cat "$report.out"
exit $code
