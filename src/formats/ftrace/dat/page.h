/* Walks one page of the kernel's ring buffer. */
#ifndef USP_FORMATS_FTRACE_DAT_PAGE_H
#define USP_FORMATS_FTRACE_DAT_PAGE_H

#include "formats/tracepoints/format.h"

/* In a page's commit word. */
#define FT_EVENTS_WERE_LOST (1u << 31)
#define FT_LOSS_IS_COUNTED (1u << 30) /* by a long after the events */
#define FT_COMMIT_MASK ((1u << 27) - 1)

/* A record starts with 5 bits of type and 27 of time. A type below these is a size in words. */
enum {
    FT_PADDING = 29,
    FT_TIME_EXTEND = 30,
    FT_TIME_STAMP = 31,
    FT_DELTA_BITS = 27,
    FT_STAMP_BITS = 59
};

typedef struct ft_page {
    const uint8_t *at, *end;
    uint64_t time;
} ft_page;

typedef struct ft_page_head {
    bool follows_loss;
    uint64_t lost; /* 0 if they were not counted */
    bool is_cut;   /* its events reach past `size` */
} ft_page_head;

/* `size` bytes are there of a page of `page_size`. Gives false if the head is damaged. */
static inline bool ft_page_open(ft_page *page, ft_page_head *head, const tp_data *data,
                                const uint8_t *bytes, size_t size, size_t page_size)
{
    size_t start = data->page_header_size;
    *page = (ft_page){bytes, bytes, 0};
    *head = (ft_page_head){.is_cut = size < start};
    if (head->is_cut)
        return true;
    uint32_t commit = (uint32_t)tp_load(bytes + 8, data->long_size, data->big_endian);
    size_t end = start + (commit & FT_COMMIT_MASK);
    if (end > page_size)
        return false;
    head->follows_loss = commit & FT_EVENTS_WERE_LOST;
    head->is_cut = end > size;
    if (head->follows_loss && commit & FT_LOSS_IS_COUNTED && end + data->long_size <= size)
        head->lost = tp_load(bytes + end, data->long_size, data->big_endian);
    *page =
        (ft_page){bytes + start, bytes + USP_MIN(end, size), tp_load(bytes, 8, data->big_endian)};
    return true;
}

/* A stamp lacks the top bits of the time. */
static inline uint64_t ft_stamped_time(uint64_t before, uint64_t stamp)
{
    uint64_t top = before & ~usp_low_mask(FT_STAMP_BITS), time = top | stamp;
    bool has_wrapped = top && time < before && before - time > usp_low_mask(FT_STAMP_BITS - 1);
    return time + ((uint64_t)has_wrapped << FT_STAMP_BITS);
}

/* Gives the next event's record, with page->time its time. Gives NULL at the end, where `at` has
 * reached `end`, and at a record that does not fit, where it has not. May read 8 bytes past the
 * end.
 */
USP_INLINE const uint8_t *ft_page_next(ft_page *page, bool big_endian, size_t *size)
{
    while (page->at < page->end) {
        size_t room = (size_t)(page->end - page->at), start = 4;
        uint32_t word = (uint32_t)tp_load(page->at, 4, big_endian);
        uint32_t type = big_endian ? word >> FT_DELTA_BITS : word & 31;
        uint64_t delta = big_endian ? word & usp_low_mask(FT_DELTA_BITS) : word >> 5;
        uint64_t length = 4 + 4 * type;
        if (USP_UNLIKELY(type - 1 >= FT_PADDING - 1)) {
            uint64_t second = tp_load(page->at + 4, 4, big_endian);
            if (type == FT_PADDING && !delta) {
                page->at = page->end;
                break;
            }
            start = 8;
            length = type > FT_PADDING ? 8 : 4 + usp_align_up(second, 4);
            delta += type > FT_PADDING ? second << FT_DELTA_BITS : 0;
            if (type && length >= start && length <= room) {
                page->time =
                    type == FT_TIME_STAMP ? ft_stamped_time(page->time, delta) : page->time + delta;
                page->at += length;
                continue;
            }
        }
        if (USP_UNLIKELY(length > room || length < start + TP_COMMON_BYTES))
            break;
        page->time += delta;
        page->at += length;
        *size = length - start;
        return page->at - *size;
    }
    return NULL;
}

#endif
