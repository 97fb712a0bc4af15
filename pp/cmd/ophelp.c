/* ophelp: list, search, check and encode events. */
#include "libop/event/listing.h"
#include "libutil/command_line.h"
#include "libutil/escape.h"
#include "libutil/log.h"
#include "libutil/units.h"
#include "pp/ophelp/answers.h"

enum {
	LIST = 0,
	CPU_TYPE = OP_OPTION_FIRST,
	SEARCH,
	XML,
	IGNORE_COUNT,
	CALLGRAPH,

	/* The questions, of which one may be asked. */
	GET_CPU_TYPE,
	GET_DEFAULT_EVENT,
	CHECK_EVENTS,
	UNIT_MASK,
	EXTRA_MASK,
	ENCODING,
};

struct request {
	int question;
	char *cpu_type;
	struct op_words search;
	bool xml;
	bool ignore_count;
	struct op_words words;
};

static const struct poptOption list_options[] = {
	OP_VALUE("search", 0, SEARCH, "WORDS", "only the events that mention all of these"),
	OP_FLAG("xml", 'X', XML, "list in XML"),
	OP_VALUE("cpu-type", 'c', CPU_TYPE, "TYPE",
		 "this CPU, such as arm/armv7-ca7, instead of the machine's"),
	POPT_TABLEEND
};

static const struct poptOption question_options[] = {
	OP_FLAG("get-cpu-type", 'r', GET_CPU_TYPE, "print the CPU's name"),
	OP_FLAG("get-default-event", 'd', GET_DEFAULT_EVENT, "print its default event"),
	OP_FLAG("check-events", 'e', CHECK_EVENTS, "check the SPECs, and print a counter for each"),
	OP_FLAG("unit-mask", 'u', UNIT_MASK, "print the unit mask that a SPEC has"),
	OP_FLAG("extra-mask", 'E', EXTRA_MASK, "print it with its flags, as a number"),
	OP_FLAG("encoding", 0, ENCODING, "print what the kernel is asked for"),
	OP_FLAG("ignore-count", 'i', IGNORE_COUNT, "the SPECs have no count, like ocount's"),
	OP_VALUE("callgraph", 0, CALLGRAPH, "N", "no effect: call graphs need no higher count"),
	POPT_TABLEEND
};

static const struct poptOption other_options[] = {
	OP_FLAG("version", 'v', OP_OPTION_VERSION, "print the version"),
	OP_FLAG("help", '?', OP_OPTION_HELP, "print this help"),
	OP_FLAG("usage", 0, OP_OPTION_USAGE, "print the first line of it"), POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("The list", list_options),
						 OP_GROUP("Questions", question_options),
						 OP_GROUP("Other", other_options), POPT_TABLEEND };

static void add_search_words(struct op_words *search, const char *text)
{
	auto_free char *copy = op_strdup(text);
	char *rest = copy;

	for (const char *word; (word = op_next_word(&rest));)
		op_words_add_list(search, word);
}

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct request *request = state;
	uint64_t depth;

	switch (id) {
	case CPU_TYPE:
		op_replace_string(&request->cpu_type, value);
		return *value ? 0 : op_fail(err, "the type is empty");
	case SEARCH:
		add_search_words(&request->search, value);
		return request->search.count ? 0 : op_fail(err, "give a word to look for");
	case XML:
		request->xml = true;
		return 0;
	case IGNORE_COUNT:
		request->ignore_count = true;
		return 0;
	case CALLGRAPH:
		if (op_parse_number(value, 0, UINT32_MAX, &depth, err) < 0)
			return -1;
		if (depth)
			op_log("--callgraph has no effect: call graphs need no higher count");
		return 0;
	default:
		if (request->question && request->question != id)
			return op_fail(err, "ask one question at a time");
		request->question = id;
		return 0;
	}
}

static const struct op_command ophelp = {
	.usage = "[OPTIONS] [NAME | SPEC...]",
	.summary =
		"List the events that operf, opcontrol and ocount take, and mark those that this "
		"machine can open. Given just a NAME, print that event's code. Given "
		"probe:FILE, list the functions that can be probed there.",
	.options = all_options,
	.epilogue = "A SPEC is NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], or one of perf's forms.\n"
		    "\n"
		    "Examples:\n"
		    "  ophelp --search cache\n"
		    "  ophelp --search syscalls:\n"
		    "  ophelp probe:libc\n"
		    "  ophelp --cpu-type=arm/armv8-ca53\n"
		    "  ophelp --encoding cycles:u cpu/event=0x3c,umask=0/\n"
		    "  ophelp --check-events CPU_CYCLES:100000 INST_RETIRED:100000\n",
	.handle = handle_option,
};

static int list(struct request *request, struct op_catalogue *catalogue, struct op_error *err)
{
	op_auto(op_listing_deinit) struct op_listing listing = { 0 };

	op_each (word, &request->words)
		add_search_words(&request->search, *word);
	op_listing_init(&listing, catalogue, &request->search);
	if (!listing.count && !listing.tracepoints.count) {
		auto_free char *words = op_words_join(&request->search, "\" and \"");

		op_error_set(err, 0, "no event mentions \"%s\"; try fewer or shorter words", words);
		if (listing.why_no_tracepoints)
			op_error_append(err, ". Also, %s", listing.why_no_tracepoints);
		return -1;
	}
	op_each (remark, &catalogue->remarks)
		op_log("%s", *remark);
	if (request->cpu_type &&
	    strcmp(catalogue->kinds.items->files, catalogue->kinds.items->type.directory) != 0)
		op_log("%s has no event files, so those of %s stand in; OPROFILE_EVENTS_DIR may "
		       "name a tree that has them",
		       catalogue->kinds.items->type.directory, catalogue->kinds.items->files);
	if (request->xml)
		op_listing_print_xml(&listing, stdout);
	else
		op_listing_print(&listing, stdout);
	return 0;
}

static int answer_about_events(const struct request *request, struct op_catalogue *catalogue,
			       struct op_error *err)
{
	op_auto(op_event_list_deinit) struct op_event_list events = { 0 };
	uint64_t frequency = request->ignore_count ? OP_COUNTING : OP_DEFAULT_FREQUENCY;
	auto_words struct op_words specs = { 0 };

	op_each (word, &request->words)
		op_event_split_list(&specs, *word);
	if (!specs.count)
		return op_fail(err, "give an event, such as cycles:100000");
	if (request->question == CHECK_EVENTS) {
		if (op_event_parse_list(catalogue, &specs, frequency, &events, err) < 0)
			return -1;
		op_print_counters(catalogue, &events);
		return 0;
	}
	op_each (spec, &specs) {
		struct op_event *event = op_vector_add(&events);

		if (op_event_parse(catalogue, *spec, frequency, event, err) < 0)
			return -1;
		if (request->question == UNIT_MASK)
			op_print_unit_mask(catalogue, event);
		else if (request->question == EXTRA_MASK)
			op_print_extra_mask(catalogue, event);
		else
			op_print_encodings(event);
	}
	return 0;
}

static int check_request(const struct request *request, struct op_error *err)
{
	bool asks_code = !request->question && request->words.count && !request->search.count;

	if ((request->question || asks_code) && (request->xml || request->search.count))
		return op_fail(err, "--xml and --search go with the list only");
	if (asks_code && request->words.count > 1)
		return op_fail(err,
			       "give one name, or --check-events or --encoding before several");
	if (request->words.count && request->question && request->question < CHECK_EVENTS)
		return op_fail(err, "\"%s\" does not belong to this question",
			       request->words.items[0]);
	if (request->ignore_count && request->question < CHECK_EVENTS)
		op_log("--ignore-count has no effect without a question about a SPEC");
	return 0;
}

static int run(struct request *request, struct op_error *err)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	if (check_request(request, err) < 0 ||
	    (request->cpu_type ? op_catalogue_load_type(&catalogue, request->cpu_type, err) :
				 op_catalogue_load(&catalogue, "", err)) < 0)
		return -1;

	auto_free char *cpu_name = op_catalogue_cpu_name(&catalogue);

	switch (request->question) {
	case LIST:
		if (request->words.count && !request->search.count)
			return op_print_code(&catalogue, request->words.items[0], err);
		return list(request, &catalogue, err);
	case GET_CPU_TYPE:
		op_print_escaped(stdout, cpu_name);
		printf("\n");
		return 0;
	case GET_DEFAULT_EVENT:
		op_print_default_event(&catalogue);
		return 0;
	default:
		return answer_about_events(request, &catalogue, err);
	}
}

int main(int argc, char **argv)
{
	struct request request = { 0 };
	struct op_error err;
	int result = op_command_parse(&ophelp, argc, argv, &request, &request.words, &err);

	if (result == OP_PARSE_RUN)
		result = run(&request, &err);
	if (result >= 0)
		result = op_finish_output(stdout, &err);
	if (result < 0)
		op_log("%s", err.message);
	free(request.cpu_type);
	op_words_deinit(&request.search);
	op_words_deinit(&request.words);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
