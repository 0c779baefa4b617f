#include "timeline/copying.h"

#include <stdlib.h>

#include "timeline/packing.h"

static void take_names(usp_timeline *to, usp_timeline_owner *owner, const usp_timeline_owner *from)
{
    owner->name = usp_timeline_text(to, from->name);
    owner->host = usp_timeline_text(to, from->host);
    owner->process = usp_timeline_text(to, from->process);
    owner->number = from->number;
    owner->pid = from->pid;
}

static usp_timeline_owner *copy_owner(usp_timeline *to, const usp_timeline_owner *from)
{
    size_t count = to->owners.count;
    usp_timeline_owner *owner = usp_timeline_owner_of(to, from->kind, from->id);
    if (owner && to->owners.count > count)
        take_names(to, owner, from);
    return owner;
}

void usp_timeline_copy_names(usp_timeline *to, usp_timeline_owner *owner, const usp_timeline *from)
{
    const usp_timeline_owner *known =
        usp_name_map_get(&from->owners_by_id, owner->id, strlen(owner->id));
    if (known)
        take_names(to, owner, known);
}

usp_timeline_lane *usp_timeline_copy_lane(usp_timeline *to, const usp_timeline_lane *lane)
{
    usp_timeline_owner *owner = copy_owner(to, lane->owner);
    return owner ? usp_timeline_lane_of(to, owner, lane->group) : NULL;
}

uint32_t usp_timeline_copy_label(usp_timeline *to, const usp_timeline_label *label)
{
    usp_timeline_owner *owner = label->owner ? copy_owner(to, label->owner) : NULL;
    return owner ? usp_timeline_owner_label(to, owner) : usp_timeline_label_of(to, label->text);
}

void usp_timeline_copy_piece(usp_timeline *to, const usp_timeline *from,
                             const usp_timeline_row *row, const usp_piece *piece)
{
    usp_timeline_owner *owner = copy_owner(to, row->lane->owner);
    usp_timeline_row *own =
        owner ? usp_timeline_row_of(to, owner, row->track, row->depth, row->category) : NULL;
    if (!own)
        return;
    const usp_timeline_track *track = &from->tracks.items[row->track];
    usp_piece copy = *piece;
    copy.label = usp_timeline_copy_label(to, &from->labels.items[piece->label]);
    if (track->declared->shape == USP_ARROWS)
        copy.value = usp_timeline_copy_label(to, &from->labels.items[piece->value]);
    uint64_t *resolution = &to->tracks.items[row->track].resolution;
    if (piece->count > 1)
        *resolution = USP_MAX(*resolution, track->resolution);
    usp_timeline_add(to, own, &copy);
}

static const char *name_of(const usp_timeline_label *label)
{
    return label->owner ? label->owner->id : label->text;
}

bool usp_timeline_starts_as(const usp_timeline *timeline, const usp_timeline *first)
{
    bool agrees = first->lanes.count <= timeline->lanes.count &&
                  first->labels.count <= timeline->labels.count;
    for (size_t i = 0; agrees && i < first->lanes.count; i++) {
        const usp_timeline_lane *one = timeline->lanes.items[i], *other = first->lanes.items[i];
        agrees = one->group == other->group && strcmp(one->owner->id, other->owner->id) == 0;
    }
    for (size_t i = 1; agrees && i < first->labels.count; i++) {
        const usp_timeline_label *one = &timeline->labels.items[i],
                                 *other = &first->labels.items[i];
        agrees = !one->owner == !other->owner && strcmp(name_of(one), name_of(other)) == 0;
    }
    return agrees;
}

/* ---- To bytes ---- */

static void encode_owner(usp_buffer *bytes, const usp_timeline_owner *owner)
{
    usp_append_varint(bytes, owner->kind);
    const char *const texts[] = {owner->id, owner->name, owner->host, owner->process};
    for (size_t i = 0; i < USP_COUNT(texts); i++)
        usp_append_counted_text(bytes, texts[i]);
    usp_append_varint(bytes, (uint64_t)owner->number);
    usp_append_varint(bytes, (uint64_t)owner->pid);
}

static void encode_row(usp_buffer *bytes, const usp_timeline_row *row)
{
    usp_append_varint(bytes, row->track);
    usp_append_varint(bytes, row->depth);
    usp_append_varint(bytes, row->category);
    usp_append_varint(bytes, row->unsorted);
    usp_append_varint(bytes, row->longest);
    usp_append_varint(bytes, row->count);
    usp_pack_pieces(bytes, row->pieces, row->count, row->of_counter);
}

static void encode_lane(usp_buffer *bytes, const usp_timeline_lane *lane)
{
    size_t count = 0;
    for (const usp_timeline_row *row = lane->rows; row; row = row->next)
        count++;
    usp_append_varint(bytes, lane->owner->index);
    usp_append_varint(bytes, lane->group);
    usp_append_varint(bytes, lane->dropped);
    usp_append_varint(bytes, lane->weight);
    usp_append_varint(bytes, count);
    for (const usp_timeline_row *row = lane->rows; row; row = row->next)
        encode_row(bytes, row);
}

void usp_timeline_encode(usp_buffer *bytes, const usp_timeline *timeline)
{
    usp_append_varint(bytes, (uint64_t)timeline->origin);
    usp_append_varint(bytes, (uint64_t)timeline->begin);
    usp_append_varint(bytes, (uint64_t)timeline->end);
    usp_append_varint(bytes, timeline->too_deep);
    for (size_t i = 0; i < timeline->tracks.count; i++)
        usp_append_varint(bytes, timeline->tracks.items[i].resolution);
    usp_append_varint(bytes, timeline->owners.count);
    for (size_t i = 0; i < timeline->owners.count; i++)
        encode_owner(bytes, timeline->owners.items[i]);
    usp_append_varint(bytes, timeline->labels.count - 1);
    for (size_t i = 1; i < timeline->labels.count; i++) {
        const usp_timeline_label *label = &timeline->labels.items[i];
        usp_append_counted_text(bytes, label->text);
        if (!label->text)
            usp_append_varint(bytes, label->owner->index);
    }
    usp_append_varint(bytes, timeline->lanes.count);
    for (size_t i = 0; i < timeline->lanes.count; i++)
        encode_lane(bytes, timeline->lanes.items[i]);
}

/* ---- From bytes ---- */

/* Its names become labels only after those that the pieces know by their indexes. */
static void decode_owner(usp_varint_reader *reader, usp_timeline *timeline)
{
    usp_whose_kind kind = (usp_whose_kind)usp_take_index(reader, USP_OF_A_STREAM + 1);
    const char *id = usp_take_counted_text(reader);
    usp_timeline_owner *owner = id ? usp_timeline_owner_of(timeline, kind, id) : NULL;
    reader->failed |= !owner;
    if (!owner)
        return;
    owner->name = usp_take_counted_text(reader);
    owner->host = usp_take_counted_text(reader);
    owner->process = usp_take_counted_text(reader);
    owner->number = (int64_t)usp_take_varint(reader);
    owner->pid = (int64_t)usp_take_varint(reader);
}

static usp_timeline_owner *take_owner(usp_varint_reader *reader, const usp_timeline *timeline)
{
    size_t index = usp_take_index(reader, timeline->owners.count);
    return reader->failed ? NULL : timeline->owners.items[index];
}

static void decode_row(usp_varint_reader *reader, usp_timeline *timeline, usp_timeline_owner *owner)
{
    size_t track = usp_take_index(reader, timeline->tracks.count);
    uint32_t depth = (uint32_t)usp_take_index(reader, timeline->limits.depth);
    size_t categories = timeline->tracks.items[track].declared->category_count;
    uint32_t category = (uint32_t)usp_take_index(reader, USP_MAX(categories, 1));
    usp_timeline_row *row = usp_timeline_row_of(timeline, owner, track, depth, category);
    reader->failed |= !row || row->pieces;
    if (reader->failed)
        return;
    row->unsorted = usp_take_varint(reader);
    row->longest = usp_take_varint(reader);
    size_t count = usp_take_count(reader);
    row->pieces = count ? calloc(count, sizeof *row->pieces) : NULL;
    reader->failed |= count && !row->pieces;
    if (!row->pieces)
        return;
    row->count = row->capacity = count;
    timeline->tracks.items[track].spare += count - 1;
    timeline->spare += count - 1;
    bool has_arrows = timeline->tracks.items[track].declared->shape == USP_ARROWS;
    usp_unpack_pieces(reader, row->pieces, count, row->of_counter, timeline->labels.count);
    if (!reader->failed)
        usp_timeline_sort_row(row);
    for (size_t i = 0; has_arrows && i < count; i++)
        reader->failed |= (uint64_t)row->pieces[i].value >= timeline->labels.count;
}

static void decode_lane(usp_varint_reader *reader, usp_timeline *timeline)
{
    usp_timeline_owner *owner = take_owner(reader, timeline);
    size_t group = usp_take_index(reader, timeline->groups.count);
    usp_timeline_lane *lane = reader->failed ? NULL : usp_timeline_lane_of(timeline, owner, group);
    reader->failed |= !lane;
    if (!lane)
        return;
    lane->dropped = usp_take_varint(reader);
    lane->weight = usp_take_varint(reader);
    for (size_t count = usp_take_count(reader); count-- && !reader->failed;)
        decode_row(reader, timeline, owner);
}

void usp_timeline_decode(usp_varint_reader *reader, usp_timeline *timeline)
{
    timeline->origin = (int64_t)usp_take_varint(reader);
    timeline->begin = (int64_t)usp_take_varint(reader);
    timeline->end = (int64_t)usp_take_varint(reader);
    timeline->too_deep = usp_take_varint(reader);
    for (size_t i = 0; i < timeline->tracks.count; i++)
        timeline->tracks.items[i].resolution = usp_take_varint(reader);
    for (size_t count = usp_take_count(reader); count-- && !reader->failed;)
        decode_owner(reader, timeline);
    for (size_t i = 1, count = usp_take_count(reader); i <= count && !reader->failed; i++) {
        const char *text = usp_take_counted_text(reader);
        usp_timeline_owner *owner = text ? NULL : take_owner(reader, timeline);
        reader->failed |= i != (owner ? usp_timeline_owner_label(timeline, owner)
                                      : usp_timeline_label_of(timeline, text));
    }
    for (size_t i = 0; i < timeline->owners.count; i++)
        take_names(timeline, timeline->owners.items[i], timeline->owners.items[i]);
    for (size_t count = usp_take_count(reader); count-- && !reader->failed;)
        decode_lane(reader, timeline);
    reader->failed |= timeline->failed;
}
