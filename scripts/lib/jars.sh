# Java programs, fetched through Maven once and kept outside the checkout.

kafka_version=4.4.0
oldest_kafka_version=3.6.2
# The API is named too, since Kafka asks for an older one that would not find this binding.
logging_jars=(org.slf4j:slf4j-api:2.0.20 org.slf4j:slf4j-simple:2.0.20)

# jars GROUP:ARTIFACT:VERSION…: prints a folder that holds those jars and all that they need.
jars() {
  local folder
  folder=$cache/jars/$(cut -d: -f2 <<<"$1")-$(digest "$@")
  mkdir -p "$cache/jars"
  (
    flock 8
    [[ -d $folder ]] || fetch_jars "$folder" "$@"
  ) 8>"$cache/jars/lock" || return
  echo "$folder"
}

fetch_jars() {
  local folder=$1 work=$1.partial
  shift
  have mvn || die "mvn is not on PATH; install Maven"
  say "fetching $1 through Maven"
  rm -rf "$work"
  mkdir "$work"
  pom "$@" >"$work/pom.xml"
  # It lives for seconds, so the optimising compiler would only compete for the cores.
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" mvn --batch-mode --quiet --file "$work/pom.xml" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$work/lib" </dev/null >&2 ||
    die "could not fetch $1; check that Maven reaches its repository"
  # Renamed last, so that an interrupted download is never taken for a whole one.
  mv "$work/lib" "$folder"
  rm -rf "$work"
}

pom() {
  local coordinate group artifact version
  echo '<project><modelVersion>4.0.0</modelVersion>'
  echo '<groupId>outbox</groupId><artifactId>jars</artifactId><version>0</version><dependencies>'
  for coordinate; do
    IFS=: read -r group artifact version <<<"$coordinate"
    echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version></dependency>"
  done
  echo '</dependencies></project>'
}

kafka_jars() { jars "org.apache.kafka:kafka_2.13:$kafka_version" "${logging_jars[@]}"; }

interop_jars() {
  jars "org.apache.kafka:kafka-clients:$kafka_version" io.cloudevents:cloudevents-kafka:4.0.1 \
    com.google.code.gson:gson:2.11.0 org.flywaydb:flyway-mysql:10.20.1 com.mysql:mysql-connector-j:9.1.0 \
    "${logging_jars[@]}"
}
