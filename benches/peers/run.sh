#!/usr/bin/env bash
# Times ridgewalk beside its peers, on Linux. Needs python3, micromamba and a C++ compiler. See --help.
#   run.sh [FLAG...]            matmul
#   run.sh attention [FLAG...]  attention
#   run.sh decode [FLAG...]     a whole model, against llama.cpp or a fork of it
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
PEERS_HOME=$(realpath -m "${PEERS_HOME:-$HOME/.cache/ridgewalk-peers}")
export PEERS_HOME

"$here/setup.sh" >&2
built() {
  cargo build --manifest-path "$here/../../Cargo.toml" --release --features peers "$@" \
    --message-format json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}
RIDGEWALK_WORKER=$(built --example peer-worker)
RIDGEWALK=$(built --bin ridgewalk)
export RIDGEWALK_WORKER RIDGEWALK
comparison=matmul
if [[ ${1:-} == attention || ${1:-} == decode ]]; then
  comparison=$1
  shift
fi
exec python3 "$here/compare_$comparison.py" "$@"
