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

echo "So does one that CMake builds"
mkdir cmake
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.10)
project(user C)
find_package(tensor 0.1 REQUIRED)
add_executable(prog prog.c)
target_link_libraries(prog tensor::tensor)
END
prefix=$(pkg-config --variable=prefix tensor)
(cd cmake && PKG_CONFIG_PATH='' cmake -G Ninja -DCMAKE_PREFIX_PATH="$prefix" .. && cmake --build .) >/dev/null
cmake/prog | grep -E '^largest error: 0\.000[0-9]+$'

echo "Each header stands alone, as C11 and as C++17"
includes=$(pkg-config --variable=includedir tensor)
for header in "$includes"/tensor/*.h; do
    [[ $header != */mpi.h ]] || continue
    cc -std=c11 -Wall -Wextra -Wpedantic -Wconversion -Werror -I"$includes" -fsyntax-only -x c "$header"
    c++ -std=c++17 -Wall -Wextra -Wpedantic -Werror -I"$includes" -fsyntax-only -x c++ "$header"
done
# shellcheck disable=SC2046
c++ -std=c++17 -Wall -Wextra -Wpedantic -Wold-style-cast -Werror "$source/tests/package/from_cpp.cpp" \
    $(pkg-config --cflags --libs tensor)
./a.out

echo "The soname is versioned, and the exported symbols are the listed ones"
readelf -d "$libdir/libtensor.so" | grep -E 'SONAME.*\[libtensor\.so\.[0-9]+\]'
nm -D --defined-only --format=just-symbols "$libdir/libtensor.so" | LC_ALL=C sort |
    diff "$source/src/symbols.txt" -

echo "The core cannot end its host, and is small"
if nm -D --undefined-only "$libdir/libtensor.so" | grep -E ' (abort|_?_?[eE]xit|quick_exit|raise|__assert\w*)(@|$)'; then
    exit 1
fi
strip -o stripped.so "$libdir/libtensor.so"
stat -c '%s bytes' stripped.so
(($(stat -c %s stripped.so) < 1500000))

echo "Every global symbol starts with tn_"
{ nm -D --defined-only "$libdir"/libtensor*.so; nm -g --defined-only "$libdir"/libtensor*.a; } |
    awk 'NF == 3 { seen++ } NF == 3 && $3 !~ /^tn_/ { print; bad = 1 } END { exit bad || !seen }'
