# What building and testing need beside Rust.

has_java() {
  have javac && [[ $(java -version 2>&1) =~ version\ \"([0-9]+) ]] && ((BASH_REMATCH[1] >= 17))
}

has_headers() { have pkg-config && pkg-config --exists "$1"; }

# A POSTGRES_BIN that holds nothing is a mistake which no package would fix.
has_postgres() { [[ -n ${POSTGRES_BIN:-} ]] || postgres_bin >/dev/null; }

# need NAME DEBIAN_PACKAGE TEST…
need() { "${@:3}" || { missing+=("$1"); packages+=("$2"); }; }

find_missing_tools() {
  missing=() packages=()
  need 'a C compiler' build-essential has_c_compiler
  need 'a C++ compiler' g++ have c++
  need make make have make
  need pkg-config pkg-config have pkg-config
  need "OpenSSL's headers" libssl-dev has_headers openssl
  need "libcurl's headers" libcurl4-openssl-dev has_headers libcurl
  need "zlib's headers" zlib1g-dev has_headers zlib
  need openssl openssl have openssl
  need 'a Java 17 development kit' default-jdk-headless has_java
  need Maven maven have mvn
  need PostgreSQL postgresql has_postgres
  need node nodejs have node
  need npm npm have npm
  need git git have git
}

has_c_compiler() { have cc && cc -E - <<<'#include <stdio.h>' &>/dev/null; }

install_missing_tools() {
  local missing packages apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  have cargo || die "cargo is not on PATH; install Rust from https://rustup.rs"
  find_missing_tools
  ((${#missing[@]})) || return 0
  is_root || apt=(sudo "${apt[@]}")
  if have apt-get && have "${apt[0]}"; then
    say "installing ${packages[*]}"
    { "${apt[@]}" update && "${apt[@]}" install --yes --no-install-recommends "${packages[@]}"; } >&2 || true
    find_missing_tools
    ((${#missing[@]})) || return 0
  fi
  local names
  printf -v names '%s, ' "${missing[@]}"
  die "missing: ${names%, }; install them and try again (on Debian: apt-get install ${packages[*]})"
}
