/* --wakers lists where threads waited longest, and the stacks that woke them there. */
#include "libutil/escape.h"
#include "pp/analysis/threshold.h"
#include "pp/model/labels.h"
#include "pp/model/stack.h"
#include "pp/view/layout.h"

/* Without --threshold, this many are shown. */
enum { WAITS_SHOWN = 10, WAKERS_SHOWN = 3 };

enum { CHAIN_WIDTH = 110 };

/* A thread and its stack as they are printed. Both are ids in the list's own strings. */
struct party {
	uint32_t thread;
	uint32_t chain;
};

struct wait {
	struct party key;
	uint64_t ns;
};

struct wakeup {
	struct {
		struct party waiter;
		struct party waker;
	} key;
	uint64_t ns;
};

struct list {
	const struct op_profile *profile;
	struct op_string_pool strings;
	struct op_inline_frames frames;
	OP_TABLE(struct wait) waits;
	OP_TABLE(struct wakeup) wakeups;
	uint64_t total_ns;
};

static const struct op_symbol *symbol_at(const struct list *list, size_t index)
{
	return &list->profile->symbols
			.items[op_frame_function(list->profile, list->frames.items[index])];
}

static enum op_image_kind kind_at(const struct list *list, size_t index)
{
	return list->profile->images.items[symbol_at(list, index)->key.image].image.kind;
}

/* Joins the frames from first up to end, the innermost first. */
static uint32_t chain_of(struct list *list, size_t first, size_t end, bool is_truncated)
{
	auto_words struct op_words names = { 0 };

	for (size_t i = end; i-- > first;)
		op_vector_push(&names, op_frame_name(list->profile, symbol_at(list, i)));
	if (is_truncated)
		op_words_add(&names, OP_TRUNCATED_NAME);

	auto_free char *chain = op_words_join(&names, " < ");

	return op_string_pool_add(&list->strings, chain);
}

/*
 * Kernel frames add little once the reason is known, so show them only if there are no user frames.
 */
static size_t end_of_shown_frames(const struct list *list, size_t end)
{
	size_t user_frames = 0;

	while (user_frames < end && !op_image_is_kernel_code(kind_at(list, user_frames)))
		user_frames++;
	return user_frames ?: end;
}

static const char *thread_of(const struct list *list, const struct op_sample_key *key)
{
	const struct op_profile *profile = list->profile;

	return op_string_pool_text(&profile->strings, profile->origins.items[key->origin].pool);
}

static struct party describe_waiter(struct list *list, const struct op_sample_key *key)
{
	uint32_t root = op_expand_stack(list->profile, &(struct op_profile_sample){ .key = *key },
					&list->frames);
	size_t label = list->frames.count - 1;
	auto_free char *thread =
		op_format("%s %s", thread_of(list, key), symbol_at(list, label)->name);

	return (struct party){ op_string_pool_add(&list->strings, thread),
			       chain_of(list, 0, end_of_shown_frames(list, label),
					op_root_is_truncated(root, true)) };
}

/* The frames inside the kernel's function for waking a thread are those of our own probe. */
static size_t end_of_waking(const struct list *list)
{
	for (size_t i = list->frames.count; i-- > 1;) {
		if (op_after_prefix(symbol_at(list, i)->raw_name, "try_to_wake_up"))
			return i;
	}
	return list->frames.count;
}

/* An interrupt has nothing to do with the thread that it happens to interrupt. */
static struct party describe_waker(struct list *list, const struct op_sample_key *key)
{
	uint32_t root = op_expand_stack(list->profile, &(struct op_profile_sample){ .key = *key },
					&list->frames);
	size_t end = end_of_waking(list);

	for (size_t i = end; i-- > 0;) {
		if (op_is_hardware_interrupt(symbol_at(list, i)->raw_name))
			return (struct party){ op_string_pool_add(&list->strings, "[interrupt]"),
					       chain_of(list, i, end, false) };
	}
	return (struct party){ op_string_pool_add(&list->strings, thread_of(list, key)),
			       chain_of(list, 0, end_of_shown_frames(list, end),
					op_root_is_truncated(root, true)) };
}

static void add_up(struct list *list)
{
	op_each (link, &list->profile->wakeups) {
		struct wakeup wakeup = { .key.waiter = describe_waiter(list, &link->key.waiter) };

		wakeup.key.waker = describe_waker(list, &link->key.waker);
		if (op_stack_has(list->profile,
				 &(struct op_profile_sample){ .key = link->key.waker },
				 op_is_ending_threads))
			continue;
		op_table_get(&list->waits, &wakeup.key.waiter)->ns += link->ns;
		op_table_get(&list->wakeups, &wakeup.key)->ns += link->ns;
		list->total_ns += link->ns;
	}
}

static int compare_waits(const void *left, const void *right)
{
	return OP_COMPARE(((const struct wait *)right)->ns, ((const struct wait *)left)->ns);
}

static int compare_wakeups(const void *left, const void *right)
{
	return OP_COMPARE(((const struct wakeup *)right)->ns, ((const struct wakeup *)left)->ns);
}

static void print_party(const struct list *list, struct party party, int indent, FILE *out)
{
	auto_buffer struct op_buffer chain = { 0 };

	op_print_escaped(out, op_string_pool_text(&list->strings, party.thread));
	fprintf(out, "\n%*s", indent, "");
	op_escape_for_terminal(&chain, op_string_pool_text(&list->strings, party.chain));
	op_print_wrapped(out, op_buffer_text(&chain), (size_t)indent, (size_t)indent, CHAIN_WIDTH);
}

/* Whether the item after this many shown ones is shown too. */
static bool is_shown(const struct op_view_options *options, size_t shown, size_t most, uint64_t ns,
		     uint64_t whole)
{
	if (!whole)
		return false;
	return options->is_threshold_given ? op_reaches_threshold(options->threshold, ns, whole) :
					     shown < most;
}

static void print_wait(const struct list *list, const struct op_view_options *options,
		       const struct wait *wait, FILE *out)
{
	uint64_t left = wait->ns;
	size_t shown = 0;

	fprintf(out, "\n%s s (%.1f%%) in ", op_show_seconds(wait->ns).text,
		op_percent(wait->ns, list->total_ns));
	print_party(list, wait->key, 4, out);
	op_each (wakeup, &list->wakeups) {
		if (memcmp(&wakeup->key.waiter, &wait->key, sizeof(wait->key)) != 0)
			continue;
		if (!is_shown(options, shown++, WAKERS_SHOWN, wakeup->ns, wait->ns))
			break;
		fprintf(out, "  %5.1f%% woken by ", op_percent(wakeup->ns, wait->ns));
		print_party(list, wakeup->key.waker, 11, out);
		left -= wakeup->ns;
	}
	if (left)
		fprintf(out, "  %5.1f%% woken by others\n", op_percent(left, wait->ns));
}

static int write_wakers(const struct op_profile *profile, const struct op_view_options *options,
			FILE *out, struct op_error *err)
{
	struct list list = { .profile = profile };
	size_t shown = 0;

	(void)err;
	add_up(&list);
	op_vector_sort(&list.waits, compare_waits);
	op_vector_sort(&list.wakeups, compare_wakeups);
	if (!options->no_header) {
		op_print_preamble(profile, out);
		fprintf(out,
			"The waits that ended in this time lasted %s s. Stacks have the innermost "
			"frame first.\n",
			op_show_seconds(list.total_ns).text);
	}
	op_each (wait, &list.waits) {
		if (!is_shown(options, shown, WAITS_SHOWN, wait->ns, list.total_ns))
			break;
		print_wait(&list, options, wait, out);
		shown++;
	}
	if (shown < list.waits.count && !options->no_header)
		fprintf(out, "\n%zu more; --threshold, reason: and thread: choose among them.\n",
			list.waits.count - shown);
	op_string_pool_deinit(&list.strings);
	op_vector_deinit(&list.frames);
	op_table_deinit(&list.waits);
	op_table_deinit(&list.wakeups);
	return 0;
}

static int check_wakers(const struct op_profile *profile, const struct op_view_options *options,
			struct op_error *err)
{
	(void)options;
	if (profile->wakeups.count)
		return 0;
	for (size_t column = 0; column < profile->columns.count; column++) {
		if (op_column_is_wall_time(profile, column))
			return op_fail(
				err, "no wakers: none of these waits ended, or they were recorded "
				     "without BPF; --inclusive shows where threads wait");
	}
	return op_fail(err, "this recording has no waits; record with \"sudo operf --wall\"");
}

static bool is_asked_for(const struct op_view_options *options)
{
	return options->wakers;
}

const struct op_view op_wakers_view = {
	.format = "text",
	.is_chosen_by = is_asked_for,
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_IS_TEXT | OP_SHOWS_STACKS | OP_SHOWS_THREADS | OP_SHOWS_WAKERS,
	.check = check_wakers,
	.write = write_wakers,
};
