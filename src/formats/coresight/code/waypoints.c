#include "formats/coresight/code/waypoints.h"

#include "base/bytes.h"
#include "formats/coresight/packets/config.h"

/* How a direct branch encodes its distance. */
typedef enum target_form {
    NO_TARGET,
    A64_26,
    A64_19,
    A64_14,
    A64_9,
    A32_24,
    A32_TO_T32,
    T16_8,
    T16_11,
    T16_COMPARE,
    T32_NEAR,
    T32_FAR,
    T32_TO_A32,
    T32_LOOP_BACK,
    T32_LOOP_OUT,
    EXCEPTION_RETURN /* an indirect branch */
} target_form;

/* The first row that matches counts; the last matches all. */
typedef struct pattern {
    uint32_t mask, value;
    uint32_t link; /* the instruction links if it has one of these bits */
    uint8_t kind, form;
} pattern;

#define LINKS UINT32_MAX

static const pattern a64[] = {
    {0xFF000000, 0x54000000, 0, CS_DIRECT, A64_19},             /* B.cond, BC.cond */
    {0x7C000000, 0x14000000, 1u << 31, CS_DIRECT, A64_26},      /* B, BL */
    {0x7E000000, 0x34000000, 0, CS_DIRECT, A64_19},             /* CBZ, CBNZ */
    {0x7E000000, 0x36000000, 0, CS_DIRECT, A64_14},             /* TBZ, TBNZ */
    {0xFFFFFC1F, 0xD65F0000, 0, CS_INDIRECT, 0},                /* RET */
    {0xFFDFFC1F, 0xD61F0000, 1u << 21, CS_INDIRECT, 0},         /* BR, BLR */
    {0x7F00C000, 0x74000000, 0, CS_DIRECT, A64_9},              /* CB with registers */
    {0xFF008000, 0x74008000, 0, CS_DIRECT, A64_9},              /* CBB, CBH */
    {0x7F004000, 0x75000000, 0, CS_DIRECT, A64_9},              /* CB with an immediate */
    {0xFFDFF800, 0xD71F0800, 1u << 21, CS_INDIRECT, 0},         /* BRAA, BLRAA */
    {0xFFDFF81F, 0xD61F081F, 1u << 21, CS_INDIRECT, 0},         /* BRAAZ, BLRAAZ */
    {0xFFFFFBE0, 0xD65F0BE0, 0, CS_INDIRECT, 0},                /* RETAA, RETAASPPCR */
    {0xFFC0001F, 0x5500001F, 0, CS_INDIRECT, 0},                /* RETAASPPC */
    {0xFFFFFFFF, 0xD69F03E0, 0, CS_INDIRECT, EXCEPTION_RETURN}, /* ERET */
    {0xFFFFFBFF, 0xD69F0BFF, 0, CS_INDIRECT, EXCEPTION_RETURN}, /* ERETAA */
    {0xFFFFFBFF, 0xD6FF03E0, 0, CS_INDIRECT, EXCEPTION_RETURN}, /* TEXIT */
    {0xFFFFF0FF, 0xD50330DF, 0, CS_ALWAYS, 0},                  /* ISB */
    {0xFFFFFFE0, 0xD5233060, 0, CS_ALWAYS, 0},                  /* TSTART */
    {0xFFFFFFDF, 0xD503205F, 0, CS_WAIT, 0},                    /* WFE, WFI */
    {0xFFFFFFC0, 0xD5031000, 0, CS_WAIT, 0},                    /* WFET, WFIT */
    {0},
};

static const pattern a32[] = {
    {0xFE000000, 0xFA000000, LINKS, CS_DIRECT, A32_TO_T32}, /* BLX */
    {0xFE500000, 0xF8100000, 0, CS_INDIRECT, 0},            /* RFE */
    {0xFFF000F0, 0xF5700060, 0, CS_ALWAYS, 0},              /* ISB */
    {0xFFF000E0, 0xF5700040, 0, CS_BARRIER, 0},             /* DSB, DMB */
    {0xF0000000, 0xF0000000, 0, CS_NO_WAYPOINT, 0},         /* the other unconditional ones */
    {0x0E000000, 0x0A000000, 1u << 24, CS_DIRECT, A32_24},  /* B, BL */
    {0x0FF000D0, 0x01200010, 1u << 5, CS_INDIRECT, 0},      /* BX, BLX */
    {0x0FF000F0, 0x01200020, 0, CS_INDIRECT, 0},            /* BXJ */
    {0x0FFFFFFF, 0x0160006E, 0, CS_INDIRECT, 0},            /* ERET */
    {0x0E108000, 0x08108000, 0, CS_INDIRECT, 0},            /* LDM with pc */
    {0x0E50F000, 0x0410F000, 0, CS_INDIRECT, 0},            /* LDR pc, immediate */
    {0x0E50F010, 0x0610F000, 0, CS_INDIRECT, 0},            /* LDR pc, register */
    {0x0FE0F000, 0x01A0F000, 0, CS_INDIRECT, 0},            /* MOV pc */
    {0x0FFFFFFE, 0x0320F002, 0, CS_WAIT, 0},                /* WFE, WFI */
    {0x0FFF0FFF, 0x0E070F95, 0, CS_ALWAYS, 0},              /* ISB through CP15 */
    {0x0FFF0FDF, 0x0E070F9A, 0, CS_BARRIER, 0},             /* DSB, DMB through CP15 */
    {0x0F900080, 0x01000000, 0, CS_NO_WAYPOINT, 0},         /* miscellaneous */
    {0x0F9000F0, 0x01800090, 0, CS_NO_WAYPOINT, 0},         /* exclusive loads and stores */
    {0x0FB0F000, 0x0320F000, 0, CS_NO_WAYPOINT, 0},         /* MSR, hints */
    {0x0F90F000, 0x0310F000, 0, CS_NO_WAYPOINT, 0},         /* compare and test */
    {0x0C00F000, 0x0000F000, 0, CS_INDIRECT, 0},            /* data processing into pc */
    {0},
};

static const pattern t16[] = {
    {0xFE00, 0xDE00, 0, CS_NO_WAYPOINT, 0},      /* UDF, SVC */
    {0xF000, 0xD000, 0, CS_DIRECT, T16_8},       /* B.cond */
    {0xF800, 0xE000, 0, CS_DIRECT, T16_11},      /* B */
    {0xF500, 0xB100, 0, CS_DIRECT, T16_COMPARE}, /* CBZ, CBNZ */
    {0xFF00, 0x4700, 1u << 7, CS_INDIRECT, 0},   /* BX, BLX */
    {0xFF00, 0xBD00, 0, CS_INDIRECT, 0},         /* POP with pc */
    {0xFD87, 0x4487, 0, CS_INDIRECT, 0},         /* ADD pc, MOV pc */
    {0xFFEF, 0xBF20, 0, CS_WAIT, 0},             /* WFE, WFI */
    {0},
};

static const pattern t32[] = {
    {0xFFE0D000, 0xF3C08000, 0, CS_INDIRECT, 0},      /* BXJ, SUBS pc, ERET */
    {0xFFFFFFF0, 0xF3BF8F60, 0, CS_ALWAYS, 0},        /* ISB */
    {0xFFFFFFE0, 0xF3BF8F40, 0, CS_BARRIER, 0},       /* DSB, DMB */
    {0xFFFFFFFE, 0xF3AF8002, 0, CS_WAIT, 0},          /* WFE, WFI */
    {0xFB80D000, 0xF3808000, 0, CS_NO_WAYPOINT, 0},   /* the rest of B.cond's condition 111x */
    {0xF800D000, 0xF0008000, 0, CS_DIRECT, T32_NEAR}, /* B.cond */
    {0xF8009000, 0xF0009000, 1u << 14, CS_DIRECT, T32_FAR}, /* B, BL */
    {0xF800D001, 0xF000C000, LINKS, CS_DIRECT, T32_TO_A32}, /* BLX */
    {0xFFEFF001, 0xF00FC001, 0, CS_DIRECT, T32_LOOP_BACK},  /* LE, LETP */
    {0xFFFFF001, 0xF02FC001, 0, CS_DIRECT, T32_LOOP_BACK},  /* LE without a count */
    {0xFFF0F001, 0xF040C001, 0, CS_DIRECT, T32_LOOP_OUT},   /* WLS */
    {0xFFC0F001, 0xF000C001, 0, CS_DIRECT, T32_LOOP_OUT},   /* WLSTP */
    {0xFFF0FFE0, 0xE8D0F000, 0, CS_INDIRECT, 0},            /* TBB, TBH */
    {0xFFD00000, 0xE8100000, 0, CS_INDIRECT, 0},            /* RFEDB */
    {0xFFD00000, 0xE9900000, 0, CS_INDIRECT, 0},            /* RFEIA */
    {0xFE508000, 0xE8108000, 0, CS_INDIRECT, 0},            /* LDM with pc */
    {0xFFF0F000, 0xF8D0F000, 0, CS_INDIRECT, 0},            /* LDR pc, 12-bit offset */
    {0xFF7FF000, 0xF85FF000, 0, CS_INDIRECT, 0},            /* LDR pc, literal */
    {0xFFF0F800, 0xF850F800, 0, CS_INDIRECT, 0},            /* LDR pc, 8-bit offset */
    {0xFFF0FFC0, 0xF850F000, 0, CS_INDIRECT, 0},            /* LDR pc, register */
    {0xFFFF0FFF, 0xEE070F95, 0, CS_ALWAYS, 0},              /* ISB through CP15 */
    {0xFFFF0FDF, 0xEE070F9A, 0, CS_BARRIER, 0},             /* DSB, DMB through CP15 */
    {0},
};

static int64_t signed_field(uint32_t word, unsigned high, unsigned low)
{
    return usp_sign_extend(cs_bits(word, high, low), high - low + 1);
}

static int64_t t32_distance(uint32_t word, bool far)
{
    uint32_t sign = cs_bit(word, 26), j1 = cs_bit(word, 13), j2 = cs_bit(word, 11);
    uint32_t low = cs_bits(word, 10, 0) << 1;
    if (!far)
        return usp_sign_extend(sign << 20 | j2 << 19 | j1 << 18 | cs_bits(word, 21, 16) << 12 | low,
                               21);
    return usp_sign_extend(sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 |
                               cs_bits(word, 25, 16) << 12 | low,
                           25);
}

static int64_t loop_distance(uint32_t word)
{
    return cs_bits(word, 10, 1) << 2 | cs_bits(word, 11, 11) << 1;
}

/* The distance of a branch's target from the instruction's own address. */
static int64_t distance(target_form form, uint32_t word, uint64_t address)
{
    switch (form) {
    case A64_26:
        return 4 * signed_field(word, 25, 0);
    case A64_19:
        return 4 * signed_field(word, 23, 5);
    case A64_14:
        return 4 * signed_field(word, 18, 5);
    case A64_9:
        return 4 * signed_field(word, 13, 5);
    case A32_24:
        return 8 + 4 * signed_field(word, 23, 0);
    case A32_TO_T32:
        return 8 + 4 * signed_field(word, 23, 0) + (cs_bit(word, 24) ? 2 : 0);
    case T16_8:
        return 4 + 2 * signed_field(word, 7, 0);
    case T16_11:
        return 4 + 2 * signed_field(word, 10, 0);
    case T16_COMPARE:
        return 4 + (cs_bits(word, 9, 9) << 6 | cs_bits(word, 7, 3) << 1);
    case T32_NEAR:
    case T32_FAR:
        return 4 + t32_distance(word, form == T32_FAR);
    case T32_TO_A32:
        return 4 + t32_distance(word, true) - (int64_t)(address & 3);
    case T32_LOOP_BACK:
        return 4 - loop_distance(word);
    case T32_LOOP_OUT:
        return 4 + loop_distance(word);
    default:
        return 0;
    }
}

cs_waypoint cs_classify(cs_isa isa, uint32_t instruction, unsigned size, uint64_t address)
{
    const pattern *row = isa == CS_A64 ? a64 : isa == CS_A32 ? a32 : size == 2 ? t16 : t32;
    while ((instruction & row->mask) != row->value)
        row++;
    cs_waypoint waypoint = {.kind = row->kind,
                            .link = instruction & row->link,
                            .returns_from_exception = row->form == EXCEPTION_RETURN};
    if (row->kind != CS_DIRECT)
        return waypoint;
    waypoint.target = address + (uint64_t)distance(row->form, instruction, address);
    if (isa != CS_A64)
        waypoint.target &= UINT32_MAX;
    waypoint.target_isa = row->form == A32_TO_T32 ? CS_T32 : row->form == T32_TO_A32 ? CS_A32 : isa;
    return waypoint;
}
