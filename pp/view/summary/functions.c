/* The summary's hottest functions and waits, and who ended the longest of those waits. */
#include "libutil/path.h"
#include "libutil/terminal.h"
#include "pp/analysis/ranking.h"
#include "pp/analysis/spots.h"
#include "pp/model/labels.h"
#include "pp/view/summary/sheet.h"

#define SMALLEST_PERCENT 0.5

enum { WAKERS_SHOWN = 2 };

static char *name_of(const struct op_sheet *sheet, uint64_t symbol)
{
	return op_frame_name(sheet->profile, &sheet->profile->symbols.items[symbol]);
}

/*
 * Finds where most of these samples leave the user's own code. Returns the own function that makes
 * the call, or with is_callee the function that it calls. Returns NULL if there is no such other
 * function.
 */
static char *main_crossing(struct op_sheet *sheet, const struct op_ranked *hot, bool is_callee)
{
	auto_ranking struct op_ranking functions = { 0 };

	op_each (sample, &sheet->profile->samples) {
		if (!op_sheet_has(sheet, sample) || op_spot_of(&sheet->own, sample).key != hot->key)
			continue;

		struct op_own_call call = op_innermost_own_call(&sheet->own, sample);

		if (call.is_found)
			op_ranking_add(&functions,
				       is_callee ? call.callee :
						   op_frame_function(sheet->profile, call.frame),
				       sample->amount.weight);
	}

	struct op_ranked first = op_ranking_heaviest(&functions);
	union op_spot spot = { hot->key };

	if (first.weight <= hot->weight / 2 || first.key == spot.symbol || first.key == spot.label)
		return NULL;
	return name_of(sheet, first.key);
}

/* A join and a mutex have the same reason, so the function that was called tells them apart. */
static char *describe_wait(struct op_sheet *sheet, const struct op_ranked *hot)
{
	union op_spot spot = { hot->key };
	const char *label = sheet->profile->symbols.items[spot.label].name;
	bool is_waiting = op_activity_named(label).state == OP_THREAD_WAITING;
	auto_free char *callee = is_waiting ? main_crossing(sheet, hot, true) : NULL;

	if (spot.label == spot.symbol)
		return op_strdup("");
	return op_format("%s%s%s", label, callee ? " in " : "", callee ?: "");
}

/* Returns what follows a function's name: its state, or where it is and what calls it. */
static char *describe_spot(struct op_sheet *sheet, const struct op_ranked *hot)
{
	const struct op_profile *profile = sheet->profile;
	union op_spot spot = { hot->key };
	const struct op_profile_image *image =
		&profile->images.items[profile->symbols.items[spot.symbol].key.image];

	if (spot.label != OP_NO_SYMBOL)
		return describe_wait(sheet, hot);

	bool is_own = op_is_own_function(&sheet->own, spot.symbol);
	auto_free char *caller = is_own ? NULL : main_crossing(sheet, hot, false);

	/* The name of a script's function says where it is. */
	if (image->image.kind == OP_IMAGE_SCRIPT)
		return op_format("%s%s", caller ? "from " : "", caller ?: "");
	return op_format("%s%s%s", op_base_name(image->label), caller ? ", from " : "",
			 caller ?: "");
}

static void print_spot(struct op_sheet *sheet, const struct op_ranked *hot)
{
	size_t room = sheet->width - OP_SHARE_WIDTH;
	auto_free char *name = name_of(sheet, (union op_spot){ hot->key }.symbol);
	auto_free char *description = describe_spot(sheet, hot);
	size_t most = room - OP_MIN(op_text_width(description) + 2, room / 3);
	auto_free char *fitted = op_fit_text(name, most, OP_CUT_MIDDLE);
	size_t column = OP_MIN(room / 3, most);
	size_t padding = column - OP_MIN(op_text_width(fitted), column);
	auto_free char *text = op_format("%s%*s  %s", fitted, (int)padding, "", description);

	op_sheet_share(sheet, hot->weight, op_trim(text));
}

/* Returns false if no thread ended these waits. */
static bool print_waker(struct op_sheet *sheet, union op_spot wait)
{
	const struct op_profile *profile = sheet->profile;
	auto_ranking struct op_ranking wakers = { 0 };
	uint64_t ended = 0;

	op_each (wakeup, &profile->wakeups) {
		struct op_profile_sample waiter = { .key = wakeup->key.waiter };
		struct op_profile_sample waker = { .key = wakeup->key.waker };

		if (op_spot_of(&sheet->own, &waiter).key != wait.key ||
		    op_stack_has(profile, &waker, op_is_ending_threads))
			continue;
		ended += wakeup->ns;
		if (!op_stack_has(profile, &waker, op_is_hardware_interrupt))
			op_ranking_add(&wakers,
				       (uint64_t)op_sample_origin(profile, &waker)->pool << 32 |
					       op_responsible_function(&sheet->own, &waker),
				       wakeup->ns);
	}

	struct op_ranked waker = op_ranking_heaviest(&wakers);

	if (waker.weight <= ended / 10)
		return false;

	auto_free char *function = name_of(sheet, (uint32_t)waker.key);

	op_sheet_line(sheet, "%*s%.0f%% woken by %s, in thread %s", OP_SHARE_WIDTH + 2, "",
		      op_percent(waker.weight, ended), function,
		      op_string_pool_text(&profile->strings, (uint32_t)(waker.key >> 32)));
	return true;
}

void op_summarize_functions(struct op_sheet *sheet, size_t most)
{
	auto_ranking struct op_ranking spots = { 0 };
	size_t wakers = 0;

	op_each (sample, &sheet->profile->samples) {
		if (op_sheet_has(sheet, sample))
			op_ranking_add(&spots, op_spot_of(&sheet->own, sample).key,
				       sample->amount.weight);
	}
	op_ranking_sort(&spots);
	sheet->label = "Functions";
	for (size_t i = 0; i < OP_MIN(spots.table.count, most); i++) {
		const struct op_ranked *hot = &spots.table.items[i];
		union op_spot spot = { hot->key };

		if (i && op_percent(hot->weight, sheet->total.weight) < SMALLEST_PERCENT)
			break;
		print_spot(sheet, hot);
		if (spot.label != OP_NO_SYMBOL && wakers < WAKERS_SHOWN)
			wakers += print_waker(sheet, spot);
	}
	sheet->has_wakers = wakers;
}
