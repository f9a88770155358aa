# Sourced by shim.sh: Maven would look for updates, and there is no network.
exec "$real" --offline --batch-mode "$@"
