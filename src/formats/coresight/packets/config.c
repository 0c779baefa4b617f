#include "formats/coresight/packets/config.h"

#include <string.h>
#include <strings.h>

static const char *const register_names[CS_REGISTER_COUNT] = {
    "ETMCR",   "ETMIDR",  "ETMCCER", "ETMTRACEIDR", "TRCCONFIGR", "TRCTRACEIDR", "TRCIDR0",
    "TRCIDR1", "TRCIDR2", "TRCIDR8", "TRCDEVARCH",  "STMTCSR",    "ITMTCR",
};

cs_register cs_register_named(const char *name, size_t length)
{
    cs_register which = 0;
    while (which < CS_REGISTER_COUNT && (strlen(register_names[which]) != length ||
                                         strncasecmp(register_names[which], name, length) != 0))
        which++;
    return which;
}

const char *cs_register_name(cs_register which)
{
    return register_names[which];
}

void cs_set_register(cs_registers *registers, cs_register which, uint64_t value)
{
    registers->values[which] = (uint32_t)value;
    registers->set |= 1u << which;
}

static uint32_t value_or(const cs_registers *registers, cs_register which, uint32_t fallback)
{
    return cs_bit(registers->set, which) ? registers->values[which] : fallback;
}

int cs_configured_id(unspool_protocol protocol, const cs_registers *registers)
{
    cs_register which = protocol == UNSPOOL_PROTOCOL_STM   ? CS_STMTCSR
                        : protocol == UNSPOOL_PROTOCOL_ITM ? CS_ITMTCR
                        : cs_is_etm4(protocol)             ? CS_TRCTRACEIDR
                                                           : CS_ETMTRACEIDR;
    if (!cs_bit(registers->set, which))
        return -1;
    unsigned low = which == CS_STMTCSR || which == CS_ITMTCR ? 16 : 0;
    return (int)cs_bits(registers->values[which], low + 6, low);
}

static void configure_ptm_or_etm3(cs_config *config, const cs_registers *registers)
{
    static const uint8_t context_id_bytes[] = {0, 1, 2, 4};
    bool ptm = config->protocol == UNSPOOL_PROTOCOL_PTM;
    /* The defaults are a Cortex-A15's, a Cortex-M3's and a Cortex-A7's. */
    uint32_t id = value_or(registers, CS_ETMIDR,
                           ptm                 ? 0x411CF312
                           : config->m_profile ? 0x4114F250
                                               : 0x410CF250);
    uint32_t features = value_or(registers, CS_ETMCCER,
                                 ptm                 ? 0x34C01AC2
                                 : config->m_profile ? 0x18541800
                                                     : 0x344008F2);
    uint32_t control = value_or(registers, CS_ETMCR, 0);
    unsigned minor = cs_bits(id, 7, 4);
    config->cycle_accurate = cs_bit(control, 12);
    config->context_id_bytes = context_id_bytes[cs_bits(control, 15, 14)];
    config->vmid_bytes = 1;
    config->long_timestamps = cs_bit(features, 29) && (!ptm || minor > 0);
    config->gray_timestamps = !cs_bit(features, 28) || (ptm && minor == 0);
    config->alternative_branches = ptm || (cs_bit(id, 20) && minor >= 4);
    config->return_stack = ptm && cs_bit(control, 29);
    config->barriers_are_waypoints = ptm && cs_bit(features, 24);
    config->data_values = !ptm && cs_bit(control, 2);
    config->data_addresses = !ptm && cs_bit(control, 3);
    config->data_only = !ptm && cs_bit(control, 20);
}

static void configure_etm4(cs_config *config, const cs_registers *registers)
{
    bool ete = config->protocol == UNSPOOL_PROTOCOL_ETE;
    /* The defaults are a Cortex-A53's or a Cortex-M55's, in a version that has every packet. */
    uint32_t id0 = value_or(registers, CS_TRCIDR0, ete ? 0x2801CEA1 : 0x28000EA1);
    uint32_t id1 = value_or(registers, CS_TRCIDR1, 0x4100F460);
    uint32_t id2 = value_or(registers, CS_TRCIDR2,
                            ete                 ? 0xC0001088
                            : config->m_profile ? 0x00000004
                                                : 0x00000488);
    uint32_t architecture = value_or(registers, CS_TRCDEVARCH, 0x47705A13);
    uint32_t control = value_or(registers, CS_TRCCONFIGR, 1);
    config->minor_version = (uint8_t)(ete ? cs_bits(architecture, 19, 16) : cs_bits(id1, 7, 4));
    config->context_id_bytes = (uint8_t)USP_MIN(cs_bits(id2, 9, 5), 4);
    config->vmid_bytes = (uint8_t)USP_MIN(cs_bits(id2, 14, 10), 4);
    config->max_speculation = value_or(registers, CS_TRCIDR8, 0);
    config->cycle_counts_commit = !(cs_bit(id0, 29) && cs_bit(id0, 7));
    config->q_packets = cs_bits(id0, 16, 15);
    config->transaction_start_is_p0 = !cs_bit(id0, 30);
    config->timestamp_markers = ete && config->minor_version >= 1 && cs_bit(id0, 23);
    config->waits_are_waypoints = cs_bit(id2, 31) && (ete || config->minor_version >= 3);
    config->cycle_accurate = cs_bit(control, 4);
    config->return_stack = cs_bit(control, 12);
    config->loads_or_stores_are_p0 = !ete && cs_bits(control, 2, 1);
    config->conditionals = !ete && cs_bits(control, 10, 8);
    config->data_trace = !ete && cs_bits(control, 17, 16);
    config->thread_in_vmid = cs_bit(control, 7) && cs_bit(control, 15);
}

cs_config cs_configure(unspool_protocol protocol, unspool_profile profile,
                       const cs_registers *registers)
{
    cs_config config = {.protocol = protocol, .m_profile = profile == UNSPOOL_PROFILE_M};
    if (cs_is_etm4(protocol))
        configure_etm4(&config, registers);
    else if (protocol == UNSPOOL_PROTOCOL_PTM || protocol == UNSPOOL_PROTOCOL_ETM3)
        configure_ptm_or_etm3(&config, registers);
    return config;
}

const char *cs_protocol_name(unspool_protocol protocol)
{
    static const char *const names[] = {"unknown", "PTM", "ETMv3", "ETMv4", "ETE", "STM", "ITM"};
    return names[protocol];
}
