/* The summary's hot path: from the root, always into the callee with the most time. */
#include "libutil/terminal.h"
#include "pp/analysis/call_tree.h"
#include "pp/model/labels.h"
#include "pp/view/summary/sheet.h"

#define ARROW " > "
#define GAP "..."

enum { MOST_LINES = 3 };

/* When a line is too long, the frames of the lowest rank are left out first. */
enum rank { IN_KERNEL, IN_LIBRARY, OWN, LAST_ON_LINE };

struct step {
	char *name;
	uint64_t weight;
	enum rank rank;
	bool begins_line;
	bool is_left_out;
};

struct path {
	OP_VECTOR_FIELDS(struct step);
};

static uint64_t total_of(const struct op_sheet *sheet, const struct op_call_tree *tree, size_t call)
{
	return tree->total[call * tree->columns + sheet->column].weight;
}

static bool is_of_idle_threads(const struct op_sheet *sheet, const struct op_call *root)
{
	return root->application != OP_NO_APPLICATION &&
	       strcmp(op_string_pool_text(&sheet->profile->strings, root->application),
		      OP_IDLE_THREADS_NAME) == 0;
}

/* Returns each call's heaviest callee, or OP_NO_CALL. An item after those is the heaviest root. */
static uint32_t *heaviest_callees(const struct op_sheet *sheet, const struct op_call_tree *tree)
{
	uint32_t *heaviest = op_alloc(tree->calls.count + 1, sizeof(*heaviest));

	for (size_t i = 0; i <= tree->calls.count; i++)
		heaviest[i] = OP_NO_CALL;
	for (uint32_t i = 0; i < tree->calls.count; i++) {
		const struct op_call *call = &tree->calls.items[i];
		uint32_t *best =
			&heaviest[op_call_is_root(call) ? tree->calls.count : call->key.caller];

		if (op_call_is_root(call) && is_of_idle_threads(sheet, call))
			continue;
		if (*best == OP_NO_CALL || total_of(sheet, tree, i) > total_of(sheet, tree, *best))
			*best = i;
	}
	return heaviest;
}

/* Direct recursion is one step. */
static void add_step(struct path *path, struct op_sheet *sheet, uint32_t function, uint64_t weight)
{
	const struct op_profile *profile = sheet->profile;
	const struct op_symbol *symbol = &profile->symbols.items[function];
	bool is_kernel =
		op_image_is_kernel_code(profile->images.items[symbol->key.image].image.kind);
	auto_free char *name = op_frame_name(profile, symbol);
	enum rank rank = is_kernel ? IN_KERNEL : IN_LIBRARY;

	if (path->count && strcmp(path->items[path->count - 1].name, name) == 0)
		return;
	if (op_is_own_function(&sheet->own, function) && strcmp(name, "_start") != 0)
		rank = OWN;
	op_vector_push(path, ((struct step){ op_take(&name), weight, .rank = rank }));
}

/* It ends where a function's own time is more than its callee's, or where little is left. */
static void follow(struct path *path, struct op_sheet *sheet)
{
	auto_call_tree struct op_call_tree tree = { 0 };

	op_call_tree_build(&tree, sheet->profile);

	auto_free uint32_t *heaviest = heaviest_callees(sheet, &tree);
	uint32_t at = heaviest[tree.calls.count];

	if (at != OP_NO_CALL && tree.calls.items[at].is_truncated)
		op_vector_push(path, ((struct step){ op_strdup(OP_TRUNCATED_NAME),
						     total_of(sheet, &tree, at), .rank = OWN }));
	for (; at != OP_NO_CALL && heaviest[at] != OP_NO_CALL; at = heaviest[at]) {
		uint32_t function = tree.calls.items[heaviest[at]].key.function;
		uint64_t weight = total_of(sheet, &tree, heaviest[at]);

		if (path->count && (weight < tree.self[at * tree.columns + sheet->column].weight ||
				    weight < path->items[0].weight / 20))
			break;
		add_step(path, sheet, tree.functions.items[function].key.symbol, weight);
	}
}

/* Returns 0 if no step is in the user's own code. */
static size_t first_own_step(const struct path *path)
{
	op_each (step, path) {
		if (step->rank == OWN)
			return (size_t)(step - path->items);
	}
	return 0;
}

/*
 * Frames with about the same share stay on one line, and lines break at the largest drops in share.
 * The frames that only lead to the user's own code get no line of their own.
 */
static void break_into_lines(struct path *path, uint64_t total)
{
	size_t first = first_own_step(path);

	for (int lines = 1; lines < MOST_LINES; lines++) {
		uint64_t largest = total / 50;
		struct step *next = NULL;

		for (size_t i = first + 1; i < path->count; i++) {
			uint64_t drop = path->items[i - 1].weight - path->items[i].weight;

			if (!path->items[i].begins_line && drop > largest) {
				largest = drop;
				next = &path->items[i];
			}
		}
		if (next)
			next->begins_line = true;
	}
}

static char *join(const struct step *first, const struct step *last)
{
	auto_words struct op_words names = { 0 };

	for (const struct step *step = first; step <= last; step++) {
		if (!step->is_left_out)
			op_words_add(&names, step->name);
		else if (step == first || !step[-1].is_left_out)
			op_words_add(&names, GAP);
	}
	return op_words_join(&names, ARROW);
}

static bool fits(const struct step *first, const struct step *last, size_t room)
{
	auto_free char *text = join(first, last);

	return op_text_width(text) <= room;
}

/* The share is that of the line's last frame, so it holds for the whole chain. */
static void print_line(struct op_sheet *sheet, struct step *first, struct step *last)
{
	const char *lead = first->begins_line ? "> " : "";
	size_t room = sheet->width - OP_SHARE_WIDTH - strlen(lead);

	last->rank = LAST_ON_LINE;
	for (enum rank rank = IN_KERNEL; rank < LAST_ON_LINE; rank++) {
		for (struct step *step = first; step < last && !fits(first, last, room); step++)
			step->is_left_out |= step->rank == rank;
	}

	auto_free char *text = join(first, last);
	auto_free char *fitted = op_fit_text(text, room, OP_CUT_MIDDLE);
	auto_free char *line = op_format("%s%s", lead, fitted);

	op_sheet_share(sheet, last->weight, line);
}

void op_summarize_path(struct op_sheet *sheet)
{
	auto_vector struct path path = { 0 };
	size_t first = 0;

	if (!sheet->has_stacks)
		return;
	follow(&path, sheet);
	break_into_lines(&path, sheet->total.weight);
	sheet->label = "Hot path";
	for (size_t i = 0; i < path.count; i++) {
		if (i + 1 == path.count || path.items[i + 1].begins_line) {
			print_line(sheet, &path.items[first], &path.items[i]);
			first = i + 1;
		}
	}
	op_each (step, &path)
		free(step->name);
}
