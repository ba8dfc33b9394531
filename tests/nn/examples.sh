#!/usr/bin/env bash
# examples.sh transformer|conv|mpi COMMAND...: runs a network example on a little data.
set -euo pipefail
kind=$1
shift
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

# The first 2,000 training images and 1,000 test images, under headers with those counts.
cut_fashion() {
    local part count file source=/usr/share/datasets/fashion-mnist
    [[ -d $source ]] || exit 77
    for part in train:'\x07\xd0' t10k:'\x03\xe8'; do
        count=$([[ $part == train* ]] && echo 2000 || echo 1000)
        for file in images-idx3:$((8 + 784 * count)) labels-idx1:"$count"; do
            local name=${part%:*}-${file%:*}-ubyte.gz
            head -c $((8 + ${file#*:})) <(zcat "$source/$name") >"$folder/whole"
            { head -c 6 "$folder/whole"; printf %b "${part#*:}"; tail -c +9 "$folder/whole"; } |
                gzip -1 >"$folder/$name"
        done
    done
}

reaches() {
    awk -v least="$1" '{ print } /^test accuracy/ { score = $3 } END { exit !(score >= least) }'
}

refuses() {
    if "${@:2}" 2>"$folder/errors"; then exit 1; fi
    grep "$1" "$folder/errors"
}

case $kind in
transformer)
    printf 'one two three. %.0s' {1..20} >"$folder/text"
    "$@" "$folder/text" 120 | grep -a 'one two three. one two three. '
    printf ab >"$folder/short"
    "$@" "$folder/short" 20 | grep -ac '^ab'
    refuses 'No such file' "$@" "$folder/absent"
    refuses 'two bytes' "$@" /dev/null
    ;;
conv)
    cut_fashion
    "$@" "$folder" 1 | reaches 0.6
    refuses 'absent' "$@" "$folder/absent"
    ;;
mpi)
    cut_fashion
    "$@" "$folder" 3 99 | reaches 0.7
    refuses 'absent' "$@" "$folder/absent"
    ;;
esac
