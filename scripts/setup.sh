# shellcheck shell=sh
# Sourced by the other scripts, after they set `root`: installs what habeas needs, where it is missing.

# Installs those of the named packages that are not there.
install_packages() {
    missing=
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing" >&2
    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    # shellcheck disable=SC2086 # The list is split on purpose.
    $sudo sh -c 'apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$@"' \
        sh $missing >&2 </dev/null && return 0
    echo "Cannot install$missing. LLVM 19 comes with Debian 12 and Ubuntu 24.04; for older releases see apt.llvm.org." >&2
    exit 2
}

has_rust() {
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "${root:?}/Cargo.toml")
    present=$(cargo --version 2>/dev/null | cut -d' ' -f2)
    [ -n "$present" ] && dpkg --compare-versions "$present" ge "$needed"
}

# Leaves the user's default toolchain and shell profile as they are.
install_rust() {
    has_rust && return 0
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    has_rust && return 0
    if ! command -v rustup >/dev/null; then
        curl --proto '=https' -fsS https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain none >&2
    fi
    export RUSTUP_TOOLCHAIN=stable
    has_rust || rustup toolchain install stable --profile minimal --component clippy,rustfmt >&2 || exit 2
}

if ! command -v apt-get >/dev/null; then
    echo "This script needs Debian or Ubuntu. Elsewhere, install LLVM and Clang 19, Z3 and bubblewrap, and use cargo." >&2
    exit 2
fi
install_packages build-essential ca-certificates curl pkg-config cmake meson bubblewrap \
    clang-19 libclang-rt-19-dev lld-19 llvm-19-dev libpolly-19-dev libz3-dev libzstd-dev zlib1g-dev
install_rust
