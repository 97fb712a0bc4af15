/* opfleet: keep the profiles of many machines in ClickHouse. */
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "libutil/units.h"
#include "pp/push/admin.h"
#include "pp/push/push.h"

enum action { INIT, PUSH, PRUNE, ACTIONS };

static const char *const action_names[] = { "init", "push", "prune", NULL };

enum { CLUSTER = OP_OPTION_AFTER_QUERY, LABEL, FOLLOW, INTERVAL, PYROSCOPE, KEEP };

struct command {
	struct op_push_request push;
	char *cluster;
	uint64_t keep_ns;
	const char *given[ACTIONS]; /* an option that only this action takes */
};

static const struct poptOption own_options[] = {
	OP_VALUE("cluster", 0, CLUSTER, "NAME", "init: shard the tables over this cluster"),
	OP_VALUE("label", 0, LABEL, "KEY=VALUE", "push: mark the samples so; may be repeated"),
	OP_FLAG("follow", 0, FOLLOW, "push: keep going, and wait out a server that is away"),
	OP_VALUE("interval", 0, INTERVAL, "TIME", "push: how often to follow (default 1m)"),
	OP_LATER_VALUE(
		"pyroscope", PYROSCOPE, "SERVICE",
		"push: the URL is Pyroscope's, and this the name to file the profiles under"),
	OP_VALUE("keep", 0, KEEP, "TIME", "prune: drop what is older than this"),
	POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("Options", own_options),
						 OP_GROUP("Other", op_location_options),
						 POPT_TABLEEND };

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct command *command = state;

	switch (id) {
	case CLUSTER:
		command->given[INIT] = "--cluster";
		op_replace_string(&command->cluster, value);
		return 0;
	case LABEL:
		command->given[PUSH] = "--label";
		op_words_add(&command->push.labels, value);
		return strchr(value, '=') > value ? 0 : op_fail(err, "write it as KEY=VALUE");
	case FOLLOW:
		command->given[PUSH] = "--follow";
		command->push.follows = true;
		return 0;
	case INTERVAL:
		command->given[PUSH] = "--interval";
		return op_parse_duration(value, &command->push.interval_ns, err);
	case PYROSCOPE:
		command->given[PUSH] = "--pyroscope";
		op_replace_string(&command->push.pyroscope_service, value);
		return 0;
	case KEEP:
		command->given[PRUNE] = "--keep";
		return op_parse_duration(value, &command->keep_ns, err);
	default:
		return op_query_option(&command->push.query, id, value, err);
	}
}

static const struct op_command opfleet = {
	.usage = "init|push|prune URL... [OPTIONS]",
	.summary = "Keep the profiles of many machines in ClickHouse, for opreport --fleet. init "
		   "creates the tables and prune drops old data; give them the URL of each "
		   "server. push sends a session to any one of them, and takes session:NAMES. "
		   "With --pyroscope it sends pprof instead, and takes since:TIME too.",
	.options = all_options,
	.epilogue = "Credentials are OPSCOPE_FLEET_USER and OPSCOPE_FLEET_PASSWORD, in the\n"
		    "environment or in a file that OPSCOPE_FLEET_CREDENTIALS names.\n"
		    "\n"
		    "Examples:\n"
		    "  opfleet init http://db1:8123 http://db2:8123 --cluster=profiles\n"
		    "  opfleet push http://db1:8123 --follow --label release=4.2\n"
		    "  opfleet push http://pyroscope:4040 --pyroscope=shop --follow\n"
		    "  opfleet prune http://db1:8123 http://db2:8123 --keep=30d\n",
	.handle = handle_option,
};

static int push(struct op_push_request *request, const struct op_words *words, struct op_error *err)
{
	const struct op_words sessions = { .items = words->items + 1, .count = words->count - 1 };

	op_each (word, &sessions) {
		if (!op_after_prefix(*word, "session:") &&
		    !(request->pyroscope_service && op_after_prefix(*word, "since:")))
			return op_fail(err, "push takes one URL, and then only session:NAMES%s",
				       request->pyroscope_service ? " and since:TIME" : "");
	}
	if (request->interval_ns && !request->follows)
		return op_fail(err, "--interval goes with --follow");
	request->interval_ns = request->interval_ns ?: OP_MINUTE;
	op_watch_io_faults();
	op_push_prepare(request);
	if (op_query_finish(&request->query, &sessions, err) < 0)
		return -1;
	return op_push(words->items[0], request, err);
}

static int run(struct command *command, const struct op_words *words, struct op_error *err)
{
	const struct op_query *query = &command->push.query;

	if (words->count < 2 || strchr(words->items[0], '/'))
		return op_fail(err, "give an action and then a URL; see opfleet --help");

	const struct op_words rest = { .items = words->items + 1, .count = words->count - 1 };
	int action = op_parse_choice(words->items[0], action_names, err);

	if (action < 0)
		return -1;
	if (query->session_dir || query->root || query->image_path.count)
		command->given[PUSH] = "the place of a session or its binaries";
	for (int other = 0; other < ACTIONS; other++) {
		if (other != action && command->given[other])
			return op_fail(err, "%s is only for opfleet %s", command->given[other],
				       action_names[other]);
	}
	if (action == INIT)
		return op_fleet_init(&rest, command->cluster, err);
	if (action == PUSH)
		return push(&command->push, &rest, err);
	if (!command->keep_ns)
		return op_fail(err, "say how much to keep, as in --keep=30d");
	return op_fleet_prune(&rest, command->keep_ns, err);
}

int main(int argc, char **argv)
{
	struct command command = { 0 };
	auto_words struct op_words words = { 0 };
	struct op_error err;
	int result = op_command_parse(&opfleet, argc, argv, &command, &words, &err);

	if (result == OP_PARSE_RUN)
		result = run(&command, &words, &err);
	if (result < 0)
		op_log("%s", err.message);
	op_query_deinit(&command.push.query);
	op_words_deinit(&command.push.labels);
	free(command.push.pyroscope_service);
	free(command.cluster);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
