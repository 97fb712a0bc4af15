#include "pp/view/text/states.h"

#include "libutil/escape.h"
#include "pp/model/labels.h"

struct share {
	const char *label; /* the path of an image */
	uint64_t ns;
};

struct split {
	uint64_t total_ns;
	uint64_t by_state[OP_THREAD_STATES];
	OP_VECTOR(struct share) waits;
};

static void add_wait(struct split *split, const char *label, uint64_t ns)
{
	op_each (share, &split->waits) {
		if (share->label == label) {
			share->ns += ns;
			return;
		}
	}
	op_vector_push(&split->waits, ((struct share){ label, ns }));
}

static void add_up(struct split *split, const struct op_profile *profile)
{
	op_each (sample, &profile->samples) {
		enum op_thread_state state = op_sample_activity(profile, sample).state;

		if (!op_column_is_wall_time(profile, op_sample_origin(profile, sample)->column))
			continue;
		split->total_ns += sample->amount.weight;
		split->by_state[state] += sample->amount.weight;
		if (state == OP_THREAD_WAITING)
			add_wait(split, op_sample_image(profile, sample)->image.path,
				 sample->amount.weight);
	}
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left;
	const struct share *b = right;

	return a->ns != b->ns ? OP_COMPARE(b->ns, a->ns) : strcmp(a->label, b->label);
}

static void print_share(const struct split *split, uint64_t ns, const char *indent,
			const char *name, FILE *out)
{
	fprintf(out, "%12s s %6.2f%%  %s", op_show_seconds(ns).text,
		op_percent(ns, split->total_ns), indent);
	op_print_escaped(out, name);
	fputc('\n', out);
}

void op_print_states(const struct op_profile *profile, FILE *out)
{
	struct split split = { 0 };

	add_up(&split, profile);
	if (!split.total_ns)
		return;
	fprintf(out, "Wall time, added up over threads: %s s\n",
		op_show_seconds(split.total_ns).text);
	for (size_t state = 0; state < OP_THREAD_STATES; state++)
		print_share(&split, split.by_state[state], "", op_thread_state_names[state], out);
	op_vector_sort(&split.waits, compare_shares);
	op_each (share, &split.waits) {
		struct op_activity activity = op_activity_named(share->label);

		print_share(&split, share->ns, "  ",
			    *activity.reason ? activity.reason : share->label, out);
	}
	fputc('\n', out);
	op_vector_deinit(&split.waits);
}
