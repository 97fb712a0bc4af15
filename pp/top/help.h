/* optop's keys, for its --help and for its own screen of help. */
#ifndef PP_TOP_HELP_H
#define PP_TOP_HELP_H

#define OP_TOP_KEYS                                                                   \
	"  f  i         functions by their own time; with their callees\n"            \
	"  p  t         processes; threads\n"                                         \
	"  w            where threads wait, if wall time is recorded\n"               \
	"  Enter        a function's callers and callees, or a task's functions\n"    \
	"  s            a function's source\n"                                        \
	"  Escape       back; so is Backspace\n"                                      \
	"  Up, Down     choose a row; so do j, k, Page Up, Page Down, Home and End\n" \
	"  /            show only the rows with some text\n"                          \
	"  Space        pause, or go on\n"                                            \
	"  Left, Right  step through time; < and > take ten steps\n"                  \
	"  +  -         show a longer or a shorter time\n"                            \
	"  e            the next event, if several are recorded\n"                    \
	"  m            warnings, and the collector's messages\n"                     \
	"  ?  q         these keys; quit\n"

#endif
