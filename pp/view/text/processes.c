/* --by=process shows the tree of processes, each with its own time and that of its descendants. */
#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/analysis/threshold.h"
#include "pp/model/labels.h"
#include "pp/view/layout.h"

/* Deeper processes are not indented any further. */
enum { DEEPEST_INDENT = 32 };

struct node {
	uint32_t process;
	uint32_t parent;
	const char *command;
	struct op_amount self;
	struct op_amount total;
	bool has_children;
	size_t copies; /* of the same command, which it stands for */
};

struct tree {
	const struct op_profile *profile;
	const struct op_view_options *options;
	FILE *out;
	OP_VECTOR(struct node) nodes; /* in the end, siblings lie together, the heaviest first */
};

/* Node 0 has the samples whose process is unknown. A parent always comes before its children. */
static void add_up(struct tree *tree)
{
	const struct op_profile *profile = tree->profile;

	op_vector_push(&tree->nodes, ((struct node){ .command = OP_UNKNOWN_NAME }));
	op_each (process, &profile->tasks.processes)
		op_vector_push(&tree->nodes,
			       ((struct node){ (uint32_t)tree->nodes.count, process->parent,
					       .command = process->command }));
	op_each (sample, &profile->samples) {
		uint32_t process = op_origin_process(profile, op_sample_origin(profile, sample));

		op_amount_add(&tree->nodes.items[process].self, sample->amount);
	}
	for (size_t i = tree->nodes.count; i-- > 0;) {
		struct node *node = &tree->nodes.items[i];

		node->copies = 1;
		op_amount_add(&node->total, node->self);
		if (node->parent && node->total.count) {
			op_amount_add(&tree->nodes.items[node->parent].total, node->total);
			tree->nodes.items[node->parent].has_children = true;
		}
	}
}

static int compare_commands(const void *left, const void *right)
{
	const struct node *a = left;
	const struct node *b = right;

	if (a->parent != b->parent)
		return OP_COMPARE(a->parent, b->parent);
	if (a->has_children != b->has_children)
		return OP_COMPARE(a->has_children, b->has_children);
	return strcmp(a->command, b->command);
}

/* A command that one parent ran many times gets one row. */
static void fold_repeats(struct tree *tree)
{
	size_t kept = 0;

	op_vector_sort(&tree->nodes, compare_commands);
	op_each (node, &tree->nodes) {
		struct node *last = kept ? &tree->nodes.items[kept - 1] : NULL;

		if (!node->total.count)
			continue;
		if (!last || node->has_children || compare_commands(last, node) != 0) {
			tree->nodes.items[kept++] = *node;
			continue;
		}
		op_amount_add(&last->self, node->self);
		op_amount_add(&last->total, node->total);
		last->copies++;
	}
	tree->nodes.count = kept;
}

static int compare_totals(const void *left, const void *right)
{
	const struct node *a = left;
	const struct node *b = right;

	if (a->parent != b->parent)
		return OP_COMPARE(a->parent, b->parent);
	return op_amounts_order(&a->total, &b->total, 1) ?: OP_COMPARE(a->process, b->process);
}

static bool shows_seconds(const struct op_profile *profile)
{
	return op_event_is_clock(&profile->events.items[profile->columns.items[0].event].event);
}

static void print_amount(const struct tree *tree, struct op_amount amount)
{
	const struct op_profile *profile = tree->profile;

	if (shows_seconds(profile))
		fprintf(tree->out, "%11s ", op_show_seconds(amount.weight).text);
	else
		fprintf(tree->out, "%11" PRIu64 " ", amount.count);
	fprintf(tree->out, "%7.2f ",
		op_percent(amount.weight, profile->columns.items[0].total.weight));
}

static void print_node(const struct tree *tree, const struct node *node, size_t depth)
{
	print_amount(tree, node->total);
	print_amount(tree, node->self);
	if (node->process && node->copies == 1)
		fprintf(tree->out, "%8" PRIu64,
			tree->profile->tasks.processes.items[node->process - 1].key.pid);
	else
		fprintf(tree->out, "%8s", "-");
	fprintf(tree->out, "  %*s", 2 * (int)OP_MIN(depth, DEEPEST_INDENT), "");
	if (node->copies > 1)
		fprintf(tree->out, "%s x ", op_show_count(node->copies).text);
	op_print_escaped(tree->out, node->command);
	fputc('\n', tree->out);
}

struct pending {
	const struct node *node;
	size_t depth;
};

/* The children go on the list in reverse, so that the heaviest is taken first. */
static void print_tree(const struct tree *tree)
{
	auto_vector OP_VECTOR(struct pending) pending = { 0 };

	for (struct pending at = { 0 };;) {
		uint32_t parent = at.node ? at.node->process : OP_NO_PROCESS;
		size_t end = op_vector_count_up_to(&tree->nodes, parent, parent);
		bool has_children = !at.node || at.node->has_children;

		for (; has_children && end && tree->nodes.items[end - 1].parent == parent; end--) {
			const struct node *child = &tree->nodes.items[end - 1];

			if (op_any_column_reaches(tree->profile, tree->options->threshold,
						  &child->total, NULL))
				op_vector_push(&pending,
					       ((struct pending){ child, at.depth + !!at.node }));
		}
		if (!pending.count)
			return;
		at = pending.items[--pending.count];
		print_node(tree, at.node, at.depth);
	}
}

static int write_processes(const struct op_profile *profile, const struct op_view_options *options,
			   FILE *out, struct op_error *err)
{
	struct tree tree = { profile, options, .out = out };
	bool in_seconds = shows_seconds(profile);

	(void)err;
	add_up(&tree);
	fold_repeats(&tree);
	op_vector_sort(&tree.nodes, compare_totals);
	if (!options->no_header) {
		op_print_preamble(profile, out);
		fprintf(out, "%11s %7s %11s %7s %8s  %s\n", in_seconds ? "total s" : "total", "%",
			in_seconds ? "self s" : "self", "%", "pid", "command");
	}
	print_tree(&tree);
	op_vector_deinit(&tree.nodes);
	return 0;
}

static bool is_asked_for(const struct op_view_options *options)
{
	return options->query->grouped_by == OP_GROUPED_BY_PROCESS;
}

const struct op_view op_processes_view = {
	.format = "text",
	.is_chosen_by = is_asked_for,
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_IS_TEXT,
	.check = op_check_single_event,
	.write = write_processes,
};
