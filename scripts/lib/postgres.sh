# A throwaway PostgreSQL.

# Prints the folder of the server's binaries: $POSTGRES_BIN, else the one on PATH, else the newest
# that a distribution has installed.
postgres_bin() {
  local initdb
  if [[ -n ${POSTGRES_BIN:-} ]]; then
    initdb=$POSTGRES_BIN/initdb
  else
    initdb=$(command -v initdb) ||
      initdb=$(printf '%s\n' /usr/pgsql-*/bin/initdb /usr/lib/postgresql/*/bin/initdb |
        grep --invert-match --fixed-strings '*' | sort --version-sort | tail --lines 1)
  fi
  [[ -x $initdb ]] && dirname "$(realpath "$initdb")"
}

# PostgreSQL refuses to run as root.
unprivileged=()
if is_root; then
  unprivileged=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi

# create_postgres NODE PORT PASSWORD [SETTING…]
create_postgres() {
  local node=$1 port=$2 password=$3 bin
  shift 3
  bin=$(postgres_bin) ||
    die "no initdb in ${POSTGRES_BIN:-PATH or the usual places}; install PostgreSQL, or set POSTGRES_BIN to the folder of its binaries"
  "${unprivileged[@]}" test -x "$bin/initdb" ||
    die "the user nobody cannot run $bin/initdb; install PostgreSQL where every user can read it"
  mkdir --mode 711 "$node"
  mkdir "$node/data"
  echo "$bin" >"$node/bin"
  echo "$port" >"$node/port"
  echo "$password" >"$node/password"
  hand_to_server "$node/data" "$node/password"
  # With `password` the server does the hashing. SCRAM in an unoptimised client is slow enough
  # to dominate a test that opens many connections.
  (cd / && "${unprivileged[@]}" "$bin/initdb" --pgdata "$node/data" --username postgres \
    --auth password --pwfile "$node/password" --encoding UTF8 --locale C --no-sync) \
    >"$node/log" 2>&1 || fail_node "$node"
  printf '%s\n' "listen_addresses = '127.0.0.1'" "port = $port" "unix_socket_directories = ''" \
    'max_connections = 300' 'fsync = on' "$@" >>"$node/data/postgresql.conf"
}

# create_postgres_replica NODE PORT PRIMARY_NODE
create_postgres_replica() {
  local node=$1 port=$2 primary=$3
  mkdir --mode 711 "$node"
  mkdir "$node/data"
  cp "$primary/bin" "$primary/password" "$node"
  echo "$port" >"$node/port"
  hand_to_server "$node/data"
  (cd / && PGPASSWORD=$(<"$node/password") "${unprivileged[@]}" "$(<"$node/bin")/pg_basebackup" \
    --host 127.0.0.1 --port "$(<"$primary/port")" --username postgres --pgdata "$node/data" \
    --write-recovery-conf --checkpoint fast --no-manifest --no-sync) >"$node/log" 2>&1 ||
    fail_node "$node"
  echo "port = $port" >>"$node/data/postgresql.conf"
}

launch_postgres() { detach "$1" "${unprivileged[@]}" "$(<"$1/bin")/postgres" -D "$1/data"; }

# postgres_url PORT PASSWORD
postgres_url() { echo "postgres://postgres:$2@127.0.0.1:$1/postgres"; }
