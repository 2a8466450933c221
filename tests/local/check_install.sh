#!/usr/bin/env bash
# Installs Gohobi outside the checkout in both ways, and uses each. Run `make dist` first.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'kill "${stack:-}" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
cd "$scratch"

cargo install --quiet --locked --git "file://$root" --root installed "$@" gohobi
tar xzf "$root"/dist/gohobi-*.tar.gz --strip-components 1
files=(--claims examples/files/claims.jsonl --report examples/files/max.csv)
for gohobi in installed/bin/gohobi ./gohobi; do
  "$gohobi" reconcile "${files[@]}" --out result.csv
  [[ $(grep -c CONFIRMED result.csv) == 2 ]]
done

python=$root/.local/venv/bin/python
architecture=$(uname -m | sed s/aarch64/arm64/)
export PATH=/usr/bin:/bin # No Rust from here on.
"$python" local/stack.py --template "infra/template-$architecture.yaml" --serve env &
stack=$!
until [[ -f env ]]; do kill -0 "$stack" && sleep 0.5 || exit 1; done
# shellcheck source=/dev/null
. ./env
./gohobi claim --file examples/files/claims.jsonl
./gohobi settle --date 2026-12-10 --report examples/files/max.csv
./gohobi wallet 42 | grep "has 11 coins"
