#!/usr/bin/env bash
# fashion.sh PROGRAM: the Fashion-MNIST example on whole, missing and damaged data.
set -euo pipefail
program=$1
data=/usr/share/datasets/fashion-mnist
[[ -d $data ]] || exit 77
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$program" | tee "$scratch/out"
tail -n 1 "$scratch/out" | grep -E '^test accuracy: 0\.[0-9]{4}$' | awk '{ exit !($3 >= 0.885) }'
if grep -q $'\r' "$scratch/out"; then
    exit 1
fi

refused() {
    if "$program" "$scratch" >"$scratch/out" 2>"$scratch/err"; then
        exit 1
    fi
    cat "$scratch/err"
    grep -q "$1" "$scratch/err"
    grep -q 'apt-get install' "$scratch/err"
    [[ ! -s $scratch/out ]]
}

refused 'train-images-idx3-ubyte.gz: No such file'
cp "$data"/*.gz "$scratch"
labels=$scratch/t10k-labels-idx1-ubyte.gz
truncate -s 2000 "$labels"
refused 't10k-labels-idx1-ubyte.gz: the file is cut short'
cp "$data/train-labels-idx1-ubyte.gz" "$labels"
refused 'not one label per'
