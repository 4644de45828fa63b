#!/usr/bin/env bash
# Times ridgewalk beside its peers, on Linux. Needs python3, micromamba and a C++ compiler. See --help.
#   run.sh [FLAG...]            matmul
#   run.sh attention [FLAG...]  attention
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
PEERS_HOME=$(realpath -m "${PEERS_HOME:-$HOME/.cache/ridgewalk-peers}")
export PEERS_HOME

"$here/setup.sh" >&2
RIDGEWALK_WORKER=$(
  cargo build --manifest-path "$here/../../Cargo.toml" --release --features peers --example peer-worker \
    --message-format json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
)
export RIDGEWALK_WORKER
comparison=matmul
if [[ ${1:-} == attention ]]; then
  comparison=$1
  shift
fi
exec python3 "$here/compare_$comparison.py" "$@"
