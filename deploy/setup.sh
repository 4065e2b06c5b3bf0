#!/usr/bin/env bash
# Installs what ttfleet needs on Debian 12 (as root, or through sudo), builds it, and then:
#   demo       runs the demo
#   install    installs it under /usr/local
#   package    makes build/ttfleet_VERSION_ARCHITECTURE.deb
#   build      does nothing more; the programs are in build/bin
#   test       runs the tests, with compiler warnings as errors
# docs/contributing.md explains sanitize, threads, fuzz, libraries, compatibility, deployment and
# coverage.
set -euo pipefail
cd "$(dirname "$0")/.."

BUILD_PACKAGES=(
    ca-certificates cmake gcc libc6-dev ninja-build pkg-config libcmocka-dev libcurl4-openssl-dev
    libjansson-dev libmicrohttpd-dev libmsgpack-dev libnng-dev libsqlite3-dev libssl-dev
    libuchardet-dev libuv1-dev libyaml-dev libjs-chart.js libglib2.0-dev tzdata zlib1g-dev
    libjpeg-dev esbuild node-react node-react-dom node-yaml
)
TEST_PACKAGES=(
    groff-base iproute2 libfaketime libnghttp2-dev openssl python3-botocore python3-jsonschema
    python3-msgpack python3-pytest python3-pytest-timeout python3-pytest-xdist python3-yaml
    tinyproxy-bin vde-switch vde-wirefilter zsh
)
PACKAGING_PACKAGES=(dpkg-dev file)
DEPLOYMENT_PACKAGES=(bubblewrap curl debootstrap git procps systemd)
SANITIZER_PACKAGES=(clang libclang-rt-14-dev llvm-14) # the last names the functions in reports

# Debian's own, since the test packages are installed for it.
PYTHON=/usr/bin/python3
ORDINARY_TESTS='not alone and not compatibility and not deploy'
# Between them, they make every kind of thread work beside the others.
THREADED_TESTS=(
    tests/e2e/test_{agent_admission,changing_keys,concurrent_clients,crash_recovery,fleet}.py
    tests/e2e/test_{http_api,invites,long_prompts,lookups,openapi,placeholders,replay}.py
    tests/e2e/test_{schedules,serve,sessions,workers}.py
)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
    local package missing=()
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
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# build FOLDER [CMAKE_OPTION...]
build() {
    local generator=(-G Ninja)
    [[ ! -f $1/CMakeCache.txt ]] || generator=()
    cmake -S . -B "$1" "${generator[@]}" "${@:2}" >/dev/null
    cmake --build "$1" --parallel "$(nproc)" >&2
}

# build_programs [PACKAGE...]
build_programs() {
    install_packages "${BUILD_PACKAGES[@]}" "$@"
    build build -DTTFLEET_TESTS=OFF
}

# build_tests FOLDER [CMAKE_OPTION...]
build_tests() {
    install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
    build "$@" -DTTFLEET_TESTS=ON -DTTFLEET_WERROR=ON
    export TTFLEET_BIN=$PWD/$1/bin
}

build_sanitized() {
    install_packages "${SANITIZER_PACKAGES[@]}"
    build_tests build-sanitize -DCMAKE_C_COMPILER=clang -DTTFLEET_SANITIZE=ON -DTTFLEET_FUZZ=ON
}

# build_release VERSION COMMIT: builds it from git history into build-releases/VERSION, once.
build_release() {
    local folder=build-releases/$1
    [[ $(cat "$folder/.built" 2>/dev/null) != "$2" ]] || return 0
    if ! git cat-file -e "$2^{commit}" 2>/dev/null; then
        echo "Release $1 is commit $2, which is not here. This step needs a git clone with its" \
            "whole history; in a shallow one, run \`git fetch --unshallow\`." >&2
        exit 1
    fi
    rm -rf "$folder"
    mkdir -p "$folder"
    git archive "$2" | tar -x -C "$folder"
    (cd "$folder" && build build -DTTFLEET_TESTS=OFF -DCMAKE_BUILD_TYPE=Debug)
    echo "$2" >"$folder/.built"
}

# run_tests WORKERS: tests what was last built. Most tests wait more than they work.
run_tests() {
    ctest --test-dir "$TTFLEET_BIN/.." --output-on-failure --parallel "$(nproc)"
    "$PYTHON" -m pytest tests/e2e -q -n "$1" -m "$ORDINARY_TESTS"
    "$PYTHON" -m pytest tests/e2e -q -m alone
}

# Reports go to files, so that one counts even if its process is killed or nobody reads its status.
run_thread_tests() {
    local reports=$PWD/build-threads/reports status=0
    local suppressions=$PWD/tests/thread_sanitizer/suppressions.txt
    rm -rf "$reports"
    mkdir "$reports"
    export TSAN_OPTIONS="log_path='$reports/process' suppressions='$suppressions'"
    export G_SLICE=always-malloc # GLib's own allocator would pass memory between threads unseen
    ctest --test-dir build-threads --output-on-failure --parallel "$(nproc)" || status=1
    "$PYTHON" -m pytest "${THREADED_TESTS[@]}" -q -n 4 -m "$ORDINARY_TESTS" || status=1
    if [[ -n $(ls "$reports") ]]; then
        cat "$reports"/* >&2
        echo "ThreadSanitizer made the reports above; they are in $reports." >&2
        status=1
    fi
    return "$status"
}

case ${1:-} in
build)
    build_programs
    ;;
demo)
    build_programs
    exec build/bin/ttfleet demo
    ;;
install)
    build_programs
    as_root cmake --install build >/dev/null
    rm -f build/install_manifest.txt # root's, so `package` could not write it
    echo "Installed ttfleet and ttfleet-agent; try \`ttfleet demo\`." >&2
    ;;
package)
    build_programs "${PACKAGING_PACKAGES[@]}"
    cmake --build build --target package
    ;;
test)
    build_tests build
    run_tests 6
    ;;
sanitize)
    build_sanitized
    ASAN_OPTIONS=detect_leaks=1 run_tests 3
    ;;
threads)
    install_packages "${SANITIZER_PACKAGES[@]}"
    build_tests build-threads -DCMAKE_C_COMPILER=clang -DTTFLEET_SANITIZE_THREADS=ON
    run_thread_tests
    ;;
libraries)
    install_packages clang
    build_tests build-libraries -DCMAKE_C_COMPILER=clang -DCMAKE_PREFIX_PATH="${2:?give a prefix}"
    PYTEST_ADDOPTS='--ignore-glob=*/test_app_*' run_tests 6
    ;;
compatibility)
    install_packages git
    build_tests build
    grep '^[0-9]' tests/e2e/releases.txt | while read -r version commit; do
        build_release "$version" "$commit"
    done
    "$PYTHON" -m pytest tests/e2e -q -n 4 -m compatibility
    ;;
deployment)
    install_packages "${DEPLOYMENT_PACKAGES[@]}"
    build_tests build
    "$PYTHON" -m pytest tests/e2e -q -m deploy
    ;;
coverage)
    install_packages gcovr
    build_tests build-coverage -DCMAKE_BUILD_TYPE=Debug \
        -DCMAKE_C_FLAGS='--coverage -fprofile-update=atomic'
    find build-coverage -name '*.gcda' -delete
    run_tests 4
    gcovr build-coverage --exclude tests/
    ;;
fuzz)
    build_sanitized
    "$PYTHON" tests/fuzz/fuzz.py build-sanitize "${2:-20}"
    ;;
*)
    echo "usage: $0 demo | install | package | build | test" >&2
    exit 2
    ;;
esac
