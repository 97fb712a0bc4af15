/* The summary's hottest functions and waits, and who ended the longest of those waits. */
#include "libutil/file.h"
#include "libutil/terminal.h"
#include "pp/analysis/ranking.h"
#include "pp/analysis/spots.h"
#include "pp/view/summary/sheet.h"

#define SMALLEST_PERCENT 0.5

enum { WAKERS_SHOWN = 2 };

static char *name_of(const struct op_sheet *sheet, uint64_t symbol)
{
	return op_frame_name(sheet->profile, &sheet->profile->symbols.items[symbol]);
}

/* Returns the user's own function that is behind most of a library function's time, or NULL. */
static char *main_caller(struct op_sheet *sheet, const struct op_ranked *hot)
{
	auto_ranking struct op_ranking callers = { 0 };

	op_each (sample, &sheet->profile->samples) {
		if (!op_sheet_has(sheet, sample) || op_spot_of(&sheet->own, sample).key != hot->key)
			continue;

		struct op_own_call call = op_innermost_own_call(&sheet->own, sample);

		if (call.is_found)
			op_ranking_add(&callers, op_frame_function(sheet->profile, call.frame),
				       sample->amount.weight);
	}

	struct op_ranked caller = op_ranking_heaviest(&callers);
	bool is_itself = caller.key == (union op_spot){ hot->key }.symbol;

	return caller.weight > hot->weight / 2 && !is_itself ? name_of(sheet, caller.key) : NULL;
}

/* Returns what follows a function's name: its state, or where it is and what calls it. */
static char *describe_spot(struct op_sheet *sheet, const struct op_ranked *hot)
{
	const struct op_profile *profile = sheet->profile;
	union op_spot spot = { hot->key };
	const struct op_profile_image *image =
		&profile->images.items[profile->symbols.items[spot.symbol].key.image];

	if (spot.label != OP_NO_SYMBOL)
		return spot.label == spot.symbol ? op_strdup("") : name_of(sheet, spot.label);

	bool is_own = op_is_own_function(&sheet->own, spot.symbol);
	auto_free char *caller = is_own ? NULL : main_caller(sheet, hot);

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
	size_t padding = room / 2 - OP_MIN(op_text_width(fitted), room / 2);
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
