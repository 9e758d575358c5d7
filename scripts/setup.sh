# shellcheck shell=bash
# What ./tpusim and ./check share: installing packages, and building. Run from the project's root.

debian_packages=(g++ cmake ninja-build pkg-config ccache libsystemc-dev libeigen3-dev libboost-program-options-dev
  nlohmann-json3-dev libfmt-dev zlib1g-dev libzip-dev libcsv-dev)
homebrew_packages=(cmake ninja pkg-config ccache systemc eigen boost nlohmann-json fmt libzip libcsv node)

cores=$(getconf _NPROCESSORS_ONLN)

has() { command -v "$1" >/dev/null; }

# The build bundles the viewer with npm. One from elsewhere will do, and Debian's may conflict with it.
has npm || debian_packages+=(nodejs npm ca-certificates)

is_debian() { has apt-get && has dpkg-query; }
is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif has sudo; then
    sudo "$@"
  else
    echo "That needs root, and there is no sudo. As root, run: $*" >&2
    return 1
  fi
}

update_package_lists() {
  [[ -n ${lists_are_fresh:-} ]] && return
  # One unreachable source fails the update, yet the others may have all that is needed.
  as_root apt-get update -qq >&2 || true
  lists_are_fresh=1
}

# Installs those of the Debian packages that are missing. On other systems it does nothing.
need_packages() {
  is_debian || return 0
  local package missing=()
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}" >&2
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Whether this release of Debian or Ubuntu has the package.
is_packaged() {
  is_debian || return 1
  is_installed "$1" && return
  update_package_lists
  apt-cache policy "$1" 2>/dev/null | grep 'Candidate: [0-9]' >/dev/null
}

# Configures build/, with any more arguments for CMake.
configure() {
  need_packages "${debian_packages[@]}"
  cmake --preset default --log-level=WARNING "$@" >&2 && return
  is_debian && return 1
  echo "tpusim needs a C++20 compiler and some packages. Install them, then run this again." >&2
  if [[ $OSTYPE == darwin* ]]; then
    echo "  brew install ${homebrew_packages[*]}" >&2
  else
    echo "  Their names on Debian: ${debian_packages[*]}" >&2
  fi
  return 1
}

build() { cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}" "$@" >&2; }

# Installs Playwright, Chromium and Firefox. Ubuntu has both only as snaps, so there Playwright fetches its own
# Chromium, and the test in Firefox is skipped.
need_browser() {
  [[ viz/node_modules/.package-lock.json -nt viz/package-lock.json ]] ||
    npm ci --prefix viz --ignore-scripts --no-audit --no-fund
  if [[ -z ${CHROMIUM:-} ]] && ! has chromium; then
    if is_packaged chromium; then need_packages chromium; else npm run --prefix viz install-browser; fi
  fi
  if [[ -z ${FIREFOX:-} ]] && is_packaged firefox-esr; then need_packages firefox-esr; fi
}
