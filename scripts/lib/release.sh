# A release's tree, taken from git history and built beside the checkout's own build.

target=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-$root/target}")

require_commit() {
  git -C "$root" cat-file -e "$1^{commit}" 2>/dev/null && return
  [[ $(git -C "$root" rev-parse --is-shallow-repository 2>/dev/null) != true ]] ||
    die "this clone is shallow, and lacks the release $1; run \`git fetch --unshallow\`"
  die "the release $1 is not in this folder's git history; run this in a full clone"
}

# unpack_release COMMIT FOLDER PREFIX: its workspace, with the service added and its topics named
# PREFIX.…, and with today's versions, features and profiles for all that is not ours.
unpack_release() {
  local folder=$2
  rm -rf "$folder"
  mkdir -p "$folder/same-features"
  git -C "$root" archive "$1" | tar --extract --directory "$folder"
  cp "$root/Cargo.lock" "$folder"

  rm -rf "$folder/tests/compat"
  cp -r "$root/tests/compat/service" "$folder/service"
  sed -i '/^license\./d' "$folder/service/Cargo.toml"
  sed -i "s/\"compat-run\./\"$3./" "$folder/service/src/events.rs"

  cargo metadata --manifest-path "$root/Cargo.toml" --no-deps --format-version 1 |
    node "$root/scripts/lib/same-features.js" >"$folder/same-features/Cargo.toml"
  touch "$folder/same-features/lib.rs"

  # Cargo tells packages apart by name, version and path within their workspace. With today's
  # version, the release's would be taken for today's, and overwrite them.
  sed -i -E -e "s/^(version = \"[^\"]+)/\1+$1/" -e '/^\[profile/,$d' \
    -e 's|"tests/compat[^"]*", ||g' -e 's/^members = \[/&"service", "same-features", /' "$folder/Cargo.toml"
  sed -n '/^\[profile/,$p' "$root/Cargo.toml" >>"$folder/Cargo.toml"
}

# use_todays_crates FOLDER: leaves of an unpacked release only what a user could have written.
use_todays_crates() {
  local folder=$1 crate
  # The contracts' own tests use only public items, so they stay, in a package that depends on it.
  cp -r "$folder"/contracts/tests/* "$folder/tests/contracts/tests"
  grep -q '^fastrand' "$folder/tests/contracts/Cargo.toml" ||
    echo 'fastrand.workspace = true' >>"$folder/tests/contracts/Cargo.toml"
  # Each cargo command then finds today's crates with the same features, and compiles them once.
  sed -i 's/^\[dependencies\]/&\noutbox-runtime = { workspace = true, features = ["export", "mysql", "opentelemetry", "postgres", "sqlite", "tls"] }/' \
    "$folder/same-features/Cargo.toml"
  # Warnings would bury the errors.
  sed -i 's/^\[workspace.lints.rust\]/&\nunused = { level = "allow", priority = -1 }/' "$folder/Cargo.toml"
  for crate in outbox-derive contracts outbox-runtime outbox-cli; do
    rm -r "${folder:?}/$crate"
    sed -i -E -e "/^members/s/\"$crate\", //" \
      -e "s|path = \"$crate\", version = \"[^\"]+\"|path = \"$root/$crate\"|" "$folder/Cargo.toml"
  done
}

# cargo_in FOLDER COMMAND ARGUMENT…: shares the checkout's compiled dependencies. Programs go to
# FOLDER/target, so that the release's `outbox` never stands where today's is looked for.
cargo_in() {
  (cd "$1" && CARGO_TARGET_DIR=$1/target CARGO_BUILD_BUILD_DIR=$target \
    exec cargo "$2" --package same-features "${@:3}")
}
