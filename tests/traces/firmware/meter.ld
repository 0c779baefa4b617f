SECTIONS {
    .text 0 : { *(.vectors) *(.text*) *(.rodata*) }
    .data 0x20000000 : { *(.data*) }
    .bss : { *(.bss*) }
    /DISCARD/ : { *(.ARM.exidx*) }
}
