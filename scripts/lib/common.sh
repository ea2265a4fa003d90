# Sourced by every script. Standard output is for results, so messages go to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${OUTBOX_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/outbox}

say() { echo "$*" >&2; }

die() {
  say "error: $*"
  exit 2
}

have() { command -v "$1" >/dev/null; }

is_root() { ((EUID == 0)); }

# A short, stable name for the arguments.
digest() { cksum <<<"$*" | cut -d' ' -f1; }

# wait_for SECONDS COMMAND…: polls until the command succeeds, and fails at the deadline.
wait_for() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}
