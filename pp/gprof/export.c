#include "pp/gprof/export.h"

#include "libutil/escape.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "libutil/units.h"
#include "pp/gprof/gmon.h"
#include "pp/load/load.h"
#include "pp/model/columns.h"
#include "pp/model/stack.h"
#include "pp/names/image_files.h"

#define NO_IMAGE UINT32_MAX
#define WIDEST_HISTOGRAM (512 * OP_MIB)

enum { IMAGES_NAMED = 6 };

struct exporter {
	const struct op_profile *profile;
	uint32_t image;
	uint64_t shift; /* from the profile's addresses to the binary's */
	double period;
	struct op_gmon gmon;
};

/* Chooses the only image that has samples, or else the binary of the only application. */
static int choose_image(struct exporter *exporter, struct op_error *err)
{
	const struct op_profile *profile = exporter->profile;
	const char *application = op_sample_application(profile, profile->samples.items);
	auto_words struct op_words labels = { 0 };
	uint32_t own = NO_IMAGE;

	op_each (sample, &profile->samples) {
		const struct op_profile_image *image = op_sample_image(profile, sample);

		if (op_sample_application(profile, sample) != application)
			application = NULL;
		if (image->image.path == application)
			own = op_sample_location(profile, sample)->key.image;
		if (labels.count < IMAGES_NAMED && !op_words_contain(&labels, image->label))
			op_words_add(&labels, image->label);
	}
	exporter->image = op_sample_location(profile, profile->samples.items)->key.image;
	if (labels.count == 1)
		return 0;
	exporter->image = own;
	if (application && own != NO_IMAGE && profile->images.items[own].label == application)
		return 0;

	auto_free char *choices = op_words_join(&labels, ", ");

	return op_fail(err, "gprof takes one binary; choose it with lib-image:PATH, from %s%s",
		       choices, labels.count == IMAGES_NAMED ? " and more" : "");
}

static int describe_binary(struct exporter *exporter, const struct op_query *query, char **path,
			   struct op_error *err)
{
	const struct op_profile_image *image = &exporter->profile->images.items[exporter->image];
	op_auto(op_finder_deinit) struct op_finder finder = { .query = query };
	auto_image_files struct op_image_files files = { 0 };

	op_image_files_open(&files, exporter->profile, &finder, exporter->image);

	auto_elf Elf *elf = files.code.path ? op_elf_open(files.code.fd, err) : NULL;

	if (!elf)
		return op_fail(err, "gprof needs the ELF file of %s; give it with --image-path",
			       image->label);

	auto_free char *link = op_format("/proc/self/fd/%d", files.code.fd);
	auto_close int same = op_open_if_image(image->image.path, &image->image.id);

	*path = same >= 0 ? op_strdup(image->image.path) : realpath(link, NULL);
	exporter->shift = files.profile_shift;
	exporter->gmon.address_size = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8;
	exporter->gmon.is_big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	return 0;
}

/* gprof would credit code without a name to the function before it, so that is left out. */
static bool is_in_binary(const struct exporter *exporter, const struct op_location *location)
{
	const struct op_profile *profile = exporter->profile;
	const struct op_symbol *symbol = &profile->symbols.items[location->symbol];
	enum op_image_kind kind = profile->images.items[exporter->image].image.kind;

	/* gprof sees only a module's .text, the one section whose addresses fit in 32 bits. */
	if (op_image_traits(kind)->offsets == OP_OFFSET_IN_SECTION &&
	    location->address > UINT32_MAX)
		return false;
	return location->key.image == exporter->image && symbol->key.kind == OP_SYMBOL_NAMED &&
	       !op_has_suffix(symbol->raw_name, "@plt");
}

static void add_hit(struct exporter *exporter, const struct op_profile_sample *sample)
{
	const struct op_symbol *symbol = op_sample_symbol(exporter->profile, sample);
	uint64_t start = symbol->address + exporter->shift;
	uint64_t end = start + symbol->size;
	uint64_t address = op_sample_location(exporter->profile, sample)->address + exporter->shift;
	struct op_gmon *gmon = &exporter->gmon;

	/*
	 * Bins are two bytes wide. One that straddles the function's start or end would count for
	 * its neighbour, so the sample is moved inwards.
	 */
	if (address % 2 && address == start && address + 2 < end)
		address++;
	else if (address % 2 == 0 && address + 1 == end && address >= start + 2)
		address--;
	gmon->low = gmon->hits.count ? OP_MIN(gmon->low, start) : start;
	gmon->high = OP_MAX(gmon->high, OP_MAX(end, address + 1));
	op_table_get(&gmon->hits, &address)->samples +=
		(double)sample->amount.weight / exporter->period;
}

static void add_hits(struct exporter *exporter, double threshold)
{
	const struct op_profile *profile = exporter->profile;
	auto_free uint64_t *weights = op_alloc(profile->symbols.count, sizeof(*weights));
	uint64_t total = 0;
	uint64_t left_out = 0;

	op_each (sample, &profile->samples) {
		const struct op_location *location = op_sample_location(profile, sample);

		weights[location->symbol] += sample->amount.weight;
		total += location->key.image == exporter->image ? sample->amount.weight : 0;
	}
	op_each (sample, &profile->samples) {
		const struct op_location *location = op_sample_location(profile, sample);

		if (!is_in_binary(exporter, location))
			left_out += sample->amount.count;
		else if (op_percent(weights[location->symbol], total) >= threshold)
			add_hit(exporter, sample);
	}
	if (left_out)
		op_log("%s %s not in a named function of %s", op_show_count(left_out).text,
		       op_plural(left_out, "sample is left out: it is",
				 "samples are left out: they are"),
		       profile->images.items[exporter->image].label);
}

static void add_arcs(struct exporter *exporter, const struct op_profile_sample *sample)
{
	const struct op_profile *profile = exporter->profile;
	const struct op_location *callee = op_sample_location(profile, sample);

	for (struct op_stack_iterator frame = op_stack_begin(profile, sample);
	     op_stack_next(&frame);) {
		const struct op_location *caller = &profile->locations.items[frame.location];
		struct op_gmon_call call = { caller->address + exporter->shift,
					     profile->symbols.items[callee->symbol].address +
						     exporter->shift };

		if (is_in_binary(exporter, caller) && is_in_binary(exporter, callee))
			op_table_get(&exporter->gmon.arcs, &call)->samples +=
				(double)sample->amount.weight / exporter->period;
		callee = caller;
	}
}

static int write_file(struct exporter *exporter, const char *path, const char *binary,
		      struct op_error *err)
{
	struct op_gmon *gmon = &exporter->gmon;

	if (!gmon->hits.count)
		return op_fail(err, "no named function has samples above the threshold");
	if (gmon->high - gmon->low > WIDEST_HISTOGRAM)
		return op_fail(err, "its functions are over 512 MB apart; raise --threshold");

	FILE *out = fopen(path, "we");

	if (!out)
		return op_fail_os(err, errno, "cannot write %s", path);
	op_gmon_write(gmon, out);
	if (op_finish_output(out, err) < 0)
		return -1;

	/* Without arcs, gprof fails unless it is asked for the flat profile alone. */
	const char *next[] = { "gprof", gmon->arcs.count ? "-b" : "-bp", binary ?: "BINARY", path };
	auto_free char *next_line = op_shell_line(next, OP_COUNT_OF(next));

	op_log("next: %s", next_line);
	return 0;
}

int op_export_to_gprof(const struct op_gprof_request *request, struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	struct exporter exporter = { .profile = &profile };
	auto_free char *binary = NULL;
	int loaded = op_profile_load(&profile, &request->query, err);

	op_print_warnings(&profile.provenance, false);
	if (loaded < 0)
		return -1;
	if (profile.columns.count > 1)
		return op_fail(err, "gprof takes one event; choose it with event:NAME");
	if (choose_image(&exporter, err) < 0 ||
	    describe_binary(&exporter, &request->query, &binary, err) < 0 ||
	    op_check_io_faults(err) < 0)
		return -1;
	exporter.period =
		(double)(op_mean_period(&profile.events.items[profile.columns.items->event]) ?: 1);
	add_hits(&exporter, request->threshold);
	op_each (sample, &profile.samples)
		add_arcs(&exporter, sample);
	op_each (arc, &profile.arcs)
		add_arcs(&exporter, arc);

	int result = write_file(&exporter, request->output_path, binary, err);

	op_gmon_deinit(&exporter.gmon);
	return result;
}
