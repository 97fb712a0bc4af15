#include "libutil/progress.h"

#include <pthread.h>

#include "libutil/escape.h"
#include "libutil/log.h"
#include "libutil/terminal.h"
#include "libutil/units.h"

#define WIPE "\r\033[K"
#define REDRAW_INTERVAL (200 * OP_MILLISECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static pthread_t painter;
static bool is_running;
static char *activity;

static void paint(uint64_t elapsed)
{
	auto_buffer struct op_buffer line = { 0 };

	op_buffer_printf(&line, "%s: %.0f s: ", program_invocation_short_name,
			 (double)elapsed / OP_SECOND);
	op_escape_for_terminal(&line, activity ?: "starting");

	op_log_set_wiping(true);

	/* Cut the line to the terminal's width, because a wrapped line cannot be erased. */
	fprintf(stderr, WIPE "%.*s", (int)op_terminal_width(stderr) - 1, op_buffer_text(&line));
}

static void *keep_painting(void *unused)
{
	uint64_t start = op_clock_ns(CLOCK_MONOTONIC);
	bool has_painted = false;

	pthread_mutex_lock(&lock);
	while (is_running) {
		uint64_t elapsed = op_clock_ns(CLOCK_MONOTONIC) - start;
		uint64_t next = op_clock_ns(CLOCK_REALTIME) + REDRAW_INTERVAL;
		struct timespec wake = op_ns_timespec(next);

		if (elapsed >= OP_SECOND) {
			paint(elapsed);
			has_painted = true;
		}
		pthread_cond_timedwait(&ended, &lock, &wake);
	}
	pthread_mutex_unlock(&lock);
	if (has_painted)
		fputs(WIPE, stderr);
	op_log_set_wiping(false);
	return unused;
}

void op_progress_begin(void)
{
	if (!isatty(STDERR_FILENO) || strcmp(getenv("TERM") ?: "", "dumb") == 0)
		return;
	is_running = true;
	if (pthread_create(&painter, NULL, keep_painting, NULL) != 0)
		is_running = false;
}

void op_progress(const char *format, ...)
{
	if (!is_running)
		return;
	pthread_mutex_lock(&lock);
	free(activity);
	activity = op_format_arguments(format);
	pthread_mutex_unlock(&lock);
}

void op_progress_end(void)
{
	if (!is_running)
		return;
	pthread_mutex_lock(&lock);
	is_running = false;
	pthread_cond_signal(&ended);
	pthread_mutex_unlock(&lock);
	pthread_join(painter, NULL);
	free(op_take(&activity));
}
