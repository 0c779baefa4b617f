/* A made-up meter, which has a call of each kind. On Cortex-M it runs two tasks under interrupts,
 * and ends in a HardFault. On Linux it runs the same work once, and exits. */
#define FUNCTION __attribute__((noinline))
#ifdef INTERWORKING
#define THUMB __attribute__((target("thumb")))
#else
#define THUMB
#endif

typedef unsigned long jump_buffer[16];
__attribute__((returns_twice)) int set_jump(jump_buffer to);
__attribute__((noreturn)) void long_jump(jump_buffer to);

volatile unsigned level, errors, ticks;
unsigned readings[4];
static jump_buffer recovery;

FUNCTION THUMB unsigned clamp(unsigned value)
{
    return value > level ? level : value;
}

FUNCTION unsigned smooth(unsigned value)
{
    for (unsigned i = 0; i < 3; i++)
        value = (value + level) / 2;
    return clamp(value);
}

FUNCTION THUMB unsigned checksum(unsigned length)
{
    if (!length)
        return level;
    unsigned rest = checksum(length - 1);
    return rest ^ level++;
}

FUNCTION void store(unsigned *slot, unsigned value)
{
    *slot = value;
}

FUNCTION void reject(void)
{
    errors++;
    long_jump(recovery);
}

FUNCTION void raise_level(void)
{
    level += 2;
}

FUNCTION THUMB void lower_level(void)
{
    level--;
}

void (*const volatile actions[])(void) = {raise_level, lower_level};

FUNCTION void act(unsigned number)
{
    actions[number & 1]();
}

FUNCTION void parse(unsigned command)
{
    switch (command) {
    case 0:
        act(0);
        break;
    case 1:
        act(1);
        level++;
        break;
    case 2:
        reject();
        break;
    case 3:
        level = checksum(3);
        break;
    case 4:
        ticks = 0;
        break;
    }
    readings[0]++;
}

FUNCTION void serve(unsigned command)
{
    if (!set_jump(recovery))
        parse(command);
    readings[1]++;
}

/* The fault: the table has no slot for channel 5. */
unsigned *const volatile slots[] = {readings,     readings + 1, readings + 2,
                                    readings + 3, readings,     (unsigned *)0x70000000};

FUNCTION void measure(unsigned channel)
{
    store(slots[channel], smooth(channel));
    level++;
}

#if __ARM_ARCH_PROFILE == 'M'

#define REGISTER(address) (*(volatile unsigned *)(address))
#define PEND_SWITCH() (REGISTER(0xE000ED04) = 1 << 28)
#define PEND_IRQ(number) (REGISTER(0xE000E200) = 1 << (number))

__attribute__((aligned(1024))) unsigned stacks[3][256];
unsigned *saved[3];
unsigned running = 2;

FUNCTION void yield(void)
{
    PEND_SWITCH();
    __asm__ volatile("isb");
}

FUNCTION void rest(void)
{
    yield();
    level++;
}

FUNCTION void sensor_task(void)
{
    for (unsigned channel = 0;; channel++) {
        measure(channel);
        rest();
    }
}

FUNCTION void console_task(void)
{
    for (unsigned command = 0;; command++) {
        serve(command % 5);
        rest();
    }
}

FUNCTION unsigned *next_task(unsigned *stack)
{
    saved[running] = stack;
    running = running ? 0 : 1;
    return saved[running];
}

/* The UART preempts this handler. The ADC and the switch of tasks are chained to its end. */
FUNCTION void SysTick_Handler(void)
{
    PEND_IRQ(ticks & 1);
    __asm__ volatile("isb");
    if (++ticks % 3 == 0)
        PEND_SWITCH();
}

FUNCTION void UART_Handler(void)
{
    readings[2] = clamp(ticks);
}

FUNCTION void ADC_Handler(void)
{
    readings[3]++;
}

FUNCTION void create(unsigned task, void (*entry)(void))
{
    saved[task] = &stacks[task][256 - 18];
    saved[task][14] = (unsigned)entry & ~1u;
    saved[task][15] = 1 << 24;
}

FUNCTION int main(void)
{
    create(0, sensor_task);
    create(1, console_task);
    REGISTER(0xE000ED20) = 0x40F00000; /* the priorities of SysTick and PendSV */
    REGISTER(0xE000E400) = 0x8000;     /* and of the ADC and the UART */
    REGISTER(0xE000E100) = 3;
    REGISTER(0xE000E014) = 130;
    REGISTER(0xE000E010) = 7;
    rest();
    return 0;
}

#else

FUNCTION int main(void)
{
    for (unsigned round = 0; round < 5; round++) {
        measure(round);
        serve(round);
    }
    return 0;
}

#endif
