# Sourced by shim.sh: restores the probe if a script overwrote PYTHONPATH, and captures a runner's exit code.
case $PYTHONPATH in
  *"$probes"*) ;;
  *) export PYTHONPATH="$PAWL_PYTHONPATH${PYTHONPATH:+:$PYTHONPATH}" ;;
esac

case "/$name $* " in
  */pytest\ * | *" -m pytest "* | *" run pytest "* | *" -m unittest "* | *"manage.py test "*)
    "$real" "$@"
    finish $? ;;
esac
