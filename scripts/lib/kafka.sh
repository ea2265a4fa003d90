# Throwaway Apache Kafka nodes, each both broker and KRaft controller.

# Tests are short, so the optimising compiler would cost more than it gives back. Verifying
# Kafka's classes would only slow each start.
kafka_java_options=(-Xms64m -Xmx768m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
  -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote)
kafka_format_options=()

# create_kafka NODE PORT CONTROLLER_PORT [PROPERTY…]: a later property overrides an earlier one.
create_kafka() {
  local node=$1 port=$2 controller=$3 id=${1##*-} lib
  shift 3
  have java || die "java is not on PATH; install Java 17 or later"
  lib=$(kafka_jars)
  mkdir "$node"
  printf '%s\n' \
    "node.id=$id" \
    process.roles=broker,controller \
    "log.dirs=$node/data" \
    "listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller" \
    "controller.quorum.voters=$id@127.0.0.1:$controller" \
    controller.listener.names=CONTROLLER \
    group.initial.rebalance.delay.ms=0 \
    offsets.topic.num.partitions=2 \
    offsets.topic.replication.factor=1 \
    transaction.state.log.num.partitions=2 \
    transaction.state.log.replication.factor=1 \
    transaction.state.log.min.isr=1 \
    log.cleaner.dedupe.buffer.size=8388608 \
    "$@" >"$node/server.properties"
  printf '%s\n' "${kafka_java_options[@]}" -XX:-UsePerfData -XX:+ExitOnOutOfMemoryError \
    -Djava.net.preferIPv4Stack=true \
    -Dorg.slf4j.simpleLogger.showDateTime=true \
    -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info \
    "-Djava.io.tmpdir=$node" -cp "$lib/*" >"$node/java-options"
  kafka_java "$node"
  # The nodes of one set share a cluster id, which is any 16 bytes in base64.
  "${java[@]}" kafka.tools.StorageTool format --config "$node/server.properties" \
    --cluster-id "$(printf '%016d' "$(digest "${node%/*}")" | base64 | tr -d =)" \
    "${kafka_format_options[@]}" >"$node/log" 2>&1 || fail_node "$node"
}

# Sets `java` to the node's command.
kafka_java() {
  mapfile -t java <"$1/java-options"
  java=(java "${java[@]}")
}

launch_kafka() {
  kafka_java "$1"
  detach "$1" "${java[@]}" kafka.Kafka "$1/server.properties"
}
