#include "formats/coresight/events/exceptions.h"

#include <string.h>

#include "base/digits.h"

/* An `exception` is the M profile's number, or one of those from UNNUMBERED on. */
enum {
    THREAD,
    RESET,
    NMI,
    HARD_FAULT,
    MEM_MANAGE,
    BUS_FAULT,
    USAGE_FAULT,
    SECURE_FAULT,
    SV_CALL = 11,
    DEBUG_MONITOR,
    PEND_SV = 14,
    SYS_TICK,
    IRQ_0,
    UNNUMBERED = 512,
    DEBUG_HALT = UNNUMBERED,
    LAZY_FP,
    LOCKUP,
    CORE_RESET,
    SMC,
    HYP,
    ASYNCHRONOUS_ABORT,
    JAZELLE,
    UNDEFINED,
    SVC,
    PREFETCH_ABORT,
    DATA_ABORT,
    GENERIC,
    IRQ,
    FIQ,
    CALL,
    TRAP,
    SYSTEM_ERROR,
    INSTRUCTION_DEBUG,
    DATA_DEBUG,
    ALIGNMENT,
    INSTRUCTION_ABORT
};

static const char *const m_names[IRQ_0] = {
    [THREAD] = "Thread",
    [RESET] = "Reset",
    [NMI] = "NMI",
    [HARD_FAULT] = "HardFault",
    [MEM_MANAGE] = "MemManage",
    [BUS_FAULT] = "BusFault",
    [USAGE_FAULT] = "UsageFault",
    [SECURE_FAULT] = "SecureFault",
    [SV_CALL] = "SVCall",
    [DEBUG_MONITOR] = "DebugMonitor",
    [PEND_SV] = "PendSV",
    [SYS_TICK] = "SysTick",
};

#define NAME(exception, text) [(exception)-UNNUMBERED] = (text)
static const char *const unnumbered_names[] = {
    NAME(DEBUG_HALT, "Debug halt"),
    NAME(LAZY_FP, "Lazy FP stacking"),
    NAME(LOCKUP, "Lockup"),
    NAME(CORE_RESET, "Reset"),
    NAME(SMC, "SMC"),
    NAME(HYP, "Hyp entry"),
    NAME(ASYNCHRONOUS_ABORT, "Asynchronous Abort"),
    NAME(JAZELLE, "Jazelle or ThumbEE"),
    NAME(UNDEFINED, "Undefined Instruction"),
    NAME(SVC, "SVC"),
    NAME(PREFETCH_ABORT, "Prefetch Abort"),
    NAME(DATA_ABORT, "Data Abort"),
    NAME(GENERIC, "Generic"),
    NAME(IRQ, "IRQ"),
    NAME(FIQ, "FIQ"),
    NAME(CALL, "Call"),
    NAME(TRAP, "Trap"),
    NAME(SYSTEM_ERROR, "SError"),
    NAME(INSTRUCTION_DEBUG, "Instruction debug"),
    NAME(DATA_DEBUG, "Data debug"),
    NAME(ALIGNMENT, "Alignment fault"),
    NAME(INSTRUCTION_ABORT, "Instruction Abort"),
};

/* These give 0 for a number that is reserved. */

static uint32_t of_etm3_m(uint32_t number)
{
    static const uint16_t low[IRQ_0 + 8] = {
        [8] = IRQ_0,          [9] = USAGE_FAULT, [10] = NMI,       [11] = SV_CALL,
        [12] = DEBUG_MONITOR, [13] = MEM_MANAGE, [14] = PEND_SV,   [15] = SYS_TICK,
        [17] = RESET,         [19] = HARD_FAULT, [21] = BUS_FAULT,
    };
    if (number >= 1 && number <= 7)
        return IRQ_0 + number;
    return number < USP_COUNT(low) ? low[number] : number;
}

static uint32_t of_etm4_m(uint32_t number)
{
    enum {
        HIGH_IRQS = 0x200
    };
    static const uint16_t after_irq_7[] = {DEBUG_HALT, LAZY_FP, LOCKUP};
    if (number < IRQ_0 + 8)
        return number >= IRQ_0 || m_names[number] ? number : 0;
    if (number - (IRQ_0 + 8) < USP_COUNT(after_irq_7))
        return after_irq_7[number - (IRQ_0 + 8)];
    bool is_irq = number >= HIGH_IRQS + 8 && number - HIGH_IRQS + IRQ_0 < UNNUMBERED;
    return is_irq ? number - HIGH_IRQS + IRQ_0 : 0;
}

static uint32_t of_a_or_r(unspool_protocol protocol, uint32_t number)
{
    static const uint16_t etm3[16] = {
        [1] = DEBUG_HALT, [2] = SMC,       [3] = HYP,  [4] = ASYNCHRONOUS_ABORT, [5] = JAZELLE,
        [8] = CORE_RESET, [9] = UNDEFINED, [10] = SVC, [11] = PREFETCH_ABORT,    [12] = DATA_ABORT,
        [13] = GENERIC,   [14] = IRQ,      [15] = FIQ,
    };
    static const uint16_t etm4[16] = {
        [0] = CORE_RESET,         [1] = DEBUG_HALT,        [2] = CALL,       [3] = TRAP,
        [4] = SYSTEM_ERROR,       [6] = INSTRUCTION_DEBUG, [7] = DATA_DEBUG, [10] = ALIGNMENT,
        [11] = INSTRUCTION_ABORT, [12] = DATA_ABORT,       [14] = IRQ,       [15] = FIQ,
    };
    return number >= 16 ? 0 : cs_is_etm4(protocol) ? etm4[number] : etm3[number];
}

void cs_identify_exception(const cs_config *config, uint32_t number, cs_packet *event)
{
    if (config->protocol == UNSPOOL_PROTOCOL_ITM) {
        event->exception = number;
        event->has |= number >= IRQ_0 || m_names[number] ? CS_HAS_NAME : 0;
        return;
    }
    event->exception = !config->m_profile             ? of_a_or_r(config->protocol, number)
                       : cs_is_etm4(config->protocol) ? of_etm4_m(number)
                                                      : of_etm3_m(number);
    if (event->exception)
        event->has |= CS_HAS_NAME | (event->exception < UNNUMBERED ? CS_HAS_EXCEPTION : 0);
}

char *cs_put_exception_name(char *out, uint32_t exception)
{
    if (exception >= UNNUMBERED)
        return stpcpy(out, unnumbered_names[exception - UNNUMBERED]) + 1;
    if (exception < IRQ_0)
        return stpcpy(out, m_names[exception]) + 1;
    out = usp_put_unsigned(stpcpy(out, "IRQ "), exception - IRQ_0);
    *out = 0;
    return out + 1;
}

cs_exception_kind cs_exception_kind_of(uint32_t exception)
{
    switch (exception) {
    case PEND_SV:
        return CS_SWITCH;
    case SV_CALL:
    case DEBUG_MONITOR:
    case SMC:
    case HYP:
    case SVC:
    case CALL:
    case INSTRUCTION_DEBUG:
    case DATA_DEBUG:
        return CS_SYSTEM_CALL;
    case HARD_FAULT:
    case MEM_MANAGE:
    case BUS_FAULT:
    case USAGE_FAULT:
    case SECURE_FAULT:
    case ASYNCHRONOUS_ABORT:
    case UNDEFINED:
    case PREFETCH_ABORT:
    case DATA_ABORT:
    case TRAP:
    case SYSTEM_ERROR:
    case ALIGNMENT:
    case INSTRUCTION_ABORT:
        return CS_FAULT;
    case LOCKUP:
        return CS_LOCKUP;
    case DEBUG_HALT:
    case LAZY_FP:
        return CS_PAUSE;
    case RESET:
    case CORE_RESET:
        return CS_RESET;
    default:
        return CS_INTERRUPT;
    }
}
