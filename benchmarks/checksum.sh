#!/usr/bin/env bash
# Times the checksum example beside the same program on rayon and beside `xargs -P sha256sum`, on
# many small files and on a few large ones, and prints a Markdown table for each.
#
# Needs hyperfine and sha256sum. RUNS, SMALL_FILES, LARGE_FILES and LARGE_MIB override the sizes.
set -euo pipefail

runs=${RUNS:-10}
small_files=${SMALL_FILES:-50000}
large_files=${LARGE_FILES:-8}
large_mib=${LARGE_MIB:-64}
files_per_directory=500
cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

for tool in hyperfine sha256sum; do
    command -v "$tool" >/dev/null || { echo "$0 needs $tool" >&2; exit 1; }
done

cd "$(dirname "$0")/.."
cargo build --release -p checksum --example checksum
cargo build --release -p checksum-rayon
release=$(cd "${CARGO_TARGET_DIR:-target}/release" && pwd)
PATH=$release/examples:$release:$PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# random_files DIRECTORY COUNT BYTES
random_files() {
    mkdir -p "$1"
    head -c $(($2 * $3)) /dev/urandom | split -a 4 -b "$3" - "$1/"
}

# compare TREE FILES_PER_PROCESS TITLE
compare() {
    local tree=$1 command
    local ours="checksum $tree"
    local rivals=(
        "checksum-rayon par_iter $tree"
        "checksum-rayon par_bridge $tree"
        "find $tree -type f -print0 | xargs -0 -P $cores -n $2 sha256sum"
    )
    # A time means nothing unless all did the same job. xargs keeps no order, hence the sorting.
    $ours | sort >expected
    for command in "${rivals[@]}"; do
        sh -c "$command" | sort | cmp - expected || { echo "differs: $command" >&2; exit 1; }
    done
    hyperfine --warmup 1 --runs "$runs" --export-markdown table.md "$ours" "${rivals[@]}" >&2
    printf '\n%s, in the page cache, on %s cores:\n\n' "$3" "$cores"
    cat table.md
}

for ((left = small_files; left > 0; left -= files_per_directory)); do
    random_files "small/$left" $((left < files_per_directory ? left : files_per_directory)) 4096
done
random_files large "$large_files" $((large_mib << 20))
# Otherwise the kernel writes the new files out during the timed runs.
sync

compare small 1000 "$small_files files of 4 KiB"
compare large 1 "$large_files files of $large_mib MiB"
