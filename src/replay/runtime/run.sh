#!/usr/bin/env bash
# Rebuilds the program with a sanitizer and runs it on the input in this folder. Needs Clang, lld and bubblewrap.
#
#   ./run.sh [SOURCE]    SOURCE is the project's folder, if it has moved or is patched; CLANG names the compiler
#
# Exits 1 while the fault happens, 0 when it does not, and 2 if the program cannot be built or run.
set -eu
trap 'exit 2' ERR

source=@@SOURCE@@
source=$(realpath -e -- "${1:-$source}")
clang=${CLANG:-$(command -v clang-19 || echo clang)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd -- "$(dirname -- "$0")"
ls -- witness.ktest@@INPUTS@@ >/dev/null
mkdir "$work/run"
cp witness.ktest "$work"
[ ! -d files ] || cp -R files/. "$work/run"

# Runs Clang in the background, once a core is free.
cores=$(nproc)
compile() {
    [ "$(jobs -pr | wc -l)" -lt "$cores" ] || wait -n || true
    { "$clang" "$@" || touch "$work/failed"; } &
}

# shellcheck disable=SC2054
sanitize=(@@SANITIZE@@)
@@BUILD@@

# The program gets no network, and sees only the system's programs and its own folder.
confine=(bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --proc /proc --dev /dev --tmpfs /tmp)
for path in /usr /bin /lib /lib64 /etc/alternatives /etc/ld.so.cache /etc/passwd; do
    confine+=(--ro-bind-try "$path" "$path")
done
confine+=(--bind "$work" /work --chdir /work/run)
"${confine[@]}" true

symbolizer=$("$clang" -print-prog-name=llvm-symbolizer)
status=0
timeout 60 "${confine[@]}" env -i -- {A,M}SAN_SYMBOLIZER_PATH="$symbolizer" \
    @@VARIABLES@@ \
    @@COMMAND@@ <@@STDIN@@ >/dev/null 2>&1 || status=$?

report=$(find "$work" -maxdepth 1 -type f -name 'log.*' -exec cat {} + | tr -d '\000-\010\013-\037\177')
printf '%s\n' "$report"

# The fault is a paragraph with this headline and, if the stack has names, this function.
export title=@@TITLE@@ name=@@FUNCTION@@
[ -x "$symbolizer" ] || name=' '
if awk -v RS= 'index($0, ENVIRON["title"]) && index($0, ENVIRON["name"]) { n++ } END { exit !n }' <<<"$report"; then
    exit 1
fi
if [ "$status" = 124 ]; then
    echo 'The run did not end in time, which shows nothing.' >&2
    exit 2
fi
echo 'The fault did not happen.'
