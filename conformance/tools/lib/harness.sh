# shellcheck shell=bash
# What the checks in bash share: the checkout, the command under test, and a folder that is removed at the end.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
planish=$(realpath -m "${PLANISH:-$target/debug/planish}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
