# For a script that starts servers of its own and must leave nothing behind, however it ends.

# No other run has this name, so `stop` cannot reach a server that someone else started.
export OUTBOX_INSTANCE=private-$$-$RANDOM
running=

# use_services SET…: starts the sets side by side, and exports their variables in this order.
use_services() {
  local name exports
  (($# == 1)) || supervise start_together "$@"
  for name; do
    exports=$("$root/scripts/services" start "$name")
    eval "$exports"
  done
}

start_together() {
  local name job jobs=()
  for name; do
    "$root/scripts/services" start "$name" >/dev/null &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || return; done
}

# supervise COMMAND…: runs it in a process group of its own, which is ended when this script ends.
# Bash would hold back our traps for as long as a command ran in the foreground.
supervise() {
  set -m
  "$@" </dev/null &
  running=$!
  set +m
  wait "$running"
}

group_has_ended() { ! kill -0 -- "-$running" 2>/dev/null; }

clean_up() {
  trap '' INT TERM HUP
  if [[ -n $running ]] && ! group_has_ended; then
    # A frozen process acts on TERM only once it is thawed.
    { kill -TERM -- "-$running" && kill -CONT -- "-$running"; } 2>/dev/null || true
    wait_for 30 group_has_ended || kill -KILL -- "-$running" 2>/dev/null || true
  fi
  "$root/scripts/services" stop
}

trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM
