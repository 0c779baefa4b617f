/* What meter.c cannot say in C. */
.macro function name
.global \name
.type \name, %function
\name:
.endm
.macro end name
.size \name, . - \name
.endm

#ifdef __aarch64__

function _start
    bl main
    mov x8, #93
    svc #0
end _start

function set_jump
    mov x1, sp
    stp x1, x30, [x0]
    stp x19, x20, [x0, #16]
    stp x21, x29, [x0, #32]
    mov w0, #0
    ret
end set_jump

function long_jump
    ldp x1, x30, [x0]
    ldp x19, x20, [x0, #16]
    ldp x21, x29, [x0, #32]
    mov sp, x1
    mov w0, #1
    br x30
end long_jump

#else

.syntax unified

#if __ARM_ARCH_PROFILE == 'M'

.section .vectors, "a"
    .word 0x20008000, _start, 0, HardFault_Handler
    .fill 10, 4, 0
    .word PendSV_Handler, SysTick_Handler, UART_Handler, ADC_Handler
.text

function _start
    ldr r0, =stacks + 3 * 1024 - 8
    msr psp, r0
    movs r0, #2
    msr control, r0
    bl main
end _start

function PendSV_Handler
    mrs r0, psp
    stmdb r0!, {r4-r11}
    mov r4, lr
    bl next_task
    mov lr, r4
    ldmia r0!, {r4-r11}
    msr psp, r0
    bx lr
end PendSV_Handler

/* The breakpoint stops the core, and with these registers QEMU too. */
function HardFault_Handler
    movs r0, #0x18
    ldr r1, =0x20026
    bkpt 0xAB
end HardFault_Handler

#else

function _start
    bl main
    mov r7, #1
    svc #0
end _start

#endif

function set_jump
    mov r1, sp
    stm r0, {r1, r4-r11, lr}
    movs r0, #0
    bx lr
end set_jump

function long_jump
    ldm r0, {r1, r4-r11, lr}
    mov sp, r1
    movs r0, #1
    bx lr
end long_jump

#endif
