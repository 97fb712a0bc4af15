/* optop: a live view of the daemon's recording, or of one of its own. */
#include <locale.h>

#include "libop/session/write/directory.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "pp/top/batch.h"
#include "pp/top/help.h"
#include "pp/top/screen.h"

#define USUAL_INTERVAL "2s"

enum {
	SYSTEM_WIDE = OP_OPTION_AFTER_QUERY,
	PID,
	WALL,
	NO_STACKS,
	EVENTS,
	FREQUENCY,
	INTERVAL,
	VIEW,
	FUNCTION,
	SPAN,
	SEARCH_DIRS,
	BASE_DIRS,
	BATCH,
	ITERATIONS,
	ROWS,
};

enum { USUAL_ROWS = 20 };

struct command {
	struct op_top top;
	struct op_words recording; /* operf's options */
	bool records;
	bool has_target;
	bool has_no_stacks;
	bool is_batch;
	bool has_batch_options;
	uint64_t span_ns;
	uint64_t screens;
	uint64_t rows;
};

static const struct poptOption recording_options[] = {
	OP_FLAG("system-wide", 's', SYSTEM_WIDE,
		"all processes and the kernel, even if the daemon runs"),
	OP_VALUE("pid", 0, PID, "PIDS", "only these processes and their children"),
	OP_FLAG("wall", 0, WALL, "where threads wait too"),
	OP_FLAG("no-stacks", 0, NO_STACKS, "do without callers, which costs less"),
	OP_VALUE("events", 'e', EVENTS, "SPECS", "as for operf"),
	OP_VALUE("frequency", 'F', FREQUENCY, "HZ", "samples a second (default 997)"),
	OP_VALUE("interval", 0, INTERVAL, "TIME",
		 "how often the screen is new (default " USUAL_INTERVAL ")"),
	POPT_TABLEEND
};

static const struct poptOption view_options[] = {
	OP_VALUE("view", 0, VIEW, "NAME",
		 "begin with functions, inclusive, processes, threads, waits, calls or source"),
	OP_VALUE("function", 0, FUNCTION, "NAME",
		 "the function for calls and source, as optop shows it"),
	OP_VALUE(
		"span", 0, SPAN, "TIME",
		"how much time a screen adds up (default: a window, or on a terminal at least 2s)"),
	OP_VALUE("search-dirs", 0, SEARCH_DIRS, "DIRS", "look for source files here first"),
	OP_VALUE("base-dirs", 0, BASE_DIRS, "DIRS", "cut these from their recorded paths"),
	OP_GROUP(NULL, op_frames_option),
	OP_GROUP(NULL, op_demangle_option),
	POPT_TABLEEND
};

static const struct poptOption batch_options[] = {
	OP_FLAG("batch", 'b', BATCH, "print each screen as plain text, and take no keys"),
	OP_VALUE("iterations", 'n', ITERATIONS, "N", "end after this many screens"),
	OP_VALUE("rows", 0, ROWS, "N", "print this many rows of each (default 20; 0 is all)"),
	POPT_TABLEEND
};

static const struct poptOption all_options[] = {
	OP_GROUP("A recording of its own", recording_options), OP_GROUP("Views", view_options),
	OP_GROUP("For scripts", batch_options), OP_GROUP("Other", op_location_options),
	POPT_TABLEEND
};

static int add_recording_option(struct command *command, int id, const char *value)
{
	static const char *const formats[] = {
		[SYSTEM_WIDE] = "--system-wide",
		[PID] = "--pid=",
		[WALL] = "--wall",
		[EVENTS] = "--events=",
		[FREQUENCY] = "--frequency=",
		[INTERVAL] = "--window=",
	};

	command->records = true;
	command->has_target |= id == SYSTEM_WIDE || id == PID;
	command->has_no_stacks |= id == NO_STACKS;
	if (formats[id])
		op_vector_push(&command->recording, op_format("%s%s", formats[id], value ?: ""));
	if (id == PID)
		op_words_add(&command->recording, "--children");
	return 0;
}

static int set_view(struct op_top_place *place, const char *value, struct op_error *err)
{
	static const char *const names[] = { "functions", "inclusive", "processes", "threads",
					     "waits",	  "calls",     "source",    NULL };
	int choice = op_parse_choice(value, names, err);

	if (choice < 0)
		return -1;
	place->view = (enum op_top_view)choice;
	return 0;
}

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct command *command = state;
	struct op_top *top = &command->top;

	if (id >= SYSTEM_WIDE && id <= INTERVAL)
		return add_recording_option(command, id, value);
	command->has_batch_options |= id == ITERATIONS || id == ROWS;
	switch (id) {
	case VIEW:
		return set_view(op_top_here(top), value, err);
	case FUNCTION:
		op_top_here(top)->function.kind = OP_A_FUNCTION;
		op_replace_string(&op_top_here(top)->function.name, value);
		return 0;
	case SPAN:
		return op_parse_time(value, &command->span_ns, err);
	case SEARCH_DIRS:
		op_words_add_list(&top->search.directories, value);
		return 0;
	case BASE_DIRS:
		op_words_add_list(&top->search.bases, value);
		return 0;
	case BATCH:
		command->is_batch = true;
		return 0;
	case ITERATIONS:
		return op_parse_number(value, 1, UINT32_MAX, &command->screens, err);
	case ROWS:
		return op_parse_number(value, 0, UINT32_MAX, &command->rows, err);
	default:
		return op_query_option(&top->query, id, value, err);
	}
}

static const struct op_command optop = {
	.usage = "[OPTIONS] [SPECIFICATION...]",
	.summary = "Watch where time goes. It follows the daemon if that runs, or the recording in "
		   "--session-dir. Otherwise it records by itself, and keeps nothing.",
	.options = all_options,
	.epilogue = "The specification is opreport's.\n"
		    "\n"
		    "Keys:\n" OP_TOP_KEYS "\n"
		    "Examples:\n"
		    "  sudo optop\n"
		    "  sudo optop --wall comm:postgres\n"
		    "  optop --pid=1234\n"
		    "  sudo optop --batch -n 3 --view=processes\n",
	.handle = handle_option,
};

static bool names_a_recording(const struct op_query *query)
{
	return query->session_dir || query->archive || query->spec.lists[OP_TAG_SESSION].count;
}

static int check_command(struct command *command, struct op_error *err)
{
	struct op_top_place *place = op_top_here(&command->top);
	struct op_query *query = &command->top.query;

	if (place->function.kind && place->view == OP_TOP_FUNCTIONS)
		place->view = OP_TOP_CALLS;
	if ((place->view >= OP_TOP_CALLS) != (place->function.kind == OP_A_FUNCTION))
		return op_fail(
			err,
			"--function=NAME goes with --view=calls or --view=source, which need it");
	if (command->has_batch_options && !command->is_batch)
		return op_fail(err, "--iterations and --rows need --batch");
	if (command->screens > 1 && op_spec_has_times(&query->spec))
		op_log("--iterations has no effect: since: and until: give one screen");
	if (!command->is_batch && (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)))
		return op_fail(err, "this is not a terminal; use --batch");
	if (command->records && (names_a_recording(query) || op_spec_has_times(&query->spec)))
		return op_fail(err, "the options for a recording of its own do not go with "
				    "--session-dir, session:, archive:, since: or until:");
	if (command->has_no_stacks && op_words_contain(&command->recording, "--wall"))
		return op_fail(err, "--wall needs stacks; leave out --no-stacks");
	if (!query->are_frames_given)
		query->frames = OP_FRAMES_MIXED;
	if (!query->is_name_style_given)
		query->name_style = OP_NAMES_BRIEF;
	return 0;
}

static int choose_recording(struct command *command, struct op_error *err)
{
	struct op_query *query = &command->top.query;
	auto_words struct op_words options = { 0 };
	pid_t daemon;

	if (names_a_recording(query))
		return 0;
	if (!command->records && (op_spec_has_times(&query->spec) ||
				  op_session_dir_is_locked(OP_SYSTEM_SESSION_DIR, &daemon))) {
		query->session_dir = op_strdup(OP_SYSTEM_SESSION_DIR);
		return 0;
	}
	op_words_add(&options, "--window=" USUAL_INTERVAL);
	if (!command->has_target)
		op_words_add(&options, "--system-wide");
	if (!command->has_no_stacks)
		op_words_add(&options, "--callgraph");
	op_each (option, &command->recording)
		op_words_add(&options, *option);
	if (op_top_collector_start(&command->top.collector, &options, err) < 0)
		return -1;
	query->session_dir = op_strdup(command->top.collector.directory);
	return 0;
}

static void note_signal(int number)
{
	(void)number;
	op_top_is_ending = true;
}

/* However it ends, the terminal is restored and the recording removed. */
static void catch_signals(void)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	for (size_t i = 0; i < OP_COUNT_OF(endings); i++)
		sigaction(endings[i], &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

static int watch(struct command *command, const struct op_words *words, struct op_error *err)
{
	struct op_top *top = &command->top;

	catch_signals();
	top->range.shows_each_once = command->is_batch && !command->span_ns;
	if (op_query_finish(&top->query, words, err) < 0 || check_command(command, err) < 0 ||
	    choose_recording(command, err) < 0 ||
	    op_top_range_init(&top->range, &top->query, command->span_ns, err) < 0)
		return -1;
	return command->is_batch ? op_top_print(top, command->screens, command->rows, err) :
				   op_top_interact(top, err);
}

int main(int argc, char **argv)
{
	op_watch_io_faults();
	setlocale(LC_CTYPE, "");

	struct command command = { .rows = USUAL_ROWS };
	auto_words struct op_words words = { 0 };
	struct op_error err;

	op_vector_add(&command.top.places);

	int result = op_command_parse(&optop, argc, argv, &command, &words, &err);

	if (result == OP_PARSE_RUN)
		result = watch(&command, &words, &err);
	if (result < 0)
		op_log_failure(&err);
	op_top_deinit(&command.top);
	op_words_deinit(&command.recording);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
