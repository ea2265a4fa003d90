# MySQL's and MariaDB's programs, fetched once and kept outside the checkout. No service is installed.

mysql_version=8.4.2

# cached NAME COMMAND…: prints a folder of the cache, which the command fills the first time.
cached() {
  local folder=$cache/$1
  mkdir --parents "$cache"
  (
    flock 8
    [[ ! -f $folder/complete ]] || exit 0
    # Marked rather than renamed when whole, since an installation may record its own path.
    rm -rf "$folder"
    "${@:2}" "$folder" </dev/null >&2 8>&- 9<&-
    touch "$folder/complete"
  ) 8>"$folder.lock"
  echo "$folder"
}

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

fetch_mariadb() {
  local folder=$1 work=$1/apt package
  have apt-get || die "mariadbd is not on PATH, and there is no apt-get to fetch it; install MariaDB 10.11 or later"
  say "fetching MariaDB through apt-get"
  mkdir --parents "$work"/{lists,archives}/partial
  # Folders of our own, so that this needs no root and leaves the machine's packages alone.
  local apt=(apt-get -qq -o "Dir::Cache=$work" -o "Dir::Cache::archives=$work/archives"
    -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id --user --name)")
  if ! download_mariadb "$work/archives" "${apt[@]}" 2>/dev/null; then
    # The machine's lists are missing, or name versions that are gone.
    apt+=(-o "Dir::State::lists=$work/lists")
    { "${apt[@]}" update && download_mariadb "$work/archives" "${apt[@]}"; } ||
      die "could not fetch MariaDB; check that apt-get reaches its repository"
  fi
  for package in "$work"/archives/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -rf "$work"
}

# download_mariadb FOLDER APT_COMMAND…: with the libraries that this machine lacks.
download_mariadb() {
  rm -f "$1"/*.deb
  "${@:2}" install --yes --download-only --no-install-recommends mariadb-{server,client}-core &&
    (cd "$1" && "${@:2}" download mariadb-{server,client}{,-core})
}

# mariadb_libraries HOME: prints the LD_LIBRARY_PATH that unpacked packages need.
mariadb_libraries() {
  local IFS=: folders=("$1"/{,../}lib/*-linux-gnu*)
  [[ $1 != "$cache"/* ]] || echo "${folders[*]}"
}
