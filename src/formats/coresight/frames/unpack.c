#include "formats/coresight/frames/unpack.h"

size_t cs_unpack_portable(const uint8_t *frames, size_t count, uint8_t *out)
{
    size_t done = 0;
    for (; done < count && !cs_frame_has_id(frames + done * CS_FRAME_SIZE); done++)
        cs_unpack_frame(frames + done * CS_FRAME_SIZE, out + done * CS_FRAME_DATA);
    return done;
}

#if defined(__x86_64__) || defined(__i386__)
#include <immintrin.h>

__attribute__((target("ssse3"))) static size_t unpack_ssse3(const uint8_t *frames, size_t count,
                                                            uint8_t *out)
{
    const __m128i last = _mm_set1_epi8(CS_FRAME_DATA);
    const __m128i own_bit = _mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128);
    const __m128i one = _mm_set1_epi8(1);
    size_t done = 0;
    for (; done < count; done++) {
        __m128i frame = _mm_loadu_si128((const void *)(frames + done * CS_FRAME_SIZE));
        if (_mm_movemask_epi8(_mm_slli_epi16(frame, 15)))
            break;
        __m128i bits = _mm_min_epu8(_mm_and_si128(_mm_shuffle_epi8(frame, last), own_bit), one);
        _mm_storeu_si128((void *)(out + done * CS_FRAME_DATA), _mm_or_si128(frame, bits));
    }
    return done;
}

cs_unpack_fn *cs_choose_unpack(void)
{
    return __builtin_cpu_supports("ssse3") ? unpack_ssse3 : cs_unpack_portable;
}

#elif defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#include <arm_neon.h>
#include <sys/auxv.h>

static size_t unpack_neon(const uint8_t *frames, size_t count, uint8_t *out)
{
    static const uint8_t own_bits[CS_FRAME_SIZE] = {1,  0, 2,  0, 4,  0, 8,   0,
                                                    16, 0, 32, 0, 64, 0, 128, 0};
    const uint8x16_t own_bit = vld1q_u8(own_bits);
    const uint8x16_t flags = vminq_u8(own_bit, vdupq_n_u8(1));
    size_t done = 0;
    for (; done < count; done++) {
        uint8x16_t frame = vld1q_u8(frames + done * CS_FRAME_SIZE);
        if (vmaxvq_u32(vreinterpretq_u32_u8(vandq_u8(frame, flags))))
            break;
        uint8x16_t bits = vandq_u8(vtstq_u8(vdupq_laneq_u8(frame, CS_FRAME_DATA), own_bit), flags);
        vst1q_u8(out + done * CS_FRAME_DATA, vorrq_u8(frame, bits));
    }
    return done;
}

cs_unpack_fn *cs_choose_unpack(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMD ? unpack_neon : cs_unpack_portable;
}

#else

cs_unpack_fn *cs_choose_unpack(void)
{
    return cs_unpack_portable;
}

#endif
