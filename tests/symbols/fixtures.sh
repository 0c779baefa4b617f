#!/bin/sh
# fixtures.sh SOURCE_FOLDER OUTPUT_FOLDER: builds the ELF files that test_symbols reads.
set -eu
source=$(realpath "$1")
rm -rf "$2"
mkdir -p "$2"
cd "$2"

shared() {
    gcc -g -shared -fPIC -nostdlib "$@"
}

firmware() {
    clang --target="$1" -g -nostdlib -static -fuse-ld=lld -ffunction-sections \
        -Wl,--gc-sections,-e,entry -o "$2" "$source/sample.c"
}

# split BINARY DEBUG_FILE
split() {
    mkdir -p "$(dirname "$2")"
    objcopy --only-keep-debug --compress-debug-sections "$1" "$2"
    objcopy --strip-all --add-gnu-debuglink="$2" "$1"
}

shared -Wl,--build-id=0x0123456789abcdef -o plain.so "$source/sample.c"
clang -g -shared -fPIC -nostdlib -o cxx.so "$source/sample.cpp"
firmware thumbv7m-none-eabi thumb.elf
firmware aarch64_be-linux-gnu big-endian.elf

mkdir -p root/lib
cp plain.so root/lib/by-id.so
split root/lib/by-id.so root/usr/lib/debug/.build-id/01/23456789abcdef.debug
for name in beside hidden global stale; do
    shared -Wl,--build-id=none -o "root/lib/$name.so" "$source/sample.c"
done
split root/lib/beside.so root/lib/beside.debug
split root/lib/hidden.so root/lib/.debug/hidden.debug
split root/lib/global.so root/usr/lib/debug/lib/global.debug
split root/lib/stale.so root/lib/stale.debug
echo changed >>root/lib/stale.debug

# The types of a header give dwz enough to move.
shared -include stdio.h -fno-eliminate-unused-debug-types -o root/lib/shared-one.so \
    "$source/sample.c"
cp root/lib/shared-one.so root/lib/shared-two.so
dwz -m root/lib/shared.dwz -M /lib/shared.dwz root/lib/shared-one.so root/lib/shared-two.so
