# Sourced by shim.sh: restores the probe if a script overwrote PYTHONPATH, and captures a runner's exit code.
case $PYTHONPATH in
  *"$probes"*) ;;
  *) export PYTHONPATH="$PAWL_PYTHONPATH${PYTHONPATH:+:$PYTHONPATH}" ;;
esac

# tox would need the network to install the project, so the tests import its source. It also filters variables.
if [ "$name" = tox ]; then
  export PYTHONPATH="$PYTHONPATH:$PWD/src:$PWD" TOX_SKIP_PKG_INSTALL=true
  kept="PAWL_*,PYTHON*,PYTEST_*,CI"
  export TOX_OVERRIDE="testenv.pass_env+=$kept;env_run_base.pass_env+=$kept;tool.tox.env_run_base.pass_env+=$kept"
fi

case "/$name $* " in
  */pytest\ * | *" -m pytest "* | *" run pytest "* | *" -m unittest "* | *"manage.py test "*)
    "$real" "$@"
    finish $? ;;
esac
