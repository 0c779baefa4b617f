#include "analyses/why/sentences.h"

#include <inttypes.h>

#include "base/text.h"
#include "table/cell.h"

#define MOST_CAUSES 4
#define LEAST_PERCENT 5 /* of a cause that is worth a sentence */

typedef struct writer {
    unspool_table *table;
    usp_stretches *stretches;
    const usp_cause_tally *tally;
    usp_buffer text;
} writer;

/* ---- Phrases ---- */

void usp_append_site(usp_buffer *text, const usp_site *site)
{
    if (site->syscall)
        usp_append_format(text, "in %s", site->syscall);
    if (site->file)
        usp_append_format(text, " on %s", site->file);
    if (site->function)
        usp_append_format(text, "%s %s", site->syscall ? ", from" : "in", site->function);
}

void usp_append_thread(usp_buffer *text, const usp_thread *thread)
{
    if (!thread)
        usp_append_string(text, "an unknown thread");
    else if (thread->name)
        usp_append_format(text, "%s (%" PRId64 ")", thread->name, thread->tid);
    else
        usp_append_format(text, "thread %" PRId64, thread->tid);
}

static void say(writer *out, const char *words)
{
    usp_append_string(&out->text, words);
}

static void say_amount(writer *out, const char *before, uint64_t amount, unspool_unit unit)
{
    say(out, before);
    usp_append_amount(&out->text, amount, unit);
}

static void say_duration(writer *out, const char *before, uint64_t duration)
{
    say_amount(out, before, duration, UNSPOOL_UNIT_DURATION);
}

static void say_host(writer *out, const usp_thread *thread)
{
    if (thread && (out->tally->leaves_host || out->tally->has_many_hosts))
        usp_append_format(&out->text, " on %s", thread->host->name);
}

static const char *verb_of(usp_cause cause)
{
    static const char *const verbs[USP_CAUSE_COUNT] = {
        [USP_CAUSE_UNKNOWN] = " did what the trace does not tell",
        [USP_CAUSE_RUNNING] = " ran",
        [USP_CAUSE_RUNNABLE] = " waited for a CPU",
        [USP_CAUSE_TIMER] = " slept on a timer",
        [USP_CAUSE_DISK] = " waited for the disk",
        [USP_CAUSE_NETWORK] = " waited for the network",
        [USP_CAUSE_INTERRUPT] = " waited for an interrupt",
    };
    return verbs[cause];
}

static void end_sentence(writer *out)
{
    usp_append_char(&out->text, '.');
    USP_ADD_ROW(out->table, usp_text_cell(usp_buffer_string(&out->text)));
    out->text.size = 0;
}

/* ---- What was explained ---- */

static void tell_spans(writer *out, const usp_stretch *longest)
{
    usp_distribution *durations = &out->stretches->durations;
    const usp_cause_tally *tally = out->tally;
    const usp_pass *pass = tally->pass;
    if (tally->count < durations->count && tally->count > 1)
        say_amount(out, "The slowest ", tally->count, UNSPOOL_UNIT_COUNT);
    else if (tally->count < durations->count)
        say(out, "The slowest");
    say_amount(out, tally->count < durations->count ? " of " : "", durations->count,
               UNSPOOL_UNIT_COUNT);
    usp_append_format(&out->text, " span%s from %s to %s", durations->count > 1 ? "s" : "",
                      usp_text_argument(pass, "from"), usp_text_argument(pass, "to"));
    say_duration(out, " took ", tally->total);
    if (tally->count > 1)
        say_duration(out, " in all, and the slowest ", usp_elapsed(longest->begin, longest->end));
    end_sentence(out);
}

static void tell_threads(writer *out, const usp_stretch *longest)
{
    if (out->tally->count > 1) {
        say_amount(out, "The paths of ", out->tally->count, UNSPOOL_UNIT_COUNT);
        say_duration(out, " threads take ", out->tally->total);
        say(out, " in all");
    } else {
        say(out, "The path of ");
        usp_append_thread(&out->text, longest->past.thread);
        say_duration(out, " takes ", out->tally->total);
        say(out, ", from ");
        usp_append_seconds(&out->text, longest->begin);
        say(out, " to ");
        usp_append_seconds(&out->text, longest->end);
    }
    end_sentence(out);
}

/* ---- The causes ---- */

static bool is_known(const usp_site *site)
{
    return site->syscall || site->function;
}

static bool is_same_site(const usp_site *a, const usp_site *b)
{
    return a->syscall == b->syscall && a->file == b->file && a->function == b->function;
}

/* Whether two waits are alike in all that a sentence says of them. */
static bool sound_alike(const usp_wait_place *a, const usp_wait_place *b)
{
    if (a->cause == USP_CAUSE_RUNNABLE)
        return a->holder == b->holder;
    return is_same_site(&a->site, &b->site) &&
           (is_known(&a->site) || (usp_are_namesakes(a->waiter, b->waiter) &&
                                   is_same_site(&a->waiter_site, &b->waiter_site)));
}

static bool is_of_share(const usp_wait_place *place, const usp_share *share)
{
    return place->cause == share->cause && usp_are_namesakes(place->thread, share->thread);
}

/* One of the waits that sound alike and make up more than half of the share, with their `time`; or
 * NULL. A majority vote by weight finds the only ones that can, and a count then confirms them. */
static const usp_wait_place *find_chief(const usp_cause_tally *tally, const usp_share *share,
                                        uint64_t *time)
{
    const usp_wait_place *chief = NULL;
    uint64_t lead = 0;
    for (size_t i = 0; i < tally->places.count; i++) {
        const usp_wait_place *place = tally->places.items[i];
        if (!is_of_share(place, share))
            continue;
        if (chief && sound_alike(chief, place)) {
            lead += place->time;
        } else if (place->time > lead) {
            chief = place;
            lead = place->time - lead;
        } else {
            lead -= place->time;
        }
    }
    *time = 0;
    for (size_t i = 0; chief && i < tally->places.count; i++) {
        const usp_wait_place *place = tally->places.items[i];
        if (is_of_share(place, share) && sound_alike(chief, place))
            *time += place->time;
    }
    return *time > share->time / 2 ? chief : NULL;
}

/* A worker of the kernel is in no call, so the call of the thread that waits for it says more. */
static void say_place(writer *out, const usp_share *share)
{
    uint64_t time;
    const usp_wait_place *chief = find_chief(out->tally, share, &time);
    if (!chief || share->cause == USP_CAUSE_UNKNOWN)
        return;
    const char *opening = time == share->time ? ", " : ", mostly ";
    if (share->cause == USP_CAUSE_RUNNABLE) {
        if (chief->holder && !chief->holder->idle) {
            say(out, ", mostly behind ");
            usp_append_thread(&out->text, chief->holder);
        }
    } else if (is_known(&chief->site)) {
        say(out, opening);
        usp_append_site(&out->text, &chief->site);
    } else if (is_known(&chief->waiter_site) && chief->waiter->name) {
        usp_append_format(&out->text, "%swhile %s waited ", opening, chief->waiter->name);
        usp_append_site(&out->text, &chief->waiter_site);
    }
}

/* Only the whole is 100%, and only nothing is 0%. */
static void say_percent(writer *out, uint64_t time)
{
    uint64_t total = out->tally->total;
    double percent = 100.0 * (double)time / (double)total;
    usp_append_format(&out->text, "%.0f%%", time < total ? USP_CLAMP(percent, 1.0, 99.0) : 100.0);
}

static void tell_share(writer *out, const usp_named_share *named)
{
    const usp_share *share = &named->sum;
    say_percent(out, share->time);
    say(out, " of this time, ");
    if (named->threads > 1) {
        say_amount(out, "", named->threads, UNSPOOL_UNIT_COUNT);
        usp_append_format(&out->text, " threads named %s", share->thread->name);
    } else {
        usp_append_thread(&out->text, share->thread);
    }
    say_host(out, share->thread);
    say(out, verb_of(share->cause));
    say_place(out, share);
    end_sentence(out);
}

static bool is_notable(const usp_cause_tally *tally, uint64_t time)
{
    return time && time >= tally->total / (100 / LEAST_PERCENT);
}

/* For when no few threads stand for most of the time. */
static void tell_spread(writer *out)
{
    const usp_cause_tally *tally = out->tally;
    const char *opening = "The time is spread over many threads: ";
    for (usp_cause cause = 0; cause < USP_CAUSE_COUNT; cause++) {
        if (!is_notable(tally, tally->by_cause[cause]))
            continue;
        say(out, opening);
        say_percent(out, tally->by_cause[cause]);
        usp_append_format(&out->text, " %s", usp_cause_name(cause));
        opening = ", ";
    }
    end_sentence(out);
}

static void tell_causes(writer *out)
{
    const usp_cause_tally *tally = out->tally;
    const usp_named_share *largest[MOST_CAUSES] = {0};
    for (size_t i = 0; i < tally->by_name.count; i++) {
        const usp_named_share *share = &tally->by_name.items[i];
        size_t at = MOST_CAUSES;
        for (; at && share->sum.time > (largest[at - 1] ? largest[at - 1]->sum.time : 0); at--)
            if (at < MOST_CAUSES)
                largest[at] = largest[at - 1];
        if (at < MOST_CAUSES)
            largest[at] = share;
    }
    uint64_t told = 0;
    for (size_t i = 0; i < MOST_CAUSES && largest[i] && is_notable(tally, largest[i]->sum.time);
         i++) {
        tell_share(out, largest[i]);
        told += largest[i]->sum.time;
    }
    if (told < tally->total / 2)
        tell_spread(out);
}

static void tell_growth(writer *out)
{
    const usp_cause_tally *tally = out->tally;
    const usp_named_share *most = NULL;
    for (size_t i = 0; usp_has_growth(tally) && i < tally->by_name.count; i++) {
        const usp_named_share *each = &tally->by_name.items[i];
        if (each->slow > each->typical &&
            (!most || each->slow - each->typical > most->slow - most->typical))
            most = each;
    }
    if (!most)
        return;
    if (tally->slow_count > 1)
        say_amount(out, "On average, the slowest ", tally->slow_count, UNSPOOL_UNIT_COUNT);
    else
        say(out, "The slowest");
    say_duration(out, " took ", tally->slow_total / tally->slow_count);
    say_duration(out, ", and a typical one ", tally->typical_total / tally->typical_count);
    end_sentence(out);
    say(out, "What grew most is the time that ");
    const usp_thread *thread = most->sum.thread;
    if (thread && thread->name)
        say(out, thread->name);
    else
        usp_append_thread(&out->text, thread);
    say_host(out, thread);
    say(out, verb_of(most->sum.cause));
    say_duration(out, ", from ", most->typical);
    say_duration(out, " to ", most->slow);
    end_sentence(out);
}

/* A thread's life ends at its last switch, but a sleep that never ends may be what is sought. */
static void tell_last_sleep(writer *out, const usp_stretch *longest)
{
    const usp_thread *thread = longest->past.thread;
    usp_life life = usp_life_of(out->stretches->log, thread);
    if (!life.sleeps || life.last_switch >= out->tally->pass->end)
        return;
    say(out, "After that it slept");
    if (is_known(&life.site)) {
        say(out, " ");
        usp_append_site(&out->text, &life.site);
    }
    say(out, ", and nothing in the trace woke it");
    end_sentence(out);
}

void usp_add_sentences(unspool_table *table, usp_stretches *stretches, const usp_cause_tally *tally,
                       const usp_stretch *longest)
{
    if (!tally->count)
        return;
    writer out = {table, stretches, tally};
    (stretches->pairing ? tell_spans : tell_threads)(&out, longest);
    tell_causes(&out);
    if (stretches->pairing)
        tell_growth(&out);
    else if (tally->count == 1)
        tell_last_sleep(&out, longest);
    tally->pass->out_of_memory |= out.text.failed;
    usp_buffer_free(&out.text);
}
