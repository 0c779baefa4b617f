#include "state/keeper.h"

#include <endian.h>
#include <stdlib.h>

/* The first byte of a number that is not small. The bytes that follow are little-endian. */
enum {
    PLAIN = USP_SMALL_NUMBERS - 1, /* plus the count of bytes, from 1 to 8 */
    BEFORE = PLAIN + 8,            /* plus that of its distance before the checkpoint, up to 7 */
    LEAST = BEFORE + 8             /* INT64_MIN */
};

/* How a pointer is saved. Any higher value is an object's number plus FRESH. */
enum {
    NONE,
    FRESH /* the object follows */
};

bool usp_keeper_check(usp_keeper *keeper, bool succeeded)
{
    keeper->failed |= !succeeded;
    keeper->pass->out_of_memory |= keeper->restoring && !succeeded;
    return succeeded;
}

static void point_at(usp_keeper *keeper, size_t at, size_t end)
{
    uint8_t *bytes = (uint8_t *)keeper->bytes.data;
    keeper->at = bytes ? bytes + at : NULL;
    keeper->end = bytes ? bytes + end : NULL;
}

static size_t position(const usp_keeper *keeper)
{
    return keeper->at ? (size_t)(keeper->at - (uint8_t *)keeper->bytes.data) : 0;
}

void usp_keeper_begin(usp_keeper *keeper, bool restoring, int64_t time)
{
    keeper->restoring = restoring;
    keeper->failed = false;
    keeper->time = time;
    point_at(keeper, 0, restoring ? keeper->bytes.size : keeper->bytes.capacity);
    if (keeper->numbers.count)
        memset(keeper->numbers.entries, 0, keeper->numbers.capacity * sizeof(usp_map_entry));
    keeper->numbers.count = keeper->objects.count = 0;
}

bool usp_keeper_end(usp_keeper *keeper)
{
    if (!keeper->restoring)
        keeper->bytes.size = position(keeper);
    return !keeper->failed && position(keeper) == keeper->bytes.size;
}

void usp_keeper_free(usp_keeper *keeper)
{
    usp_buffer_free(&keeper->bytes);
    usp_map_free(&keeper->numbers);
    free(keeper->objects.items);
    free(keeper->threads.items);
    free(keeper->processes.items);
}

/* ---- Numbers and bytes ---- */

/* Whether `size` more bytes can be written or read. */
USP_INLINE bool has_room(usp_keeper *keeper, size_t size)
{
    if (USP_LIKELY(keeper->at && (size_t)(keeper->end - keeper->at) >= size))
        return !keeper->failed;
    if (keeper->restoring || keeper->failed) {
        keeper->failed = true;
        return false;
    }
    size_t at = keeper->bytes.size = position(keeper);
    if (!usp_keeper_check(keeper, usp_buffer_reserve(&keeper->bytes, size)))
        return false;
    point_at(keeper, at, keeper->bytes.capacity);
    return true;
}

USP_INLINE unsigned bytes_in(uint64_t number)
{
    return 8 - (unsigned)__builtin_clzll(number | 1) / 8;
}

static void write_number(usp_keeper *keeper, uint64_t number)
{
    if (!has_room(keeper, 1 + sizeof number))
        return;
    uint64_t distance = (uint64_t)keeper->time - number;
    bool is_near = bytes_in(distance) < bytes_in(number);
    unsigned size = bytes_in(is_near ? distance : number);
    uint64_t bytes = htole64(is_near ? distance : number);
    uint8_t first = (is_near ? BEFORE : PLAIN) + size;
    if (number < USP_SMALL_NUMBERS || number == (uint64_t)INT64_MIN) {
        first = number < USP_SMALL_NUMBERS ? (uint8_t)number : LEAST;
        size = 0;
    }
    uint8_t *at = keeper->at;
    keeper->at = at + 1 + size;
    *at = first;
    memcpy(at + 1, &bytes, sizeof bytes);
}

static uint64_t read_number(usp_keeper *keeper)
{
    unsigned first = has_room(keeper, 1) ? *keeper->at++ : 0;
    if (first < USP_SMALL_NUMBERS || first == LEAST)
        return first == LEAST ? (uint64_t)INT64_MIN : first;
    size_t size = first - (first > BEFORE ? BEFORE : PLAIN);
    uint64_t number = 0;
    if (!has_room(keeper, size))
        return 0;
    for (size_t i = 0; i < size; i++)
        number |= (uint64_t)*keeper->at++ << 8 * i;
    return first > BEFORE ? (uint64_t)keeper->time - number : number;
}

uint64_t usp_keep_any_number(usp_keeper *keeper, uint64_t number)
{
    if (keeper->restoring)
        return read_number(keeper);
    write_number(keeper, number);
    return number;
}

usp_text usp_keep_text(usp_keeper *keeper, usp_text text)
{
    size_t size = usp_keep_number(keeper, text.size);
    if (!size || !has_room(keeper, size))
        return (usp_text){"", 0};
    if (keeper->restoring)
        text = (usp_text){(const char *)keeper->at, size};
    else
        memcpy(keeper->at, text.bytes, size);
    keeper->at += size;
    return text;
}

void usp_keep_buffer(usp_keeper *keeper, void *object)
{
    usp_buffer *buffer = object;
    usp_text text = usp_keep_text(keeper, (usp_text){buffer->data, buffer->size});
    if (!keeper->restoring || !text.size)
        return;
    usp_append(buffer, text.bytes, text.size);
    usp_keeper_check(keeper, !buffer->failed);
}

/* ---- Objects ---- */

void usp_number_object(usp_keeper *keeper, const void *object)
{
    if (keeper->restoring) {
        usp_keeper_check(keeper, USP_PUSH(&keeper->objects, (void *)object));
        return;
    }
    size_t count = keeper->numbers.count;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds numbers */
    if (usp_keeper_check(keeper, usp_map_put(&keeper->numbers, (uintptr_t)object, (void *)++count)))
        keeper->failed |= keeper->numbers.count != count;
}

/* Keeps a pointer to nothing or to an object with a number. Gives true for any other. */
USP_INLINE bool is_fresh(usp_keeper *keeper, void *pointer, void **object)
{
    memcpy(object, pointer, sizeof *object);
    if (!keeper->restoring) {
        uint64_t number =
            *object ? FRESH + (uintptr_t)usp_map_get(&keeper->numbers, (uintptr_t)*object) : NONE;
        return usp_keep_number(keeper, number) == FRESH && !keeper->failed;
    }
    uint64_t number = read_number(keeper);
    keeper->failed |= number > FRESH + keeper->objects.count;
    *object = number > FRESH && !keeper->failed ? keeper->objects.items[number - FRESH - 1] : NULL;
    memcpy(pointer, object, sizeof *object);
    return number == FRESH;
}

void usp_keep_pointer(usp_keeper *keeper, void *pointer)
{
    void *object;
    if (is_fresh(keeper, pointer, &object))
        keeper->failed = true;
}

/* Gives the object that was made, or NULL. */
static void *place_object(usp_keeper *keeper, void *pointer, void *made)
{
    if (!usp_keeper_check(keeper, made))
        return NULL;
    memcpy(pointer, &made, sizeof made);
    usp_number_object(keeper, made);
    return made;
}

void usp_keep_string(usp_keeper *keeper, void *pointer)
{
    void *string;
    if (!is_fresh(keeper, pointer, &string))
        return;
    usp_text text = usp_keep_text(keeper, (usp_text){string, string ? strlen(string) : 0});
    place_object(keeper, pointer, string ? string : (void *)usp_intern(keeper->pass, text));
}

bool usp_keep_if_known(usp_keeper *keeper, void *pointer)
{
    void *object;
    bool fresh = is_fresh(keeper, pointer, &object);
    /* Restoring would replace an object of start() or bind(), to which a binding may point. */
    keeper->failed |= fresh && keeper->is_trial;
    return !fresh || keeper->failed;
}

static void keep_object(usp_keeper *keeper, void *pointer, size_t size, usp_keep_fn *keep,
                        bool in_arena)
{
    if (usp_keep_if_known(keeper, pointer))
        return;
    void *object;
    memcpy(&object, pointer, sizeof object);
    if (keeper->restoring)
        object = in_arena ? usp_pass_alloc(keeper->pass, size) : calloc(1, size);
    if (place_object(keeper, pointer, object))
        keep(keeper, object);
}

void usp_keep_owned(usp_keeper *keeper, void *pointer, size_t size, usp_keep_fn *keep)
{
    if (keep)
        keep_object(keeper, pointer, size, keep, true);
    else
        usp_keep_pointer(keeper, pointer);
}

void usp_keep_allocated(usp_keeper *keeper, void *pointer, size_t size, usp_keep_fn *keep)
{
    keep_object(keeper, pointer, size, keep, false);
}

/* ---- Arrays ---- */

void usp_keep_array(usp_keeper *keeper, void *items, size_t count, size_t size, usp_keep_fn *keep)
{
    for (size_t i = 0; i < count && !keeper->failed; i++)
        keep(keeper, (char *)items + i * size);
}

void usp_keep_count(usp_keeper *keeper, void *items, size_t *count, size_t *capacity, size_t size)
{
    size_t saved = usp_keep_number(keeper, *count);
    if (keeper->restoring && !keeper->failed)
        usp_keeper_check(keeper, usp_vector_resize(items, count, capacity, saved, size));
}

void usp_keep_objects(usp_keeper *keeper, void *items, size_t *count, size_t *capacity, size_t size,
                      usp_keep_fn *keep)
{
    size_t sound = *count;
    usp_keep_count(keeper, items, count, capacity, sizeof(void *));
    void **objects;
    memcpy(&objects, items, sizeof objects);
    for (size_t i = 0; i < *count && !keeper->failed; i++) {
        if (usp_keep_number(keeper, objects[i] != NULL) &&
            !place_object(keeper, &objects[i],
                          objects[i] ? objects[i] : usp_pass_alloc(keeper->pass, size)))
            break;
        sound = USP_MAX(sound, i + !keeper->failed);
    }
    *count = USP_MIN(*count, sound);
    for (size_t i = 0; keep && i < *count && !keeper->failed; i++)
        if (objects[i])
            keep(keeper, objects[i]);
}

/* ---- Maps ---- */

typedef struct value_rule {
    size_t size;
    usp_keep_fn *keep; /* takes the object, or if `size` is 0 the value's address */
} value_rule;

USP_INLINE void keep_value(usp_keeper *keeper, void **value, value_rule rule)
{
    if (rule.size)
        usp_keep_owned(keeper, value, rule.size, rule.keep);
    else
        rule.keep(keeper, value);
}

static void keep_entries(usp_keeper *keeper, usp_map *map, value_rule rule)
{
    size_t count = usp_keep_number(keeper, map->count);
    for (size_t i = 0; !keeper->restoring && count && i < map->capacity; i++) {
        if (map->entries[i].value) {
            usp_keep_number(keeper, map->entries[i].key);
            keep_value(keeper, &map->entries[i].value, rule);
        }
    }
    if (!keeper->restoring)
        return;
    /* With all the room there at once, no value can be lost to a failure to put it in. */
    usp_map_free(map);
    if (!usp_keeper_check(keeper, usp_map_reserve(map, count)))
        return;
    for (size_t i = 0; i < count && !keeper->failed; i++) {
        uint64_t key = read_number(keeper);
        usp_map_entry *entry = usp_map_probe(map, key);
        entry->key = key;
        keep_value(keeper, &entry->value, rule);
        map->count += entry->value != NULL;
    }
}

void usp_keep_map(usp_keeper *keeper, usp_map *map, size_t size, usp_keep_fn *keep)
{
    keep_entries(keeper, map, (value_rule){size, keep});
}

void usp_keep_map_by(usp_keeper *keeper, usp_map *map, usp_keep_fn *keep)
{
    keep_entries(keeper, map, (value_rule){0, keep});
}

typedef struct name_walk {
    usp_keeper *keeper;
    value_rule rule;
} name_walk;

static void save_name(void *context, const void *key, size_t size, void *value)
{
    const name_walk *walk = context;
    usp_keep_number(walk->keeper, true);
    usp_keep_text(walk->keeper, (usp_text){key, size});
    keep_value(walk->keeper, &value, walk->rule);
}

void usp_keep_name_map(usp_keeper *keeper, usp_name_map *map, size_t size, usp_keep_fn *keep)
{
    if (!keeper->restoring)
        usp_name_map_visit(map, save_name, &(name_walk){keeper, {size, keep}});
    while (usp_keep_number(keeper, false)) {
        usp_text key = usp_keep_text(keeper, (usp_text){0});
        void *value = NULL;
        usp_keep_owned(keeper, &value, size, keep);
        usp_keeper_check(keeper, !value || usp_name_map_put(map, key.bytes, key.size, value));
    }
}

/* ---- Parts ---- */

USP_INLINE void keep_in_slot(usp_keeper *keeper, void **slots, usp_slot slot, usp_keep_fn *keep)
{
    if (!slot.size)
        usp_keep_pointer(keeper, &slots[slot.index]);
    else if (usp_keep_number(keeper, slots[slot.index] != NULL) &&
             usp_keeper_check(keeper, usp_slot_in(keeper->pass, slots, slot)))
        keep(keeper, slots[slot.index]);
}

void usp_keep_slot(usp_keeper *keeper, usp_slot slot, usp_keep_fn *keep)
{
    const usp_tracker *tracker = &keeper->pass->tracker;
    if (keeper->failed)
        return;
    if (slot.holder == USP_OF_THREAD)
        for (size_t i = 0; i < keeper->threads.count; i++)
            keep_in_slot(keeper, keeper->threads.items[i]->slots, slot, keep);
    else if (slot.holder == USP_OF_PROCESS)
        for (size_t i = 0; i < keeper->processes.count; i++)
            keep_in_slot(keeper, keeper->processes.items[i]->slots, slot, keep);
    else
        for (size_t i = 0; i < tracker->cpus.count; i++)
            keep_in_slot(keeper, tracker->cpus.items[i]->slots, slot, keep);
}

void usp_keep_nothing(usp_keeper *keeper, void *object)
{
    (void)keeper, (void)object;
}

void usp_keep_if_unhooked(usp_keeper *keeper, void *object)
{
    const usp_pass *pass = keeper->pass;
    for (size_t i = 0; i < pass->parts.count; i++)
        keeper->failed |=
            pass->parts.items[i]->state == object && pass->parts.items[i]->hooked.count;
}

void usp_keep_before_range(usp_keeper *keeper, void *object)
{
    (void)object;
    keeper->failed |= !keeper->is_trial && keeper->time > keeper->pass->begin;
}

void usp_keep_binding(usp_pass *pass, usp_keep_fn *keep)
{
    usp_hooked *hook = pass->route->hooks;
    while (hook->next)
        hook = hook->next;
    hook->keep = keep;
}

void usp_depend_on_file(usp_pass *pass, const char *path)
{
    const char *kept = usp_intern(pass, (usp_text){path, strlen(path)});
    if (kept && !usp_map_get(&pass->listed_files, (uintptr_t)kept))
        pass->out_of_memory |= !usp_map_put(&pass->listed_files, (uintptr_t)kept, pass) ||
                               !USP_PUSH(&pass->files, kept);
}
