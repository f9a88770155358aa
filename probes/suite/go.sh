# Sourced by shim.sh: has `go test` write its events to a report.
[ "$1" = test ] || return 0
begin
report=$report.go

run=
[ -f "$probes/only.go-tests" ] && run=-run=$(cat "$probes/only.go-tests")
# The project's own cover profile or -exec program would clash with ours.
cover=
through="-exec='$probes/go-cover.sh'"
case " $* $GOFLAGS" in
  *-coverprofile* | *-coverpkg* | *" -exec"*) ;;
  *) [ -f "$probes/cover-go" ] && cover=-coverpkg=$(cat "$probes/cover-go") ;;
esac
# The last of two flags wins, and all that follows -args is the test's own.
flags="-json -count=1 -failfast=false"
wants_json=
for word; do
  shift
  case $word in
    -json | --json) wants_json=1 ;;
    -c | -list | -list=*) flags= ;;
    -args | --args) set -- "$@" $flags ${run:+"$run"} $cover ${cover:+"$through"}; flags= run= cover= added=1 ;;
  esac
  set -- "$@" "$word"
done
[ -n "$flags$added" ] || exec "$real" "$@"

"$real" "$@" $flags ${run:+"$run"} $cover ${cover:+"$through"} >"$report"
code=$?
if [ -n "$wants_json" ]; then cat "$report"; else
  sed -n 's/\\t/	/g; s/^.*"Output":"\(.*\)\\n"[^"]*\("OutputType".*\)\{0,1\}}$/\1/p' "$report"
fi
finish $code
