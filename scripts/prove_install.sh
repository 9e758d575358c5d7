#!/usr/bin/env bash
# Tries the project in a minimal Debian system, as a stranger would. Needs root.
#
#   scripts/prove_install.sh SUITE [COMMAND]   runs the example job, then COMMAND or else ./check
#   scripts/prove_install.sh SUITE FILE.deb    installs the package and uses it
#   scripts/prove_install.sh SUITE FILE.whl    installs only Python and the wheel, and runs the README's example
#
# The system is made in a temporary folder and removed, unless ROOT names a folder to keep it in.
set -euo pipefail
project=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$project/scripts/setup.sh"

suite=${1:?give a Debian release, such as bookworm or trixie}
task=${2:-./check}
root=${ROOT:-$(mktemp -d /var/tmp/tpusim-root-XXXXXX)}
if [[ -z ${ROOT:-} ]]; then trap 'rm -rf --one-file-system "$root"' EXIT; fi

need_packages debootstrap
[[ -e $root/etc/debian_version ]] || debootstrap --variant=minbase "$suite" "$root" >&2
chmod 755 "$root"

# The system reaches the network as its host does, through a proxy with its own certificate if need be.
cp /etc/hosts /etc/resolv.conf "$root/etc/"
environment=(HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 "CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}")
for name in http_proxy https_proxy no_proxy; do environment+=(${!name:+"$name=${!name}"}); done
if [[ -n ${SSL_CERT_FILE:-} ]]; then
  cp "$SSL_CERT_FILE" "$root/etc/host.pem"
  environment+=({SSL_CERT_FILE,NODE_EXTRA_CA_CERTS,PIP_CERT}=/etc/host.pem)
fi

# The mount is private to this command, so none is left behind.
inside() { unshare --mount --mount-proc="$root/proc" chroot "$root" env -i "${environment[@]}" bash -euxc "$1"; }

if [[ $task == *.deb ]]; then
  cp "$task" "$root/tmp/tpusim.deb"
  inside 'apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends /tmp/tpusim.deb
    cd "$(mktemp -d)"
    tpusim run /usr/share/tpusim/configs/jobs/flash_attention.json --trace trace.json
    tpusim sweep softmax
    test -s "$(tpusim view trace.json)"'
elif [[ $task == *.whl ]]; then
  cp "$task" "$root/tmp/"
  sed -n '/^```python$/,/^```$/{/^```/!p}' "$project/README.md" >"$root/tmp/example.py"
  inside "apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-venv
    cd /tmp
    python3 -m venv env
    env/bin/pip install --quiet --no-compile './$(basename "$task")[pallas]'
    env/bin/tpusim run flash_attention --html page.html
    env/bin/python example.py | grep ."
else
  mkdir -p "$root/tpusim"
  git -C "$project" ls-files -z | tar -C "$project" --null -T - -c | tar -C "$root/tpusim" -x
  inside "cd /tpusim; ./tpusim run configs/jobs/flash_attention.json; $task"
fi
echo "It works on Debian $(cat "$root/etc/debian_version")."
