/* ocount: count events for a command, processes, threads or CPUs. */
#include <inttypes.h>

#include "daemon/common/child.h"
#include "daemon/ocount/counting.h"
#include "libop/event/spec.h"
#include "libutil/command_line.h"
#include "libutil/log.h"
#include "libutil/units.h"

#define ONE_TARGET "a command, --system-wide, --cpu-list, --process-list or --thread-list"

enum { INTERVAL_STEP_MS = 100 };

enum {
	SYSTEM_WIDE = OP_OPTION_FIRST,
	CPU_LIST,
	PROCESS_LIST,
	THREAD_LIST,
	DELAY,
	DURATION,
	EVENTS,
	SEPARATE_CPU,
	SEPARATE_THREAD,
	TIME_INTERVAL,
	BRIEF_FORMAT,
	FORMAT,
	OUTPUT_FILE,
	VERBOSE,
};

struct options {
	struct op_counting_request request;
	unsigned targets; /* a bit for each op_count_target_kind that was given */
	bool separate_cpu;
	bool separate_thread;
	bool brief;
	bool json;
};

static const struct poptOption target_options[] = {
	OP_FLAG("system-wide", 's', SYSTEM_WIDE, "all CPUs"),
	OP_VALUE("cpu-list", 'C', CPU_LIST, "CPUS", "these CPUs, such as 0,2-3"),
	OP_VALUE("process-list", 'p', PROCESS_LIST, "PIDS",
		 "running processes, and what they go on to start"),
	OP_VALUE("thread-list", 'r', THREAD_LIST, "TIDS", "running threads, and no others"),
	OP_VALUE("events", 'e', EVENTS, "SPECS",
		 "NAME[:UNITMASK[:KERNEL[:USER]]], separated by commas (default cycles)"),
	OP_VALUE("delay", 0, DELAY, "TIME", "wait this long before counting"),
	OP_VALUE("duration", 0, DURATION, "TIME", "stop counting after this long"),
	OP_GROUP(NULL, op_trigger_options),
	POPT_TABLEEND
};

static const struct poptOption output_options[] = {
	OP_FLAG("separate-cpu", 'c', SEPARATE_CPU, "rows for each CPU; with -s or -C"),
	OP_FLAG("separate-thread", 't', SEPARATE_THREAD, "rows for each thread; with -p or -r"),
	OP_VALUE("time-interval", 'i', TIME_INTERVAL, "MS[:N]",
		 "print the counts of every MS milliseconds; after N times, stop and kill COMMAND"),
	OP_FLAG("brief-format", 'b', BRIEF_FORMAT, "CSV: [CPU or thread,]event,count,percent"),
	OP_VALUE("format", 0, FORMAT, "text|json", "json is one object a line (default text)"),
	OP_VALUE("output-file", 'f', OUTPUT_FILE, "FILE", "write there, not to standard output"),
	POPT_TABLEEND
};

static const struct poptOption other_options[] = {
	OP_FLAG("verbose", 'V', VERBOSE, "show how each event is encoded"),
	OP_FLAG("version", 'v', OP_OPTION_VERSION, "print the version"),
	OP_FLAG("help", 'h', OP_OPTION_HELP, "print this help"),
	OP_FLAG("usage", 'u', OP_OPTION_USAGE, "print the first line of it"), POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("What to count", target_options),
						 OP_GROUP("Output", output_options),
						 OP_GROUP("Other", other_options), POPT_TABLEEND };

static int parse_interval(const char *text, struct op_counting_request *request,
			  struct op_error *err)
{
	auto_free char *copy = op_strdup(text);
	char *limit = copy;
	uint64_t asked_ms;

	request->interval_limit = 0;
	if (op_parse_number(strsep(&limit, ":"), 1, INT32_MAX, &asked_ms, err) < 0 ||
	    (limit && op_parse_number(limit, 1, INT32_MAX, &request->interval_limit, err) < 0)) {
		op_error_append(err, "; write MILLISECONDS[:TIMES], such as 500:10");
		return -1;
	}

	uint64_t steps = (asked_ms + INTERVAL_STEP_MS / 2) / INTERVAL_STEP_MS;
	uint64_t ms = OP_MAX(steps, 1) * INTERVAL_STEP_MS;

	if (ms != asked_ms)
		op_log("--time-interval is in milliseconds, in steps of %d; using %" PRIu64,
		       INTERVAL_STEP_MS, ms);
	request->interval_ns = ms * OP_MILLISECOND;
	return 0;
}

static int parse_format(const char *name, struct options *options, struct op_error *err)
{
	enum { TEXT, JSON };
	static const char *const names[] = { [TEXT] = "text", [JSON] = "json", NULL };
	int choice = op_parse_choice(name, names, err);

	options->json = choice == JSON;
	return choice < 0 ? -1 : 0;
}

static int add_events(struct op_words *events, const char *list, struct op_error *err)
{
	size_t before = events->count;

	op_event_split_list(events, list);
	return events->count > before ? 0 : op_fail(err, "the list is empty");
}

static void choose_target(struct options *options, enum op_count_target_kind kind)
{
	options->targets |= 1U << kind;
	options->request.target.kind = kind;
}

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct options *options = state;
	struct op_counting_request *request = &options->request;

	switch (id) {
	case SYSTEM_WIDE:
		choose_target(options, OP_COUNT_SYSTEM);
		return 0;
	case CPU_LIST:
		choose_target(options, OP_COUNT_CPUS);
		return op_cpu_list_parse(value, &request->target.cpus, err);
	case PROCESS_LIST:
	case THREAD_LIST:
		choose_target(options, id == PROCESS_LIST ? OP_COUNT_PROCESSES : OP_COUNT_THREADS);
		return op_pids_add_list(&request->target.tasks, value, err);
	case EVENTS:
		return add_events(&request->events, value, err);
	case DELAY:
		return op_parse_time(value, &request->delay_ns, err);
	case DURATION:
		return op_parse_duration(value, &request->duration_ns, err);
	case SEPARATE_CPU:
		options->separate_cpu = true;
		return 0;
	case SEPARATE_THREAD:
		options->separate_thread = true;
		return 0;
	case TIME_INTERVAL:
		return parse_interval(value, request, err);
	case BRIEF_FORMAT:
		options->brief = true;
		return 0;
	case FORMAT:
		return parse_format(value, options, err);
	case OUTPUT_FILE:
		op_replace_string(&request->output_path, value);
		return *value ? 0 : op_fail(err, "the path is empty");
	case OP_OPTION_TRIGGER_START:
	case OP_OPTION_TRIGGER_STOP:
	case OP_OPTION_TRIGGER_REPEAT:
		return op_triggers_apply(&request->triggers, id, value, err);
	default:
		op_log_set_verbose(true);
		return 0;
	}
}

static const struct op_command ocount = {
	.usage = "[OPTIONS] (COMMAND [ARGS] | -s | -C CPUS | -p PIDS | -r TIDS)",
	.summary = "Count events in a command, with its threads and child processes, or in what is "
		   "already running, until it ends or Ctrl-C. The exit status is the command's, or "
		   "125 if ocount itself fails.",
	.options = all_options,
	.epilogue = "TIME is like 500ms, 90s or 10m. \"ophelp\" lists the events.\n"
		    "\n"
		    "Examples:\n"
		    "  ocount -e cycles,instructions ./program input.txt\n"
		    "  ocount -e task-clock,page-faults --format=json -f counts.json make\n"
		    "  ocount --trigger-code-start=main -e task-clock ./program\n"
		    "  ocount --process-list=1234 --separate-thread --duration=10s\n"
		    "  sudo ocount --system-wide --separate-cpu -e context-switches -i 1000:5\n",
	.options_end_at_first_word = true,
	.handle = handle_option,
};

static int complete_request(struct options *options, struct op_error *err)
{
	static const char *const target_names[] = { [OP_COUNT_SYSTEM] = "--system-wide",
						    [OP_COUNT_CPUS] = "--cpu-list",
						    [OP_COUNT_PROCESSES] = "--process-list",
						    [OP_COUNT_THREADS] = "--thread-list" };
	struct op_counting_request *request = &options->request;

	if (op_triggers_check(&request->triggers, target_names[request->target.kind], err) < 0)
		return -1;
	if (request->target.command.count)
		choose_target(options, OP_COUNT_COMMAND);
	if (!options->targets)
		return op_fail(err, "give " ONE_TARGET "; see ocount --help");
	if (options->targets != 1U << request->target.kind)
		return op_fail(err, "give only one of " ONE_TARGET
				    "; without a command, --duration ends the counting");
	if (options->separate_cpu && !op_count_target_is_cpus(&request->target))
		return op_fail(err, "--separate-cpu needs --system-wide or --cpu-list");
	if (options->separate_thread && !request->target.tasks.count)
		return op_fail(err, "--separate-thread needs --process-list or --thread-list");
	if (options->brief && options->json)
		return op_fail(err, "give only one of --brief-format and --format=json");

	request->separated = options->separate_cpu || options->separate_thread;
	request->format = options->brief ? op_format_counts_as_csv : op_format_counts_as_table;
	if (options->json)
		request->format = op_format_counts_as_json;
	return op_count_target_resolve(&request->target, err);
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	struct op_counting_request *request = &options.request;
	struct op_error err;
	enum op_parse_result parsed =
		op_command_parse(&ocount, argc, argv, &options, &request->target.command, &err);
	int status = 0;

	if (parsed == OP_PARSE_RUN && complete_request(&options, &err) == 0) {
		status = op_count(request);
	} else if (parsed != OP_PARSE_ANSWERED) {
		op_log("%s", err.message);
		status = OP_EXIT_OWN_FAILURE;
	}
	op_count_target_deinit(&request->target);
	op_triggers_deinit(&request->triggers);
	op_words_deinit(&request->events);
	free(request->output_path);
	return status;
}
