# A node is one server: a folder with its data, its `log` and its `pid`. The folder's name gives
# the kind, as in `postgres` or `kafka-2`.

# free_ports COUNT: unused ports from below the range that outgoing connections draw on.
free_ports() {
  local used port left=$1
  used=$(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null || true)
  for port in $(shuf --input-range 15000-32000 --head-count 200); do
    [[ $used != *$(printf ':%04X ' "$port")* ]] || continue
    printf '%s ' "$port"
    ((--left)) || break
  done
  echo
}

# A database that root starts runs as nobody.
hand_to_server() { ! is_root || chown --recursive nobody "$@"; }

# detach NODE COMMAND…: runs a server that holds none of our streams, our lock or our terminal.
detach() {
  local node=$1
  shift
  [[ ! -f $node/log ]] || cat "$node/log" >>"$node/earlier.log"
  : >"$node/log"
  (
    cd /
    setsid "$@" </dev/null >>"$node/log" 2>&1 9<&- &
    echo $! >"$node/pid"
  )
  # Until the child has called exec, it still shows our command line.
  wait_for 10 is_running "$node" || fail_node "$node"
}

# A stale pid may belong to a stranger by now. Ours has the node's folder in its arguments.
is_running() {
  [[ -s $1/pid ]] && grep --quiet --no-messages --fixed-strings "$1/" "/proc/$(<"$1/pid")/cmdline"
}

# True once the process has closed its sockets. A dying one loses its command line before that.
has_ended() {
  local threads=(/proc/"$1"/task/*)
  [[ ! -e /proc/$1 ]] || { ((${#threads[@]} == 1)) && grep -qs '^State:.Z' "/proc/$1/status"; }
}

# end_node NODE: ends it as a crash would, with no checkpoint and no handing over of partitions.
end_node() {
  is_running "$1" || return 0
  local pid signal=KILL
  pid=$(<"$1/pid")
  # After a KILL, PostgreSQL's children and shared memory would linger.
  [[ ${1##*/} != postgres* ]] || signal=QUIT
  kill -"$signal" "$pid" 2>/dev/null || return 0
  kill -CONT "$pid" 2>/dev/null || true
  wait_for 60 has_ended "$pid" || die "${1##*/} (pid $pid) did not end; kill it and try again"
}

launch_node() {
  case ${1##*/} in
    postgres*) launch_postgres "$1" ;;
    mysql* | mariadb) launch_mysql "$1" ;;
    *) launch_kafka "$1" ;;
  esac
}

is_ready() { grep -qE 'ready to accept (read.only )?connections|ready for connections|Kafka Server started' "$1/log"; }

# Not by `is_running`: a process has no command line for a moment whenever a wrapper calls exec.
is_settled() { is_ready "$1" || has_ended "$(<"$1/pid")"; }

await_node() {
  { wait_for 240 is_settled "$1" && is_running "$1"; } || fail_node "$1"
}

fail_node() {
  tail --lines 30 "$1/log" >&2
  die "${1##*/} did not start; the end of its log is above"
}
