/* The whole of the terminal on standard output, for a picture that is drawn again and again. The
 * terminal is restored however the process ends, and for as long as it is suspended. */
#ifndef CLI_TOP_SCREEN_H
#define CLI_TOP_SCREEN_H

#include "cli.h"

/* Whether the output is a terminal that can move its cursor. */
bool cli_has_screen(void);
/* From here on, messages are shown beneath the picture, and reach standard error when it goes. */
void cli_open_screen(void);
void cli_close_screen(void);

/* Call these two often. The first tells whether the picture must be drawn again, as after a resize.
 */
bool cli_screen_is_stale(void);
bool cli_screen_was_quit(void);

/* How many lines the picture may have: 1 or more. */
size_t cli_screen_lines(void);
/* Takes whole lines of printable UTF-8, and cuts them to the screen's width. */
void cli_draw_screen(const char *text, size_t size);

#endif
