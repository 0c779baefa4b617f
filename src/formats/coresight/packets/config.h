/* What a trace unit's registers say about its packets. */
#ifndef CS_PACKETS_CONFIG_H
#define CS_PACKETS_CONFIG_H

#include <unspool/coresight.h>

#include "base/compiler.h"

typedef enum cs_register {
    CS_ETMCR,
    CS_ETMIDR,
    CS_ETMCCER,
    CS_ETMTRACEIDR,
    CS_TRCCONFIGR,
    CS_TRCTRACEIDR,
    CS_TRCIDR0,
    CS_TRCIDR1,
    CS_TRCIDR2,
    CS_TRCIDR8,
    CS_TRCDEVARCH,
    CS_STMTCSR,
    CS_ITMTCR,
    CS_REGISTER_COUNT
} cs_register;

/* A zeroed set is empty. Registers that are not set have the values of a common core. */
typedef struct cs_registers {
    uint32_t values[CS_REGISTER_COUNT];
    uint32_t set; /* one bit for each */
} cs_registers;

typedef struct cs_config {
    unspool_protocol protocol;
    bool m_profile;
    bool return_stack;
    bool cycle_accurate;
    uint8_t context_id_bytes, vmid_bytes;

    /* PTM and ETMv3 */
    bool long_timestamps, gray_timestamps;
    bool alternative_branches;
    bool data_values, data_addresses, data_only;
    bool barriers_are_waypoints;

    /* ETMv4 and ETE */
    uint8_t minor_version;
    uint32_t max_speculation;
    bool cycle_counts_commit;
    bool q_packets, conditionals, data_trace;
    bool loads_or_stores_are_p0;
    bool transaction_start_is_p0;
    bool timestamp_markers;
    bool waits_are_waypoints;
    bool thread_in_vmid; /* as Linux traces when it runs at EL2 */

    /* ITM: decode from the first byte, without waiting for a sync. */
    bool from_first_byte;
} cs_config;

/* Ignores case. Gives CS_REGISTER_COUNT for a register that does not change the decoding. */
cs_register cs_register_named(const char *name, size_t length);
const char *cs_register_name(cs_register which);
void cs_set_register(cs_registers *registers, cs_register which, uint64_t value);
/* The ID that the unit's registers give it, or -1. */
int cs_configured_id(unspool_protocol protocol, const cs_registers *registers);

cs_config cs_configure(unspool_protocol protocol, unspool_profile profile,
                       const cs_registers *registers);
/* "PTM", "ETMv4" and so on. */
const char *cs_protocol_name(unspool_protocol protocol);

USP_INLINE bool cs_is_etm4(unspool_protocol protocol)
{
    return protocol == UNSPOOL_PROTOCOL_ETM4 || protocol == UNSPOOL_PROTOCOL_ETE;
}

/* The thread that Linux names by a context. On Arm32 the low byte is an address space's number. */
USP_INLINE uint32_t cs_linux_thread(const cs_config *config, uint32_t vmid, uint32_t context_id)
{
    uint32_t thread = config->thread_in_vmid ? vmid : context_id;
    return cs_is_etm4(config->protocol) ? thread : thread >> 8;
}

/* Bits `high` down to `low` of a value. */
USP_INLINE uint32_t cs_bits(uint32_t value, unsigned high, unsigned low)
{
    return value >> low & UINT32_MAX >> (31 - high + low);
}

USP_INLINE bool cs_bit(uint32_t value, unsigned bit)
{
    return value >> bit & 1;
}

#endif
