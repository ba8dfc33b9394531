#!/usr/bin/env bash
# installed.sh SOURCE BUILD: installs into a scratch folder, and uses the library from there as a
# program outside the checkout would.
set -euo pipefail
source=$1
build=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

meson install -C "$build" --no-rebuild --quiet --destdir "$scratch/root"
package=$(find root -name tensor.pc)
libdir=$scratch/$(dirname "$(dirname "$package")")
sed -i "s|^prefix=|prefix=$scratch/root|" "$libdir"/pkgconfig/*.pc
export PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir

echo "A program built with pkg-config alone trains a network"
cp "$source/examples/pinn.c" prog.c
# shellcheck disable=SC2046 # the flags are meant to split
cc prog.c $(pkg-config --cflags --libs tensor)
./a.out | grep -E '^largest error: 0\.000[0-9]+$'

echo "So does one linked with the static library"
flags=$(pkg-config --cflags --static --libs tensor)
# shellcheck disable=SC2086
cc prog.c ${flags/-ltensor/-l:libtensor.a}
LD_LIBRARY_PATH='' ./a.out | grep -E '^largest error: 0\.000[0-9]+$'

echo "Every global symbol starts with tn_"
{ nm -D --defined-only "$libdir"/libtensor*.so; nm -g --defined-only "$libdir"/libtensor*.a; } |
    awk 'NF == 3 { seen++ } NF == 3 && $3 !~ /^tn_/ { print; bad = 1 } END { exit bad || !seen }'
