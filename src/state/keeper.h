/* Saving a part's state in a checkpoint, and restoring it. One function does both, so the two
 * cannot disagree. docs/extending.md has an example.
 *
 * A checkpoint holds what a pass would know at that moment if its time range began later. So
 * whatever is kept must not depend on the time range, and whatever does depend on it must still be
 * as start() and bind() left it until the range begins. That also goes for warnings during the
 * pass, and for holds on threads.
 *
 * Objects have numbers, which stand for the pointers to them. The tracker's entities have one, and
 * so do the trace's sources, streams and classes. Any other object gets one where its owner keeps
 * it, so its owner must come first: an earlier member, or a part that this one requires.
 * Saving a pointer to anything
 * else fails, which only means that there is no checkpoint. */
#ifndef USP_STATE_KEEPER_H
#define USP_STATE_KEEPER_H

#include "state/pass.h"

#define USP_SMALL_NUMBERS 240 /* these take one byte */

struct usp_keeper {
    usp_pass *pass;
    bool restoring;
    /* Set it to refuse a save. Once a restoring has failed, all numbers read as 0 and all pointers
     * as NULL, and the state must still be fit for destroy(). */
    bool failed;

    /* The rest is the keeper's own. */
    bool is_trial; /* the pass has had no event, and nothing will be restored from this */
    int64_t time;  /* numbers near it take few bytes */
    usp_buffer bytes;
    uint8_t *at, *end;
    usp_map numbers;                  /* for saving, by address */
    USP_VECTOR(void *) objects;       /* for restoring, by number - 1 */
    USP_VECTOR(usp_thread *) threads; /* those that are kept, as are the processes */
    USP_VECTOR(usp_process *) processes;
    size_t passed_over; /* of both */
};

/* clang-format off */
/* Defines the usp_keep_fn `name` for a struct. The list has each member in the order of its
 * declaration, as one of the macros below. If the compiler says here that an initializer is missing
 * or has the wrong type, the struct has a new member: add it to the list. */
#define USP_KEEPER(name, type, ...)                                                                \
    void name(usp_keeper *keeper, void *object)                                                    \
    {                                                                                              \
        type *self = object;                                                                       \
        (void)keeper;                                                                              \
        _Pragma("GCC diagnostic push")                                                             \
        _Pragma("GCC diagnostic error \"-Wmissing-field-initializers\"")                           \
        _Pragma("GCC diagnostic error \"-Wint-conversion\"")                                       \
        (void)(type){__VA_ARGS__};                                                                 \
        _Pragma("GCC diagnostic pop")                                                              \
    }                                                                                              \
    usp_keep_fn name

/* Not saved: set by start() or bind(), or else only a cache or a scratch space. */
#define USP_SETUP(member) self->member
/* Not saved: it changes only in the time range or after it. */
#define USP_FIGURE(member) self->member
#define USP_UNSAVED_ARRAY(member) {self->member[0]}
/* There is no checkpoint while this number or pointer is not zero. */
#define USP_MUST_BE_ZERO(member) (keeper->failed |= !!self->member, self->member)
/* A number, a string, or a pointer to an object that has a number. Strings come back interned. */
#define USP_KEPT(member) (USP_KEEP(keeper, self->member), self->member)
#define USP_KEPT_ARRAY(member) USP_INNER_ARRAY(member, USP_KEEP_FN_OF(*self->member))
/* A struct inside this one, which `keep` takes. */
#define USP_INNER(member, keep) (keep(keeper, &self->member), self->member)
#define USP_INNER_ARRAY(member, keep)                                                              \
    {(usp_keep_array(keeper, self->member, USP_COUNT(self->member), sizeof *self->member, keep),   \
      self->member[0])}
/* Anything else: `keep` takes the whole struct. */
#define USP_KEPT_BY(member, keep) (keep(keeper, self), self->member)
#define USP_ARRAY_KEPT_BY(member, keep) {(keep(keeper, self), self->member[0])}
/* A pointer to an object in the pass's arena. Several may point to one. */
#define USP_OWNED(member, keep)                                                                    \
    (usp_keep_owned(keeper, &self->member, sizeof *self->member, keep), self->member)
/* A usp_map, a usp_name_map, and a vector of pointers, to such objects of `type`. With a NULL `keep`
 * they already have numbers. No key may be an address. */
#define USP_KEPT_MAP(member, type, keep)                                                           \
    (usp_keep_map(keeper, &self->member, sizeof(type), keep), self->member)
#define USP_KEPT_NAME_MAP(member, type, keep)                                                      \
    (usp_keep_name_map(keeper, &self->member, sizeof(type), keep), self->member)
#define USP_KEPT_OBJECTS(member, keep) (USP_KEEP_OBJECTS(keeper, &self->member, keep), self->member)
/* A vector of structs. */
#define USP_KEPT_VECTOR(member, keep) (USP_KEEP_VECTOR(keeper, &self->member, keep), self->member)
/* A usp_slot: its data on each thread, process or CPU. `keep` is NULL for a slot of size 0. */
#define USP_KEPT_SLOT(member, keep) (usp_keep_slot(keeper, self->member, keep), self->member)
/* clang-format on */

/* For a part that has nothing but setup and figures, if even a list of them would say nothing. */
usp_keep_fn usp_keep_nothing;
/* For a part that cannot be saved, and does nothing unless it has hooked a class. */
usp_keep_fn usp_keep_if_unhooked;
/* For a part that does nothing before the time range, and in it changes what other parts keep. */
usp_keep_fn usp_keep_before_range;

/* For bind(), after usp_hook(): the binding changes during the pass, and `keep` takes it. A pass in
 * which any other binding changes has no checkpoints from then on. */
void usp_keep_binding(usp_pass *pass, usp_keep_fn *keep);
/* The state depends on this file, or on its absence. */
void usp_depend_on_file(usp_pass *pass, const char *path);

/* ---- For a keep function that is written by hand ---- */

uint64_t usp_keep_any_number(usp_keeper *keeper, uint64_t number);

/* Saves the number and gives it back, or gives the one that was saved. */
USP_INLINE uint64_t usp_keep_number(usp_keeper *keeper, uint64_t number)
{
    if (keeper->restoring || number >= USP_SMALL_NUMBERS || keeper->at == keeper->end)
        return usp_keep_any_number(keeper, number);
    *keeper->at++ = (uint8_t)number;
    return number;
}

#define USP_KEEP_BITS(bits)                                                                        \
    static inline void usp_keep_##bits##_bits(usp_keeper *keeper, void *place)                     \
    {                                                                                              \
        uint##bits##_t number;                                                                     \
        memcpy(&number, place, sizeof number);                                                     \
        number = (uint##bits##_t)usp_keep_number(keeper, number);                                  \
        memcpy(place, &number, sizeof number);                                                     \
    }
USP_KEEP_BITS(8)
USP_KEEP_BITS(16)
USP_KEEP_BITS(32)
USP_KEEP_BITS(64)

/* Each takes the address of a pointer. */
usp_keep_fn usp_keep_string, usp_keep_pointer;

/* clang-format off */
#define USP_IS_POINTER(place) (__builtin_classify_type(place) == __builtin_classify_type(""))
/* The `!` refuses a struct. */
#define USP_KEEP_FN_OF(place)                                                                      \
    _Generic((place), const char *: usp_keep_string, default:                                      \
             USP_IS_POINTER(place) ? usp_keep_pointer                                              \
             : sizeof(!(place)) && sizeof(place) == 1 ? usp_keep_8_bits                            \
             : sizeof(place) == 2                     ? usp_keep_16_bits                           \
             : sizeof(place) == 4                     ? usp_keep_32_bits                           \
                                                      : usp_keep_64_bits)
/* clang-format on */
/* As USP_KEPT(), for any variable. */
#define USP_KEEP(keeper, place) USP_KEEP_FN_OF(place)(keeper, (void *)&(place))

/* Saves some bytes, or gives the saved ones, which last until the restoring ends. */
usp_text usp_keep_text(usp_keeper *keeper, usp_text text);
/* Takes a usp_buffer. */
usp_keep_fn usp_keep_buffer;
void usp_keep_array(usp_keeper *keeper, void *items, size_t count, size_t size, usp_keep_fn *keep);
/* Gives the next number to an object that the caller has made or found itself. */
void usp_number_object(usp_keeper *keeper, const void *object);
/* `pointer` is the address of one. The first keeps it if it is NULL or its object has a number, and
 * else gives false: the caller then makes, numbers and keeps the object. The others do all that,
 * and restore the object in the pass's arena or with calloc(). */
bool usp_keep_if_known(usp_keeper *keeper, void *pointer);
void usp_keep_owned(usp_keeper *keeper, void *pointer, size_t size, usp_keep_fn *keep);
void usp_keep_allocated(usp_keeper *keeper, void *pointer, size_t size, usp_keep_fn *keep);
void usp_keep_map(usp_keeper *keeper, usp_map *map, size_t size, usp_keep_fn *keep);
/* The same, but `keep_value` takes the address of each value. */
void usp_keep_map_by(usp_keeper *keeper, usp_map *map, usp_keep_fn *keep_value);
void usp_keep_name_map(usp_keeper *keeper, usp_name_map *map, size_t size, usp_keep_fn *keep);
void usp_keep_slot(usp_keeper *keeper, usp_slot slot, usp_keep_fn *keep);

/* Makes a vector as long as it was. */
#define USP_KEEP_COUNT(keeper, vector)                                                             \
    usp_keep_count(keeper, &(vector)->items, &(vector)->count, &(vector)->capacity,                \
                   sizeof(__typeof__(*(vector)->items)))
#define USP_KEEP_VECTOR(keeper, vector, keep)                                                      \
    (USP_KEEP_COUNT(keeper, vector),                                                               \
     usp_keep_array(keeper, (vector)->items, (vector)->count, sizeof *(vector)->items, keep))
/* The objects that start() and bind() have put in the vector are used again. All get their numbers
 * before any is kept, and with a NULL `keep` that is all. */
#define USP_KEEP_OBJECTS(keeper, vector, keep)                                                     \
    usp_keep_objects(keeper, &(vector)->items, &(vector)->count, &(vector)->capacity,              \
                     sizeof **(vector)->items, keep)
void usp_keep_count(usp_keeper *keeper, void *items, size_t *count, size_t *capacity, size_t size);
void usp_keep_objects(usp_keeper *keeper, void *items, size_t *count, size_t *capacity, size_t size,
                      usp_keep_fn *keep);

/* Fails the keeper if `succeeded` is false, for lack of memory. Gives `succeeded`. */
bool usp_keeper_check(usp_keeper *keeper, bool succeeded);
/* The same for what an allocation gave. */
static inline bool usp_keeper_made(usp_keeper *keeper, const void *object)
{
    return usp_keeper_check(keeper, object);
}

/* ---- For state/checkpoints.c ---- */

/* Saving replaces keeper->bytes, and restoring reads them. The second gives whether all went well.
 */
void usp_keeper_begin(usp_keeper *keeper, bool restoring, int64_t time);
bool usp_keeper_end(usp_keeper *keeper);
void usp_keeper_free(usp_keeper *keeper);

#endif
