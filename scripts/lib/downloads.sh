# Programs that are fetched once, and kept outside the checkout. Nothing is installed.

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

# unpack_debian FOLDER PACKAGES [MORE]: PACKAGES come with what they need and this machine lacks.
unpack_debian() {
  local folder=$1 work=$1/apt package
  have apt-get || die "there is no apt-get to fetch $2; install that, and put it on PATH"
  say "fetching $2 through apt-get"
  mkdir --parents "$work"/{lists,archives}/partial
  # Folders of our own, so that this needs no root and leaves the machine's packages alone.
  local apt=(apt-get -qq -o "Dir::Cache=$work" -o "Dir::Cache::archives=$work/archives"
    -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id --user --name)")
  if ! download_debian "$work/archives" "$2" "${3:-}" "${apt[@]}" 2>/dev/null; then
    # The machine's lists are missing, or name versions that are gone.
    apt+=(-o "Dir::State::lists=$work/lists")
    { "${apt[@]}" update && download_debian "$work/archives" "$2" "${3:-}" "${apt[@]}"; } ||
      die "could not fetch $2; check that apt-get reaches its repository"
  fi
  for package in "$work"/archives/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -rf "$work"
}

# download_debian FOLDER PACKAGES MORE APT_COMMAND…
# shellcheck disable=SC2086
download_debian() {
  rm -f "$1"/*.deb
  "${@:4}" install --yes --download-only --no-install-recommends $2 && (cd "$1" && "${@:4}" download $2 $3)
}

# exec_program NAME ARGUMENT…: becomes the one on PATH, else that of Debian's package of this name.
exec_program() {
  if ! have "$1"; then
    local folder libraries
    folder=$(cached "$1" unpack_program "$1")
    libraries=("$folder"/{usr/,}lib/*-linux-gnu*)
    export PATH=$folder/usr/bin:$folder/usr/sbin:$PATH LD_LIBRARY_PATH
    LD_LIBRARY_PATH=$(IFS=: && echo "${libraries[*]}")
  fi
  exec "$@"
}

# Before Debian 13, promtool has no package of its own.
unpack_program() { unpack_debian "$2" "${1/promtool/prometheus}"; }

# Prints the path of a Chromium: the one on PATH, else Debian's build for headless use.
chromium() { type -P chromium || echo "$(cached chromium unpack_chromium)/start"; }

unpack_chromium() {
  unpack_debian "$1" 'chromium-headless-shell fonts-liberation' chromium-common
  local libraries=("$1"/{usr/,}lib/*-linux-gnu*{,/pulseaudio})
  echo "<fontconfig><dir>$1/usr/share/fonts</dir><cachedir>$1/fonts</cachedir>
    <alias><family>monospace</family><prefer><family>Liberation Mono</family></prefer></alias>
    <match><edit name='family' mode='append_last'><string>Liberation Sans</string></edit></match></fontconfig>" >"$1/fonts.conf"
  printf '#!/bin/sh\nLD_LIBRARY_PATH=%q FONTCONFIG_FILE=%q exec %q "$@"\n' "$(IFS=: && echo "${libraries[*]}")" \
    "$1/fonts.conf" "$1/usr/lib/chromium/chromium-headless-shell" >"$1/start"
  chmod +x "$1/start"
}
