// clang --target=thumbv7m-none-eabi -g -fdebug-compilation-dir=. -nostdlib -static -fuse-ld=lld \
//     -Wl,-Ttext=0x1000,-e,main,-n program.s -o program.elf
        .syntax unified
        .globl main
        .type main, %function
main:   movs r4, #3
1:      bl blink
        subs r4, #1
        bne 1b
2:      b 2b
        .size main, . - main

        .type blink, %function
blink:  eors r5, r6
        str r5, [r7]
        bx lr
        .size blink, . - blink
