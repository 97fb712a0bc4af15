/*
 * One line for each stack, as flame graph tools read them: COMM;OUTERMOST;...;LEAF COUNT
 *
 * COUNT is the stack's weight in mean periods. With a fixed period, it is the number of samples.
 */
#include <inttypes.h>

#include "pp/analysis/call_tree.h"
#include "pp/analysis/threshold.h"
#include "pp/model/columns.h"
#include "pp/model/stack.h"
#include "pp/view/layout.h"

struct line_key {
	uint32_t before; /* the line that this one extends by a frame, or OP_NO_CALL */
	uint32_t name; /* an id in names */
};

/* Lines form a tree of names, so functions with the same name are merged whatever their images. */
struct line {
	struct line_key key;
	uint64_t weight;
};

struct folding {
	struct op_string_pool names; /* ready to print */
	OP_TABLE(struct line) lines;
	OP_VECTOR(uint32_t) path;
	uint64_t printed_weight;
};

static uint32_t intern_name(struct folding *folding, const char *name)
{
	auto_buffer struct op_buffer escaped = { 0 };

	op_escape_for_terminal(&escaped, *name ? name : OP_UNKNOWN_NAME);
	op_each (byte, &escaped) {
		if (*byte == ';')
			*byte = ':';
	}
	return op_string_pool_add(&folding->names, op_buffer_text(&escaped));
}

static uint32_t extend(struct folding *folding, uint32_t before, uint32_t name)
{
	struct line_key key = { before, name };

	return op_table_intern(&folding->lines, &key);
}

/* The running total is what is rounded, so that many light stacks do not all come to nothing. */
static uint64_t take_count(struct folding *folding, uint64_t weight, uint64_t period)
{
	uint64_t before = (folding->printed_weight + period / 2) / period;

	folding->printed_weight += weight;
	return (folding->printed_weight + period / 2) / period - before;
}

static void print_line(struct folding *folding, const struct line *line, uint64_t period, FILE *out)
{
	folding->path.count = 0;
	for (const struct line *at = line;; at = &folding->lines.items[at->key.before]) {
		op_vector_push(&folding->path, at->key.name);
		if (at->key.before == OP_NO_CALL)
			break;
	}
	for (size_t i = folding->path.count; i-- > 0;) {
		fputs_unlocked(op_string_pool_text(&folding->names, folding->path.items[i]), out);
		putc_unlocked(i ? ';' : ' ', out);
	}
	fprintf(out, "%" PRIu64 "\n", take_count(folding, line->weight, period));
}

static int check_folded(const struct op_profile *profile, const struct op_view_options *options,
			struct op_error *err)
{
	(void)options;
	if (profile->columns.count > 1)
		return op_fail(err,
			       "folded stacks can show only one event; choose it with event:NAME");
	return op_call_tree_check(profile, err);
}

static int write_folded(const struct op_profile *profile, const struct op_view_options *options,
			FILE *out, struct op_error *err)
{
	auto_call_tree struct op_call_tree tree = { 0 };
	struct folding folding = { 0 };
	uint64_t period =
		op_mean_period(&profile->events.items[profile->columns.items[0].event]) ?: 1;

	(void)err;
	op_call_tree_build(&tree, profile);

	auto_free uint32_t *names = op_alloc(tree.functions.count, sizeof(*names));
	auto_free uint32_t *line_of = op_alloc(tree.calls.count, sizeof(*line_of));

	for (size_t i = 0; i < tree.functions.count; i++) {
		auto_free char *name = op_frame_name(
			profile, &profile->symbols.items[tree.functions.items[i].key.symbol]);

		names[i] = intern_name(&folding, name);
	}
	for (size_t i = 0; i < tree.calls.count; i++) {
		const struct op_call *call = &tree.calls.items[i];

		if (op_call_is_root(call)) {
			const char *comm =
				op_string_pool_text(&profile->strings, call->application);

			line_of[i] = extend(&folding, OP_NO_CALL, intern_name(&folding, comm));
			if (call->is_truncated)
				line_of[i] = extend(&folding, line_of[i],
						    intern_name(&folding, OP_TRUNCATED_NAME));
			continue;
		}
		line_of[i] = extend(&folding, line_of[call->key.caller], names[call->key.function]);
		if (op_call_is_wanted(call))
			folding.lines.items[line_of[i]].weight += tree.self[i].weight;
	}
	op_each (line, &folding.lines) {
		if (line->weight && op_reaches_threshold(options->threshold, line->weight,
							 profile->columns.items[0].total.weight))
			print_line(&folding, line, period, out);
	}
	op_string_pool_deinit(&folding.names);
	op_table_deinit(&folding.lines);
	op_vector_deinit(&folding.path);
	return 0;
}

const struct op_view op_folded_view = {
	.format = "folded",
	.suffixes = { ".folded" },
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_SHOWS_STACKS | OP_GOES_BY_COMM,
	.check = check_folded,
	.write = write_folded,
};
