#!/usr/bin/env bash
# Prints the licences of all that is linked into the binary for GOOS and GOARCH. A module that has none fails it.
set -euo pipefail
cd "$(dirname "$0")/.."
shopt -s nullglob nocaseglob

cat <<'TEXT'
zapflow's own source is under the MIT licence. This binary links go.mau.fi/libsignal, which is under the GNU General
Public License, version 3, so the binary as a whole is distributed under that licence. Its text is below.
The source is at https://github.com/zapflow/zapflow, and that of each module at the path and version given here.
TEXT

{
  echo "Go $(go env GOVERSION) $(go env GOROOT)"
  CGO_ENABLED=0 go list -deps -f '{{with .Module}}{{.Path}} {{or .Version "itself"}} {{.Dir}}{{end}}' ./cmd/zapflow | sort -u
} | while read -r module version dir; do
  files=("$dir"/{licen[cs]e,copying,notice}*)
  if [ ${#files[@]} -eq 0 ]; then
    echo "$module has no licence file" >&2
    exit 1
  fi
  printf '\n\n======== %s %s ========\n\n' "$module" "$version"
  for file in "${files[@]}"; do
    [ -d "$file" ] || cat "$file"
  done
done

printf '\n\n======== preact %s, in the console ========\n\n' "$(sed -n 's/.*"preact": "\(.*\)".*/\1/p' package.json)"
cat runtime/doors/console/static/third_party/preact/LICENSE
