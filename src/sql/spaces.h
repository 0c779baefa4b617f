/* Spaces and line ends that SQLite would misread. It takes a no-break space, as in a query that was
 * copied from a page, for a letter, and lets a `--` comment run past a lone carriage return. */
#ifndef USP_SQL_SPACES_H
#define USP_SQL_SPACES_H

/* A copy in which those are plain, except within quotes. Free it. NULL if memory ran out. */
char *sql_with_plain_spaces(const char *text);

#endif
