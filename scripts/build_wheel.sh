#!/usr/bin/env bash
# Builds a wheel for Linux that holds the executable and the libraries that it needs, and prints its path in dist/.
# Arguments go to `pip wheel`.
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."
source scripts/setup.sh

need_packages "${debian_packages[@]}" python3-venv
work=build-wheel
python3 -m venv "$work/tools"
PATH=$PWD/$work/tools/bin:$PATH
pip install --quiet --disable-pip-version-check 'pip>=23.1' 'auditwheel>=6' 'patchelf>=0.14' >&2

rm -rf "$work/plain" "$work/whole"
pip wheel --no-deps --wheel-dir "$work/plain" -C "build-dir=$work/cmake" "$@" . >&2
auditwheel repair --wheel-dir "$work/whole" "$work"/plain/*.whl >&2

mkdir -p dist
wheel=dist/$(basename "$work"/whole/*.whl)
mv "$work"/whole/*.whl "$wheel"
echo "$wheel"
