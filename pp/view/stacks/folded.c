/*
 * One line for each stack, as flame graph tools read them: COMM;OUTERMOST;...;LEAF COUNT
 *
 * COUNT is the stack's weight in mean periods. With a fixed period, it is the number of samples.
 * A comparison has two counts, the old and then the new, both in periods of the new side.
 */
#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/analysis/call_tree.h"
#include "pp/analysis/rounding.h"
#include "pp/analysis/threshold.h"
#include "pp/model/stack.h"
#include "pp/view/layout.h"

struct line_key {
	uint32_t before; /* the line that this one extends by a frame, or OP_NO_CALL */
	uint32_t name; /* an id in names */
};

/* Lines form a tree of names, so functions with the same name are merged whatever their images. */
struct line {
	struct line_key key;
	struct op_amount amounts[OP_SIDES];
};

struct folding {
	struct op_string_pool names; /* ready to print */
	OP_TABLE(struct line) lines;
	OP_VECTOR(uint32_t) path;
	size_t sides;
	struct op_rounding counts[OP_SIDES];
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

static void print_line(struct folding *folding, const struct line *line, FILE *out)
{
	uint64_t counts[OP_SIDES] = { 0 };

	for (size_t side = 0; side < folding->sides; side++)
		counts[side] = op_round_on(&folding->counts[side], line->amounts[side].weight);
	if (folding->sides > 1 && !counts[OP_OLD] && !counts[OP_NEW])
		return;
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
	if (folding->sides > 1)
		fprintf(out, "%" PRIu64 " ", counts[OP_OLD]);
	fprintf(out, "%" PRIu64 "\n", counts[OP_NEW]);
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
	struct folding folding = { .sides = op_profile_is_comparison(profile) ? OP_SIDES : 1 };

	(void)err;
	for (enum op_side side = OP_NEW; side < folding.sides; side++)
		folding.counts[side] = op_rounding_to_periods(profile, options->compare, side, 0);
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
			op_amounts_add(folding.lines.items[line_of[i]].amounts,
				       &tree.self[i * tree.columns], folding.sides);
	}
	op_each (line, &folding.lines) {
		if ((line->amounts[OP_NEW].weight || line->amounts[OP_OLD].weight) &&
		    op_either_side_reaches(profile, options->threshold, line->amounts))
			print_line(&folding, line, out);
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
	.traits = OP_SHOWS_STACKS | OP_GOES_BY_COMM | OP_TAKES_COMPARISON,
	.check = check_folded,
	.write = write_folded,
};
