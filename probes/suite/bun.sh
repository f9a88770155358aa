# Sourced by shim.sh: has `bun test` write a JUnit report.
[ "$1" = test ] || { [ "$1" = --bun ] && [ "$2" = test ]; } || return 0
begin

previous=
for word; do
  shift
  case $previous/$word in
    --bail/[0-9]* | --reporter/* | --reporter-outfile/*) ;;
    *) case $word in
      --bail* | --watch | --hot | -u | --update-snapshots | --changed* | --reporter*) ;;
      *) set -- "$@" "$word" ;;
    esac ;;
  esac
  previous=$word
done

pwd >"$report.bun"
# The output goes to the reports too, where it shows that the run has not hung.
{ "$real" "$@" --reporter=junit --reporter-outfile="$report.bun.xml" 2>&1; echo $? >"$report.code"; } | tee "$report.log"
finish "$(cat "$report.code")"
