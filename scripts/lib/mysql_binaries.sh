# MySQL's and MariaDB's programs, fetched once and kept outside the checkout. No service is installed.

mysql_version=8.4.2

# Prints the folder that holds MySQL's `bin`.
mysql_home() { cached "mysql-$mysql_version" fetch_mysql; }

fetch_mysql() {
  have micromamba || die "micromamba is not on PATH; install it to get MySQL, or start the mariadb set instead"
  say "fetching MySQL $mysql_version through micromamba"
  micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
    "mysql-server=$mysql_version" "mysql-client=$mysql_version" ||
    die "could not fetch MySQL; check that micromamba reaches conda-forge"
}

# Prints the folder that holds MariaDB's `bin`: that of the one on PATH, else of Debian's packages.
mariadb_home() {
  if have mariadbd && have mariadb-install-db; then
    dirname "$(dirname "$(realpath "$(command -v mariadb-install-db)")")"
  else
    local folder
    folder=$(cached mariadb fetch_mariadb)
    echo "$folder/usr"
  fi
}

fetch_mariadb() { unpack_debian "$1" 'mariadb-server-core mariadb-client-core' 'mariadb-server mariadb-client'; }

# mariadb_libraries HOME: prints the LD_LIBRARY_PATH that unpacked packages need.
mariadb_libraries() {
  local IFS=: folders=("$1"/{,../}lib/*-linux-gnu*)
  [[ $1 != "$cache"/* ]] || echo "${folders[*]}"
}
