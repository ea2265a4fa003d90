# For the scripts that give servers to a program under tests/.

# build PROFILE CARGO_ARGUMENT…: sets $built to the folder of the binaries.
build() {
  local target=${CARGO_TARGET_DIR:-$root/target}
  install_missing_tools
  # The whole workspace, so that each script finds the others' librdkafka already compiled.
  supervise cargo build --manifest-path "$root/Cargo.toml" --target-dir "$target" --workspace \
    --profile "$@" || die "the build failed; see cargo's messages above"
  built=$target/${1/dev/debug}
}

# answer_help PROGRAM ARGUMENT…: help needs no servers.
answer_help() {
  if [[ " ${*:2} " =~ \ (-h|--help)\  ]]; then
    "$@"
    exit
  fi
}

# wants_mysql ARGUMENT…
wants_mysql() { [[ " $* " =~ \ --database[\ =]mysql\  ]]; }
