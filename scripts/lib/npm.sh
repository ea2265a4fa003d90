# Node packages, fetched through npm once and kept outside the checkout.

# npm_package NAME@VERSION: prints a `node_modules` folder that holds it and all that it needs.
npm_package() {
  local folder=$cache/npm/${1//\//-}
  mkdir -p "$cache/npm"
  (
    flock 8
    [[ -d $folder ]] || fetch_npm_package "$folder" "$1"
  ) 8>"$cache/npm/lock" || return
  echo "$folder/node_modules"
}

fetch_npm_package() {
  local work=$1.partial
  have npm || die "npm is not on PATH; install it with apt-get install nodejs npm"
  rm -rf "$work"
  mkdir "$work"
  npm install --ignore-scripts --no-audit --no-fund --prefix "$work" "$2" </dev/null >&2 ||
    die "could not fetch $2; check that npm reaches its registry"
  # Renamed last, so that an interrupted download is never taken for a whole one.
  mv "$work" "$1"
}

kafkajs() { npm_package kafkajs@2.2.4; }

asyncapi_parser() { npm_package @asyncapi/parser@3.6.6; }

playwright() { npm_package playwright-core@1.64.1; }
