#include "formats/coresight/reading.h"

#include "formats/coresight/events/exceptions.h"
#include "formats/coresight/input/capture.h"

cs_layout cs_layout_of(const unspool_class *event_class)
{
    const unspool_source *source = event_class->info.source;
    if (!usp_source_has(source, USP_HAS_INSTRUCTIONS))
        return (cs_layout){CS_SHAPE_COUNT, 0};
    const cs_classes *classes = &USP_CONTAINER(source, cs_capture, source)->classes;
    cs_shape_id shape = CS_SHAPE_COUNT - 1;
    while (!classes->shapes[shape].exists || classes->shapes[shape].first > event_class->info.index)
        shape--;
    size_t subset = (event_class->info.index - classes->shapes[shape].first) /
                    (cs_shapes[shape].has_place ? CS_PLACE_LEVELS : 1);
    unsigned has = 0;
    for (unsigned left = classes->shapes[shape].optional; left; left &= left - 1, subset /= 2)
        has |= subset & 1 ? left & -left : 0;
    return (cs_layout){shape, (uint16_t)has};
}

const cs_setup *cs_setup_of(const unspool_stream *stream)
{
    return &USP_CONTAINER(stream, cs_unit, stream)->setup;
}

static void set_member(cs_packet *values, const cs_field *field, uint64_t value)
{
    void *member = (char *)values + field->from;
    switch (field->size) {
    case 1:
        *(uint8_t *)member = (uint8_t)value;
        break;
    case 2:
        *(uint16_t *)member = (uint16_t)value;
        break;
    case 4:
        *(uint32_t *)member = (uint32_t)value;
        break;
    default:
        *(uint64_t *)member = value;
    }
}

cs_packet cs_read_event(const unspool_event *event, cs_layout layout)
{
    const uint8_t *start = cs_event_bytes(event), *at = start;
    cs_packet values = {.has = layout.has};
    for (const cs_field *field = cs_shapes[layout.shape].fields; field->name; field++) {
        if (field->needs & ~layout.has || field->form == CS_EXCEPTION_NAME)
            continue;
        uint64_t value = 0;
        if (field->form == CS_WORD) {
            while (strcmp(field->words[value], (const char *)at) != 0)
                value++;
            at += strlen(field->words[value]) + 1;
        } else {
            value = usp_load_le64(at);
            at += field->size;
        }
        set_member(&values, field, value);
    }
    if (layout.shape == CS_CONTEXT)
        values.value = usp_load_le64(start - CS_IMPLIED_BYTES);
    if (layout.shape != CS_EXCEPTION)
        return values;
    cs_identify_exception(&cs_setup_of(event->packet->stream)->config, values.number, &values);
    if (!(layout.has & CS_HAS_ADDRESS)) {
        values.address = usp_load_le64(start - CS_IMPLIED_BYTES);
        values.has |= values.address != CS_NO_ADDRESS ? CS_HAS_ADDRESS : 0;
    }
    return values;
}
