#!/usr/bin/env bash
# pages.sh SOURCE BUILD: compiles and runs the C code in the README and the manual, and compares what
# it prints with the `text` blocks of the same page. It also checks that the reference is current.
#
# A block with a main function is a program. Of a page's other blocks, those that start with
# "static" are definitions, and the rest run in order in one function that has a context `cx`.
set -euo pipefail
source=$1
export PKG_CONFIG_PATH=$2/meson-uninstalled
export LD_LIBRARY_PATH=$2/src:$2/src/io:$2/src/mpi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$source/docs/make-reference" | diff "$source/docs/reference.md" -

extract() {
    rm -f ./*.c ./*.inc
    touch definitions.inc statements.inc
    awk '/^```/ {
             if (kind == "c") {
                 file = block ~ /int main\(/ ? "program" NR ".c" : block ~ /^static/ ? "definitions.inc" : "statements.inc"
                 printf "%s", block >>file
             }
             kind = substr($0, 4)
             block = ""
             next
         }
         kind == "c" { block = block $0 "\n" }
         kind == "text" { print }' "$1" >expected
    [[ -s statements.inc ]] || return 0
    {
        printf '#include <%s>\n' math.h stdio.h tensor/tensor.h
        for header in "$source"/include/tensor/*.h; do
            [[ $header == */mpi.h ]] || echo "#include <tensor/${header##*/}>"
        done
        echo '#include "definitions.inc"'
        echo 'int main(void) { tn_context *cx = tn_context_new(NULL);'
        echo '#include "statements.inc"'
        echo 'fputs(tn_error_message(cx), stderr); int status = tn_error(cx); tn_context_free(cx); return status; }'
    } >statements.c
}

shopt -s nullglob
for page in "$source/README.md" "$source"/docs/*.md; do
    [[ $page != */reference.md ]] || continue
    echo "${page##*/}"
    extract "$page"
    for program in ./*.c; do
        packages=(tensor-io)
        ! grep -q tensor/mpi.h "$program" || packages+=(tensor-mpi)
        pkg-config --exists "${packages[@]}" || exit 77
        # shellcheck disable=SC2046 # the flags are meant to split
        cc -std=c11 -Wall -Werror -Wno-unused-variable "$program" $(pkg-config --cflags --libs "${packages[@]}")
        OMPI_MCA_btl=self OMPI_MCA_pml=ob1 OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_oob_tcp_if_include=lo ./a.out
    done >printed
    diff expected printed
done
