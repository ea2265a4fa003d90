# The sets of servers. Each `create_SET` lays out its nodes in $state and prints its variables.

sets=(main secure oldest mysql mariadb cluster cluster-mysql bench bench-mysql)

variable() { printf "export %s='%s'\n" "$1" "${2//\'/\'\\\'\'}"; }

secret() { od --address-radix n --read-bytes 12 --format x1 /dev/urandom | tr -d ' \n'; }

# create_pair [POSTGRES SETTING…]
create_pair() {
  local database broker controller password
  read -r database broker controller < <(free_ports 3)
  password=$(secret)
  create_postgres "$state/postgres" "$database" "$password" "$@"
  create_kafka "$state/kafka-1" "$broker" "$controller"
  variable DATABASE_URL "$(postgres_url "$database" "$password")"
  variable KAFKA_BROKERS "127.0.0.1:$broker"
}

# A connection that a test silences while it logs in holds up every `DROP DATABASE` until it is closed.
create_main() { create_pair 'authentication_timeout = 15s'; }

create_oldest() {
  local broker controller kafka_version=$oldest_kafka_version
  read -r broker controller < <(free_ports 2)
  create_kafka "$state/kafka-1" "$broker" "$controller" auto.create.topics.enable=false
  variable OLDEST_KAFKA_BROKERS "127.0.0.1:$broker"
}

create_mysql() {
  create_alone mysql MYSQL_URL
  variable MYSQL_BIN "$state/mysql/bin"
}

create_mariadb() {
  create_alone mariadb MARIADB_URL
  variable MYSQL_BIN "$state/mariadb/bin"
}

# create_alone mysql|mariadb URL_VARIABLE
create_alone() {
  local port password
  read -r port < <(free_ports 1)
  password=$(secret)
  "create_$1_node" "$state/$1" "$port" "$password" "${cheap_innodb[@]}"
  variable "$2" "$(mysql_url "$port" "$password")"
}

# Sized as for real work, with the logical decoding that Debezium needs.
create_bench() {
  kafka_java_options=(-Xms1g -Xmx1g)
  create_pair 'wal_level = logical' 'shared_buffers = 2GB' 'min_wal_size = 4GB' 'max_wal_size = 16GB' \
    'checkpoint_timeout = 1h' "shared_preload_libraries = 'pg_stat_statements'"
}

# Without TLS, as the other is. The binary log that Debezium needs is on by default.
create_bench-mysql() {
  local database broker controller password
  read -r database broker controller < <(free_ports 3)
  password=$(secret)
  kafka_java_options=(-Xms1g -Xmx1g)
  create_mysql_node "$state/mysql" "$database" "$password" "${durable_mysql[@]}" tls_version= \
    innodb_buffer_pool_size=2G innodb_redo_log_capacity=4G performance_schema=0
  create_kafka "$state/kafka-1" "$broker" "$controller"
  variable DATABASE_URL "$(mysql_url "$database" "$password")"
  variable KAFKA_BROKERS "127.0.0.1:$broker"
}

# Kafka's user `stranger` has the same password as `outbox`, over PLAIN, and no rights. Over
# OAUTHBEARER it takes unsigned tokens, and ends a session when its token expires.
create_secure() {
  local database plain tls controller password kafka_password jaas=org.apache.kafka.common.security
  read -r database plain tls controller < <(free_ports 4)
  password=$(secret) kafka_password=$(secret)
  create_certificates

  create_postgres "$state/postgres" "$database" "$password" 'ssl = on' 'max_prepared_transactions = 2'
  cp "$state/server.key" "$state/server.crt" "$state/postgres/data"
  echo 'hostssl all all 127.0.0.1/32 scram-sha-256' >"$state/postgres/data/pg_hba.conf"
  hand_to_server "$state/postgres/data"

  cat "$state/server.key" "$state/server.crt" >"$state/server.pem"
  kafka_format_options=(
    --add-scram "SCRAM-SHA-256=[name=outbox,password=$kafka_password]"
    --add-scram "SCRAM-SHA-512=[name=outbox,password=$kafka_password]"
  )
  create_kafka "$state/kafka-1" "$plain" "$controller" \
    "listeners=PLAINTEXT://127.0.0.1:$plain,SASL_SSL://127.0.0.1:$tls,CONTROLLER://127.0.0.1:$controller" \
    listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT \
    auto.create.topics.enable=false \
    ssl.keystore.type=PEM "ssl.keystore.location=$state/server.pem" \
    sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER \
    "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=$jaas.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"broker\";" \
    listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=3600000 \
    "listener.name.sasl_ssl.plain.sasl.jaas.config=$jaas.plain.PlainLoginModule required user_outbox=\"$kafka_password\" user_stranger=\"$kafka_password\";" \
    authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer \
    'super.users=User:ANONYMOUS;User:outbox' \
    "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=$jaas.scram.ScramLoginModule required;" \
    "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=$jaas.scram.ScramLoginModule required;"

  variable SECURE_DATABASE_URL \
    "$(postgres_url "$database" "$password")?sslmode=verify-full&sslrootcert=$state/ca.crt"
  variable SECURE_KAFKA_BROKERS "127.0.0.1:$tls"
  variable SECURE_KAFKA_PLAINTEXT_BROKERS "127.0.0.1:$plain"
  variable SECURE_KAFKA_USERNAME outbox
  variable SECURE_KAFKA_PASSWORD "$kafka_password"
  variable SECURE_CA_FILE "$state/ca.crt"
}

# A certificate for loopback, signed by an authority whose key is then thrown away.
create_certificates() {
  have openssl || die "openssl is not on PATH; install OpenSSL"
  local request=(openssl req -x509 -newkey rsa:2048 -nodes -days 365) output
  output=$(
    cd "$state" && exec 2>&1 &&
      "${request[@]}" -subj '/CN=outbox test authority' -keyout ca.key -out ca.crt &&
      "${request[@]}" -subj /CN=localhost -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1
  ) || die "openssl could not make a certificate; it needs version 3 or later, and said: $output"
  rm "$state/ca.key"
}

# The second database is the consumers', so that it can go back in time while the producer's does not.
create_cluster() {
  # A new replica needs the log that was written while it started.
  create_cluster_on postgres create_postgres 'wal_keep_size = 128MB'
}

create_cluster-mysql() {
  create_cluster_on mysql create_mysql_node "${durable_mysql[@]}" "${replicating_mysql[@]}"
  # Not a node's own folder, which is gone for a moment when a replica takes its name.
  variable MYSQL_BIN "$(mysql_home)/bin"
}

# create_cluster_on postgres|mysql CREATE_COMMAND [SETTING…]
# Three brokers. Each has a second listener, advertised at a port where nothing listens, so that a
# fault run can put a proxy there and cut its clients' connections. CLUSTER_SETTINGS overrides theirs.
create_cluster_on() {
  local ports password id voters=() brokers=() detours=() jobs=() job settings
  read -ra settings <<<"${CLUSTER_SETTINGS:-}"
  read -ra ports < <(free_ports 14)
  password=$(secret)
  for id in 1 2 3; do voters+=("$id@127.0.0.1:${ports[id + 3]}"); done
  for id in 1 2 3; do
    local direct=127.0.0.1:${ports[id]} behind=127.0.0.1:${ports[id + 6]} front=127.0.0.1:${ports[id + 9]}
    brokers+=("$direct") detours+=("$front=$behind")
    create_kafka "$state/kafka-$id" "${ports[id]}" "${ports[id + 3]}" \
      "controller.quorum.voters=$(commas "${voters[@]}")" \
      "listeners=PLAINTEXT://$direct,DETOUR://$behind,CONTROLLER://127.0.0.1:${ports[id + 3]}" \
      "advertised.listeners=PLAINTEXT://$direct,DETOUR://$front" \
      listener.security.protocol.map=PLAINTEXT:PLAINTEXT,DETOUR:PLAINTEXT,CONTROLLER:PLAINTEXT \
      default.replication.factor=3 offsets.topic.replication.factor=3 min.insync.replicas=2 \
      broker.heartbeat.interval.ms=500 broker.session.timeout.ms=3000 \
      group.min.session.timeout.ms=2000 auto.create.topics.enable=false "${settings[@]}" &
    jobs+=($!)
  done
  "$2" "$state/$1" "${ports[0]}" "$password" "${@:3}"
  "$2" "$state/$1-2" "${ports[13]}" "$password" "${@:3}"
  for job in "${jobs[@]}"; do wait "$job"; done
  variable DATABASE_URL "$("$1_url" "${ports[0]}" "$password")"
  variable CONSUMER_DATABASE_URL "$("$1_url" "${ports[13]}" "$password")"
  variable KAFKA_BROKERS "$(commas "${brokers[@]}")"
  variable KAFKA_DETOURS "$(commas "${detours[@]}")"
}

commas() {
  local IFS=,
  echo "$*"
}
