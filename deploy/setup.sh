#!/usr/bin/env bash
# Installs what ttfleet needs on Debian 12 (as root, or through sudo), builds it, and then:
#   demo       runs the demo
#   test       runs the tests, with compiler warnings as errors
#   sanitize   runs them under AddressSanitizer and UndefinedBehaviorSanitizer
#   fuzz       runs each fuzz target briefly
#   build      does nothing more; the programs are in build/bin
set -euo pipefail
cd "$(dirname "$0")/.."

BUILD_PACKAGES=(
    ca-certificates cmake gcc libc6-dev ninja-build pkg-config libcmocka-dev libcurl4-openssl-dev
    libjansson-dev libmicrohttpd-dev libmsgpack-dev libnng-dev libsqlite3-dev libssl-dev
    libuv1-dev libyaml-dev libjs-chart.js libglib2.0-dev tzdata
)
TEST_PACKAGES=(
    iproute2 libfaketime openssl python3-jsonschema python3-msgpack python3-pytest
    python3-pytest-timeout python3-pytest-xdist tinyproxy-bin vde-switch vde-wirefilter
)
SANITIZER_PACKAGES=(clang libclang-rt-14-dev)

# Debian's own, since the test packages are installed for it.
PYTHON=/usr/bin/python3

install_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian, so install the like of these yourself: $*" >&2
        return
    fi
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# build FOLDER [CMAKE_OPTION...]
build() {
    local generator=(-G Ninja)
    [[ ! -f $1/CMakeCache.txt ]] || generator=()
    cmake -S . -B "$1" "${generator[@]}" "${@:2}" >/dev/null
    cmake --build "$1" --parallel "$(nproc)" >&2
}

build_sanitized() {
    install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${SANITIZER_PACKAGES[@]}"
    build build-sanitize -DCMAKE_C_COMPILER=clang -DTTFLEET_WERROR=ON -DTTFLEET_SANITIZE=ON \
        -DTTFLEET_FUZZ=ON
}

# run_tests FOLDER
run_tests() {
    export TTFLEET_BIN=$PWD/$1/bin
    ctest --test-dir "$1" --output-on-failure
    "$PYTHON" -m pytest tests/e2e -q -n 3 -m 'not alone'
    "$PYTHON" -m pytest tests/e2e -q -m alone
}

case ${1:-} in
build | demo)
    install_packages "${BUILD_PACKAGES[@]}"
    build build -DTTFLEET_TESTS=OFF
    [[ $1 == build ]] || exec build/bin/ttfleet demo
    ;;
test)
    install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
    build build -DTTFLEET_TESTS=ON -DTTFLEET_WERROR=ON
    run_tests build
    ;;
sanitize)
    build_sanitized
    ASAN_OPTIONS=detect_leaks=1 run_tests build-sanitize
    ;;
fuzz)
    build_sanitized
    "$PYTHON" tests/fuzz/fuzz.py build-sanitize "${2:-20}"
    ;;
*)
    echo "usage: $0 demo | test | sanitize | fuzz [SECONDS] | build" >&2
    exit 2
    ;;
esac
