/* The head of the summary: what was recorded, and how its time splits by state and by task. */
#include "libutil/path.h"
#include "pp/analysis/ranking.h"
#include "pp/model/labels.h"
#include "pp/view/summary/sheet.h"

enum { ITEMS_SHOWN = 4 };

struct split {
	uint64_t user;
	uint64_t kernel;
	uint64_t runnable;
	uint64_t waiting;
	uint64_t in_idle_threads;
	struct op_ranking waits; /* by the image of their label */
};

void op_summarize_recording(struct op_sheet *sheet)
{
	const struct op_provenance *provenance = &sheet->profile->provenance;
	const struct op_recording *recording = &provenance->recordings.items[0];
	const struct op_manifest *manifest = recording->manifest;
	const char *command =
		manifest->runs.count ? op_manifest_last_run(manifest)->command_line : "";
	auto_buffer struct op_buffer text = { 0 };

	op_buffer_printf(&text, "%s", op_show_date(provenance->start_ns).text);
	if (recording->scope)
		op_buffer_printf(&text, ", %s", recording->scope);
	sheet->label = "Recorded";
	op_sheet_line(sheet, "%s%s%s", op_buffer_text(&text), *command ? ": " : "", command);
}

static void add_up(struct split *split, const struct op_sheet *sheet)
{
	const struct op_profile *profile = sheet->profile;

	op_each (sample, &profile->samples) {
		enum op_thread_state state = op_sample_activity(profile, sample).state;
		uint64_t weight = sample->amount.weight;

		if (op_is_of_idle_thread(profile, sample))
			split->in_idle_threads += weight;
		if (!op_sheet_has(sheet, sample))
			continue;
		if (state == OP_THREAD_WAITING) {
			split->waiting += weight;
			op_ranking_add(&split->waits,
				       op_sample_location(profile, sample)->key.image, weight);
		} else if (state == OP_THREAD_RUNNABLE) {
			split->runnable += weight;
		} else if (op_image_is_kernel_code(op_sample_image(profile, sample)->image.kind)) {
			split->kernel += weight;
		} else {
			split->user += weight;
		}
	}
}

static void add_share(struct op_words *items, const struct op_sheet *sheet, uint64_t weight,
		      const char *name)
{
	op_vector_push(items,
		       op_format("%.0f%% %.24s", op_percent(weight, sheet->total.weight), name));
}

static char *describe_total(const struct op_sheet *sheet)
{
	uint64_t length = op_sampled_length(&sheet->profile->provenance);
	auto_buffer struct op_buffer text = { 0 };

	op_buffer_printf(&text, "%s",
			 op_show_weight(sheet->event, (double)sheet->total.weight).text);
	if (op_event_is_wall_time(sheet->event))
		op_buffer_printf(&text, " over all threads");
	else if (op_event_is_clock(sheet->event))
		op_buffer_printf(&text, " of CPU time");
	else if (!op_event_is_cycles(sheet->event))
		op_buffer_printf(&text, " of %s", sheet->event->name);
	if (length)
		op_buffer_printf(&text, " in %s", op_show_time(length).text);
	if (sheet->profile->provenance.runs.count > 1)
		op_buffer_printf(&text, " of %zu runs", sheet->profile->provenance.runs.count);
	return op_strdup(op_buffer_text(&text));
}

static void print_waits(struct op_sheet *sheet, struct split *split)
{
	auto_words struct op_words items = { 0 };

	op_ranking_sort(&split->waits);
	op_each (wait, &split->waits.table) {
		const char *label = sheet->profile->images.items[wait->key].image.path;
		struct op_activity activity = op_activity_named(label);

		if (items.count < ITEMS_SHOWN &&
		    op_percent(wait->weight, sheet->total.weight) >= 0.5)
			add_share(&items, sheet, wait->weight, activity.reason);
	}
	sheet->label = "Waits";
	op_sheet_list(sheet, &items, ", ");
}

/* Only a command's own CPU time is known whatever the event, and whatever was selected. */
static bool was_mostly_off_cpu(const struct op_provenance *provenance)
{
	uint64_t on_cpu = 0;

	op_each (read, &provenance->runs) {
		const struct op_run *run =
			op_manifest_run(provenance->recordings.items[read->key.recording].manifest,
					read->key.number);

		if (!run || run->target != OP_TARGET_COMMAND || !run->command_cpu_ns)
			return false;
		on_cpu += run->command_cpu_ns;
	}
	return on_cpu < op_sampled_length(provenance) / 2;
}

static bool measures_time(const struct op_event *event)
{
	return op_event_is_wall_time(event) || op_event_measures_time(event);
}

void op_summarize_time(struct op_sheet *sheet)
{
	bool is_wall_time = op_event_is_wall_time(sheet->event);
	auto_free char *total = describe_total(sheet);
	auto_words struct op_words items = { 0 };
	struct split split = { 0 };

	add_up(&split, sheet);
	op_vector_push(&items, op_format("%s: %.0f%% user", total,
					 op_percent(split.user, sheet->total.weight)));
	if (sheet->event->kernel)
		add_share(&items, sheet, split.kernel, "kernel");
	else
		op_words_add(&items, "kernel not sampled");
	if (is_wall_time) {
		add_share(&items, sheet, split.runnable, "runnable");
		add_share(&items, sheet, split.waiting, "waiting");
	}
	if (split.in_idle_threads)
		op_vector_push(&items, op_format("apart from %s in idle threads",
						 op_show_time(split.in_idle_threads).text));
	sheet->label = measures_time(sheet->event) ? "Time" : "Events";
	op_sheet_list(sheet, &items, ", ");
	sheet->was_mostly_off_cpu =
		!is_wall_time && was_mostly_off_cpu(&sheet->profile->provenance);
	if (sheet->was_mostly_off_cpu)
		op_sheet_line(sheet,
			      "It was mostly off the CPU, which only operf --wall explains.");
	print_waits(sheet, &split);
	op_ranking_deinit(&split.waits);
}

static void print_names(struct op_sheet *sheet, struct op_ranking *names, bool are_paths)
{
	auto_words struct op_words items = { 0 };
	uint64_t rest = sheet->total.weight;

	op_ranking_sort(names);
	op_each (name, &names->table) {
		const char *text =
			op_string_pool_text(&sheet->profile->strings, (uint32_t)name->key);

		if (items.count + 1 == ITEMS_SHOWN && names->table.count > ITEMS_SHOWN) {
			auto_free char *others =
				op_format("in %zu more", names->table.count - items.count);

			add_share(&items, sheet, rest, others);
			break;
		}
		add_share(&items, sheet, name->weight, are_paths ? op_base_name(text) : text);
		rest -= name->weight;
	}
	op_sheet_list(sheet, &items, ", ");
}

/* Processes go by their programs. If there is just one of those, its threads say more. */
void op_summarize_tasks(struct op_sheet *sheet)
{
	auto_ranking struct op_ranking programs = { 0 };
	auto_ranking struct op_ranking threads = { 0 };

	op_each (sample, &sheet->profile->samples) {
		const struct op_origin *origin = op_sample_origin(sheet->profile, sample);

		if (!op_sheet_has(sheet, sample))
			continue;
		op_ranking_add(&programs, origin->key.program, sample->amount.weight);
		op_ranking_add(&threads, origin->pool, sample->amount.weight);
	}

	bool goes_by_thread = programs.table.count == 1 && threads.table.count > 1;

	sheet->label = goes_by_thread ? "Threads" : "Processes";
	print_names(sheet, goes_by_thread ? &threads : &programs, !goes_by_thread);
}
