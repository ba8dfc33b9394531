#!/usr/bin/env bash
# distribution.sh BUILD: builds a program against the committed source in the two ways that source
# travels: a `meson dist` tarball, here with Clang and nothing but libc, and a Meson subproject.
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
build=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

quietly() {
    "$@" >log 2>&1 || { cat log; exit 1; }
}

echo "The tarball builds with Clang, without OpenBLAS and SLEEF, and passes the C tests"
quietly meson dist -C "$build" --no-tests --allow-dirty --formats gztar
tar -xzf "$build"/meson-dist/libtensor-*.tar.gz
quietly env CC=clang meson setup bare libtensor-*/ -Dblas=disabled -Dsleef=disabled -Dio=disabled \
    -Dmpi=disabled -Dexamples=false -Ddefault_library=shared -Doptimization=1 -Dwerror=true
quietly meson test -C bare --print-errorlogs --no-suite package --no-suite numpy --no-suite large
grep '^Ok:' log
if readelf -d bare/src/libtensor.so | grep NEEDED | grep -vE '\[(libc|libm|ld-linux.*)\.so'; then
    exit 1
fi

echo "A project gets the library through a wrap file"
mkdir -p user/subprojects
cp "$source/examples/pinn.c" user/
cat >user/subprojects/libtensor.wrap <<END
[wrap-git]
url = file://$source
revision = head
depth = 1

[provide]
dependency_names = tensor
END
cat >user/meson.build <<'END'
project('user', 'c', default_options: ['wrap_mode=forcefallback', 'optimization=1'])
executable('pinn', 'pinn.c', dependencies: dependency('tensor'))
END
quietly meson setup user/build user -Dlibtensor:io=disabled -Dlibtensor:mpi=disabled
quietly ninja -C user/build pinn
user/build/pinn | tail -n 1
