#!/usr/bin/env bash
# Builds a release archive in dist/ for each platform that is named, or for all.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

version=${VERSION:-$(git describe --tags --always --dirty)}
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# Beside the binary: all that the README and the docs link to.
shipped=(README.md CHANGELOG.md LICENSE docs deploy examples)

rm -rf dist
for platform in "$@"; do
  export GOOS=${platform%/*} GOARCH=${platform#*/}
  name=zapflow-$version-$GOOS-$GOARCH
  echo "$name"
  mkdir -p "dist/$name"
  go build -trimpath -ldflags "-s -w -X main.release=$version" -o "dist/$name/" ./cmd/zapflow
  deploy/notices.sh >"dist/$name/NOTICES.txt"
  git ls-files -z "${shipped[@]}" ':!deploy/*.go' | tar --null -T - -cf - | tar -C "dist/$name" -xf - # no .env or data left in an example
  tar -C dist -czf "dist/$name.tar.gz" "$name"
  rm -r "dist/$name"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum ./*.tar.gz; else shasum -a 256 ./*.tar.gz; fi >SHA256SUMS
