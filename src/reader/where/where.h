/* The expressions of --where. */
#ifndef USP_READER_WHERE_WHERE_H
#define USP_READER_WHERE_WHERE_H

#include "model/chunk.h"

typedef struct usp_where usp_where;
typedef struct usp_predicate usp_predicate;

/* A syntax error is UNSPOOL_ERROR_USAGE, with its column. */
unspool_status usp_where_parse(const char *text, usp_where **where, unspool_error *error);
/* Frees its predicates too. Takes NULL. */
void usp_where_free(usp_where *where);

/* A bit for each usp_thread_fact that it names. With any, its predicates take only attributed
 * events. */
unsigned usp_where_thread_facts(const usp_where *where);

/* Binds the expression to one class. `*predicate` is NULL if no event of the class can match. */
unspool_status usp_where_bind(usp_where *where, const unspool_class *event_class,
                              const usp_predicate **predicate, unspool_error *error);
/* Safe on many threads at once. */
bool usp_predicate_holds(const usp_predicate *predicate, const unspool_event *event);

/* Warns of each field name that none of the classes bound so far has, with the nearest name. */
void usp_where_warn_unknown(const usp_where *where, const unspool_trace *trace,
                            const usp_listener *listener);

#endif
