#!/usr/bin/env bash
# Rebuild the bundled prior from a folder that holds london/ and pointing04/ (see docs/prior.md).
#   tools/rebuild_prior.sh DATA [--detector]
set -euo pipefail
data=$(realpath "$1")
cd "$(dirname "$0")/.."
scripts/setup
work=outputs/open-sets
peers=$(cd benchmarks && ../.venv/bin/python -c "import common; print(common.peers_python())")
"$peers" tools/label_open_sets.py "$data" "$work"
if [[ ${2:-} == --detector ]]; then
  .venv/bin/python tools/train_detector.py "$work/manifest.csv" facegp/data/detector.safetensors
fi
.venv/bin/facegp train manifest="$work/manifest.csv" markup=ibug68 output="$work/prior.safetensors" \
  clusters=12 relit=0.7 relabel=true device=cpu
cp "$work/prior.safetensors" facegp/data/prior.safetensors
