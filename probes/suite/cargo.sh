# Sourced by shim.sh: has Cargo start each test program through libtest.sh or nextest.sh.
case " $1 $2 " in
  " test "* | " t "* | " +"*" test ") runner=libtest.sh ;;
  " nextest run " | " nextest r ") runner=nextest.sh ;;
  *) return 0 ;;
esac
begin

flags=1
for word; do
  shift
  case $word in
    -q | --quiet | --fail-fast | --no-fail-fast | --max-fail=* | --nocapture | --no-capture) continue ;;
    --no-run) report=$probes/build ;;
  esac
  set -- "$@" "$word"
  case $flags$word in
    1test | 1t | 1run | 1r)
      set -- "$@" --no-fail-fast --config "target.'cfg(all())'.runner=['''$probes/$runner''', '''$report.programs''']"
      flags= ;;
  esac
done

mkdir "$report.programs"
pwd >"$report.cargo"
CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false RUST_TEST_NOCAPTURE=0 "$real" "$@" >>"$report.cargo" 2>&1
code=$?
tail -n +2 "$report.cargo"
finish $code
