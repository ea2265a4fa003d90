# A throwaway MySQL or MariaDB. A node has its settings in `my.cnf`, and its programs in `bin`.

# For tests, which make hundreds of databases and wait for the processor. A commit still reaches the
# operating system, so it survives `crash`.
cheap_innodb=(innodb_flush_method=nosync
  innodb_doublewrite=0 innodb_file_per_table=0 innodb_use_native_aio=0 performance_schema=0)

durable_mysql=(innodb_flush_log_at_trx_commit=1 sync_binlog=1)

# For a node that can have a replica, or be one. Once told to, commits wait for it without limit.
replicating_mysql=(gtid_mode=ON enforce_gtid_consistency=ON
  'plugin_load_add="mysql_clone.so;semisync_source.so;semisync_replica.so"'
  rpl_semi_sync_replica_enabled=1 rpl_semi_sync_source_timeout=4294967295 performance_schema=0)

# Both refuse to run as root, and change user once they have loaded their libraries from our cache.
mysql_user=()
! is_root || mysql_user=(--user=nobody)

# create_mysql_node NODE PORT PASSWORD [SETTING…]: a later setting overrides an earlier one.
create_mysql_node() {
  local node=$1 home template
  home=$(mysql_home)
  template=$(cached "mysql-$mysql_version-data" initialize_mysql "$home")
  lay_out_mysql "$1" "$2" "$3" mysqlx=0 "plugin_dir=$node/plugins" "lc_messages_dir=$node" \
    "server_id=$2" innodb_redo_log_capacity=64M innodb_log_writer_threads=0 secure_file_priv=NULL "${@:4}"
  cp --recursive "$template/data" "$node"
  mkdir "$node/plugins"
  cp "$home"/lib/plugin/{component_reference_cache,mysql_clone,semisync_source,semisync_replica}.so "$node/plugins"
  cp --recursive "$home"/share/mysql/english "$node"
  wrap "$node/bin/mysqld" env TZ=UTC "$home/bin/mysqld"
  wrap "$node/bin/mysql" "$home/bin/mysql"
  wrap "$node/bin/mysqldump" "$home/bin/mysqldump"
  hand_to_server "$node"
}

# Initialising takes longer than starting, so every node gets a copy of one empty server.
initialize_mysql() {
  mkdir "$2"
  "$1/bin/mysqld" --no-defaults --initialize-insecure "--user=$(id --user --name)" "--datadir=$2/data" \
    --innodb-redo-log-capacity=8M --innodb-log-writer-threads=0 "${cheap_innodb[@]/#/--}" >"$2/log" 2>&1 ||
    fail_node "$2"
  # Each copy draws a server_uuid of its own.
  rm "$2/data/auto.cnf"
}

# create_mysql_replica NODE PORT PRIMARY_NODE: with a copy of the primary's data. It is read-only
# and replicates from when `follow_mysql` is called.
create_mysql_replica() {
  create_mysql_node "$1" "$2" "$(<"$3/password")" "${durable_mysql[@]}" "${replicating_mysql[@]}"
  mv "$1/data" "$1/empty"
  tell_mysql "$3" "CLONE LOCAL DATA DIRECTORY '$1/data'"
  # A clone has no keys, and drawing them is slow.
  mv "$1"/empty/*.pem "$1/data"
  rm -rf "$1/empty"
}

# follow_mysql NODE PRIMARY_NODE
follow_mysql() {
  tell_mysql "$1" "SET GLOBAL read_only = ON;
    CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = $(<"$2/port"),
      SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1;
    START REPLICA USER = 'root' PASSWORD = '$(<"$2/password")'"
}

# tell_mysql NODE STATEMENTS
tell_mysql() {
  MYSQL_PWD=$(<"$1/password") "$1/bin/mysql" --no-defaults --host 127.0.0.1 --port "$(<"$1/port")" \
    --user root <<<"$2" >&2 || die "${1##*/} refused a statement; its reason is above"
}

# create_mariadb_node NODE PORT PASSWORD [SETTING…]
create_mariadb_node() {
  local node=$1 home server libraries
  home=$(mariadb_home)
  libraries=LD_LIBRARY_PATH=$(mariadb_libraries "$home")
  server=$(PATH=$home/sbin:$home/bin:$PATH command -v mariadbd)
  local small=(innodb_log_file_size=32M debug_no_sync=1)
  lay_out_mysql "$1" "$2" "$3" "${small[@]}" "plugin_dir=$node/tmp" "secure_file_priv=$node/tmp" \
    "lc_messages_dir=$home/share/mysql" "${@:4}"
  env "$libraries" "$home/bin/mariadb-install-db" --no-defaults "--basedir=$home" "--datadir=$node/data" \
    --auth-root-authentication-method=normal --skip-test-db --skip-name-resolve \
    "${small[@]/#/--}" "${cheap_innodb[@]/#/--}" >"$node/log" 2>&1 || fail_node "$node"
  wrap "$node/bin/mysqld" env "$libraries" "$server"
  wrap "$node/bin/mysql" env "$libraries" "$home/bin/mariadb"
  wrap "$node/bin/mysqldump" env "$libraries" "$home/bin/mariadb-dump"
  hand_to_server "$node"
}

# lay_out_mysql NODE PORT PASSWORD [SETTING…]: what the two servers have in common.
lay_out_mysql() {
  local node=$1 port=$2 password=$3
  mkdir --mode 711 "$node"
  mkdir "$node/bin" "$node/tmp"
  echo "$port" >"$node/port"
  echo "$password" >"$node/password"
  printf '%s\n' '[mysqld]' "datadir=$node/data" "tmpdir=$node/tmp" bind_address=127.0.0.1 "port=$port" \
    socket= skip_name_resolve max_connections=500 max_connect_errors=1000000 \
    "init_file=$node/init.sql" "${@:4}" >"$node/my.cnf"
  # Run before the first connection is accepted. Without names, only this account matches loopback.
  cat >"$node/init.sql" <<END
SET sql_log_bin = 0;
FLUSH PRIVILEGES;
CREATE USER IF NOT EXISTS root@'127.0.0.1';
ALTER USER root@'127.0.0.1' IDENTIFIED BY '$password';
GRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;
DROP USER IF EXISTS root@localhost, root@'::1';
END
}

# wrap FILE COMMAND…: writes a program that runs the command.
wrap() {
  printf '#!/usr/bin/env bash\nexec %s "$@"\n' "$(printf '%q ' "${@:2}")" >"$1"
  chmod +x "$1"
}

launch_mysql() { detach "$1" "$1/bin/mysqld" "--defaults-file=$1/my.cnf" "${mysql_user[@]}"; }

# mysql_url PORT PASSWORD
mysql_url() { echo "mysql://root:$2@127.0.0.1:$1/mysql"; }
