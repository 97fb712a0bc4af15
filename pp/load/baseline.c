#include "pp/load/baseline.h"

#include <inttypes.h>

#include "libutil/log.h"
#include "libutil/path.h"
#include "pp/model/build.h"
#include "pp/model/comparison.h"
#include "pp/model/labels.h"

/* A location from the old profile has this as its variant, and its old index as its offset. */
#define IN_BASELINE UINT32_MAX

/* Maps a key to the first image or symbol that had it. Later ones are paired with that one. */
struct pair {
	struct op_digest key;
	uint32_t index; /* plus one, so that 0 is none */
};

struct pairs {
	OP_TABLE(struct pair) table;
};

struct pairing {
	struct op_profile *profile;
	const struct op_profile *old;
	uint32_t *images; /* these four map the old profile's indexes to the new one's */
	uint32_t *symbols;
	uint32_t *stacks;
	uint32_t *origins;
	uint32_t first_location;
};

static uint32_t *slot_for(struct pairs *pairs, const char *key)
{
	struct op_digest digest = op_digest_bytes(key, strlen(key));

	return &op_table_get(&pairs->table, &digest)->index;
}

static const char *keep(const struct pairing *pairing, const char *text)
{
	return text ? op_string_pool_keep(&pairing->profile->strings, text) : NULL;
}

static struct op_source_line copy_line(const struct pairing *pairing, struct op_source_line line)
{
	return (struct op_source_line){ keep(pairing, line.file), line.number };
}

/* States and reasons pair only by their names. So does the row of the idle threads. */
static void list_applications(const struct op_profile *profile, struct op_words *paths)
{
	if (profile->grouped_by == OP_GROUPED_BY_STATE ||
	    profile->grouped_by == OP_GROUPED_BY_REASON)
		return;
	op_each (origin, &profile->origins) {
		uint32_t id = origin->key.application;
		const char *path =
			id == OP_NO_APPLICATION ? NULL : op_string_pool_text(&profile->strings, id);

		if (path && strcmp(path, OP_IDLE_THREADS_NAME) != 0 &&
		    !op_words_contain(paths, path))
			op_words_add(paths, path);
	}
}

/*
 * Returns the path among the others that corresponds to this one. That is the same path, or else
 * the only unpaired one with the same base name, or else NULL.
 */
static const char *counterpart(const char *path, const struct op_words *own,
			       const struct op_words *others)
{
	const char *found = NULL;
	size_t namesakes = 0;

	op_each (other, others) {
		if (strcmp(*other, path) == 0)
			return *other;
		if (strcmp(op_base_name(*other), op_base_name(path)) == 0 &&
		    !op_words_contain(own, *other)) {
			found = *other;
			namesakes++;
		}
	}
	return namesakes == 1 ? found : NULL;
}

struct paths {
	struct op_words old_applications;
	struct op_words new_applications;
	struct op_words old_images;
	struct op_words new_images;
};

/* If each side ran just one program, those two are paired whatever their names. */
static const char *new_application(const struct paths *paths, const char *path)
{
	const struct op_words *old = &paths->old_applications;
	const struct op_words *new = &paths->new_applications;

	if (old->count == 1 && new->count == 1 && strcmp(path, old->items[0]) == 0)
		return new->items[0];
	return counterpart(path, old, new) ?: path;
}

static const char *new_image_path(const struct paths *paths, const char *path)
{
	return counterpart(path, &paths->old_images, &paths->new_images) ?:
		       new_application(paths, path);
}

/* JIT code is named after its process, which differs between the sides, so all of it is paired. */
static const char *pairing_path(const struct op_image *image, const char *path)
{
	return op_image_traits(image->kind)->is_per_process ? "" : path;
}

static uint32_t copy_image(const struct pairing *pairing, const struct op_profile_image *old)
{
	struct op_profile_image *image = op_table_get(&pairing->profile->images, &old->key);

	if (!image->label) {
		image->image = (struct op_image){ old->image.kind, old->image.id,
						  keep(pairing, old->image.path), "" };
		image->label = keep(pairing, old->label);
		image->images_fd = -1;
	}
	return (uint32_t)(image - pairing->profile->images.items);
}

/* Maps the old images to new ones. Returns, for each new image, the first that has its path. */
static uint32_t *pair_images(struct pairing *pairing, const struct paths *paths)
{
	const struct op_profile *profile = pairing->profile;
	uint32_t *firsts = op_alloc(profile->images.count, sizeof(*firsts));
	struct pairs pairs = { 0 };

	for (uint32_t i = 0; i < profile->images.count; i++) {
		const struct op_image *image = &profile->images.items[i].image;
		uint32_t *slot = slot_for(&pairs, pairing_path(image, image->path));

		*slot = *slot ?: i + 1;
		firsts[i] = *slot - 1;
	}
	for (uint32_t i = 0; i < pairing->old->images.count; i++) {
		const struct op_profile_image *old = &pairing->old->images.items[i];
		uint32_t *slot = slot_for(
			&pairs, pairing_path(&old->image, new_image_path(paths, old->image.path)));

		*slot = *slot ?: copy_image(pairing, old) + 1;
		pairing->images[i] = *slot - 1;
	}
	op_table_deinit(&pairs.table);
	return firsts;
}

/* A name made from an address means nothing in another build, so its key has the image's id. */
static uint32_t *symbol_slot(struct pairs *pairs, const struct op_profile *owner,
			     const struct op_symbol *symbol, uint32_t image)
{
	const struct op_image_id *id = &owner->images.items[symbol->key.image].image.id;
	auto_free char *key =
		op_format("%" PRIu32 " %d %s %s", image, symbol->key.kind == OP_SYMBOL_INLINED,
			  symbol->key.kind == OP_SYMBOL_STRIPPED ? op_image_id_show(id).text : "",
			  symbol->name);

	return slot_for(pairs, key);
}

/*
 * A compiler's clones of a function, such as "f.isra.0", share this slot, because their suffixes
 * differ between builds.
 */
static uint32_t *original_slot(struct pairs *pairs, const struct op_symbol *symbol, uint32_t image)
{
	auto_free char *original = op_original_name(symbol->raw_name);
	auto_free char *key =
		op_format("copy in %" PRIu32 " %d %s", image, symbol->key.kind, original);

	return slot_for(pairs, key);
}

static uint32_t copy_symbol(const struct pairing *pairing, uint32_t index)
{
	const struct op_symbol *old = &pairing->old->symbols.items[index];
	struct op_symbol_key key = { ~(uint64_t)index, pairing->images[old->key.image],
				     old->key.kind };
	uint32_t added = op_table_intern(&pairing->profile->symbols, &key);

	pairing->profile->symbols.items[added] = (struct op_symbol){
		.key = key,
		.address = old->address,
		.raw_name = keep(pairing, old->raw_name),
		.name = keep(pairing, old->name),
		.counts_as = added,
		.is_included = true,
		.line = copy_line(pairing, old->line),
	};
	return added;
}

/* Pairs symbols by name. Those that are left over are paired by the function they are clones of. */
static void pair_old_symbols(struct pairing *pairing, struct pairs *pairs,
			     const uint32_t *first_images)
{
	const struct op_profile *profile = pairing->profile;
	const struct op_profile *old = pairing->old;
	auto_free bool *is_paired = op_alloc(profile->symbols.count + 1, sizeof(*is_paired));

	op_each (symbol, &old->symbols)
		is_paired[*symbol_slot(pairs, old, symbol, pairing->images[symbol->key.image])] =
			true;
	for (uint32_t i = 0; i < profile->symbols.count; i++) {
		const struct op_symbol *symbol = &profile->symbols.items[i];

		if (!is_paired[i + 1] && symbol->key.kind == OP_SYMBOL_NAMED &&
		    symbol->counts_as == i)
			*original_slot(pairs, symbol, first_images[symbol->key.image]) = i + 1;
	}
	for (uint32_t i = 0; i < old->symbols.count; i++) {
		const struct op_symbol *symbol = &old->symbols.items[i];
		uint32_t image = pairing->images[symbol->key.image];
		uint32_t copy = *original_slot(pairs, symbol, image);
		uint32_t *slot = symbol_slot(pairs, old, symbol, image);

		*slot = *slot ?: copy ?: copy_symbol(pairing, i) + 1;
		pairing->symbols[i] = *slot - 1;
	}
}

/* Functions with the same name are merged, since nothing says which is which after a rebuild. */
static void pair_symbols(struct pairing *pairing, const uint32_t *first_images)
{
	struct op_profile *profile = pairing->profile;
	auto_free uint32_t *firsts = op_alloc(profile->symbols.count, sizeof(*firsts));
	size_t new_count = profile->symbols.count;
	struct pairs pairs = { 0 };

	for (uint32_t i = 0; i < new_count; i++) {
		const struct op_symbol *symbol = &profile->symbols.items[i];
		uint32_t *slot =
			symbol_slot(&pairs, profile, symbol, first_images[symbol->key.image]);

		*slot = *slot ?: i + 1;
		firsts[i] = *slot - 1;
	}
	op_each (symbol, &profile->symbols)
		symbol->counts_as = firsts[symbol->counts_as];
	pair_old_symbols(pairing, &pairs, first_images);

	/* A function that one build inlines may be called in the other, so join the two forms. */
	for (uint32_t i = 0; i < profile->symbols.count; i++) {
		struct op_symbol *symbol = &profile->symbols.items[i];
		struct op_symbol called = *symbol;
		uint32_t image =
			i < new_count ? first_images[symbol->key.image] : symbol->key.image;

		called.key.kind = OP_SYMBOL_NAMED;
		if (symbol->key.kind == OP_SYMBOL_INLINED &&
		    *symbol_slot(&pairs, profile, &called, image))
			symbol->counts_as = *symbol_slot(&pairs, profile, &called, image) - 1;
	}
	op_table_deinit(&pairs.table);
}

static void copy_locations(struct pairing *pairing)
{
	struct op_profile *profile = pairing->profile;
	const struct op_profile *old = pairing->old;
	uint32_t first_inlined = (uint32_t)profile->inlined.count;

	op_each (call, &old->inlined)
		op_vector_push(&profile->inlined,
			       ((struct op_inlined_call){ pairing->symbols[call->symbol],
							  copy_line(pairing, call->called_at) }));
	pairing->first_location = (uint32_t)profile->locations.count;
	for (uint32_t i = 0; i < old->locations.count; i++) {
		const struct op_location *from = &old->locations.items[i];
		struct op_location_key key = { i, pairing->images[from->key.image], IN_BASELINE };
		struct op_location *location = op_table_get(&profile->locations, &key);

		location->address = from->address;
		location->symbol = pairing->symbols[from->symbol];
		location->line = copy_line(pairing, from->line);
		location->first_inlined = first_inlined + from->first_inlined;
		location->inlined_count = from->inlined_count;
	}
}

static uint32_t stack_of(const struct pairing *pairing, uint32_t id)
{
	return id < OP_FIRST_NODE ? id : pairing->stacks[id - OP_FIRST_NODE];
}

/* A node always comes after its caller, so one pass is enough. */
static void copy_stacks(struct pairing *pairing)
{
	for (size_t i = 0; i < pairing->old->stacks.count; i++) {
		const struct op_stack_node *from = &pairing->old->stacks.items[i];
		uint32_t id = op_intern_stack(pairing->profile, stack_of(pairing, from->key.caller),
					      pairing->first_location + from->key.location);

		op_profile_stack_node(pairing->profile, id)->interrupted_location =
			pairing->first_location + from->interrupted_location;
		pairing->stacks[i] = id;
	}
}

static struct op_profile_sample copy_sample(const struct pairing *pairing,
					    const struct op_profile_sample *sample)
{
	struct op_sample_key key = { pairing->origins[sample->key.origin],
				     pairing->first_location + sample->key.location,
				     stack_of(pairing, sample->key.stack), sample->key.slice };

	return (struct op_profile_sample){ key, sample->amount };
}

static void copy_samples(struct pairing *pairing, const struct paths *paths)
{
	struct op_profile *profile = pairing->profile;
	const struct op_profile *old = pairing->old;

	for (uint32_t i = 0; i < old->origins.count; i++) {
		struct op_origin from = old->origins.items[i];

		if (from.key.application != OP_NO_APPLICATION)
			from.key.application = op_string_pool_add(
				&profile->strings,
				new_application(paths, op_string_pool_text(&old->strings,
									   from.key.application)));
		from.key.event = profile->columns.items[from.column].event;
		from.key.flags |= OP_ORIGIN_IN_BASELINE;
		from.key.comm = from.key.program = from.key.thread = 0;
		pairing->origins[i] = op_table_intern(&profile->origins, &from.key);
		profile->origins.items[pairing->origins[i]].column =
			(uint32_t)profile->columns.count + from.column;
	}
	op_each (sample, &old->samples)
		op_vector_push(&profile->samples, copy_sample(pairing, sample));
	op_each (arc, &old->arcs)
		op_vector_push(&profile->arcs, copy_sample(pairing, arc));
}

static int copy_columns(struct op_profile *profile, const struct op_profile *old,
			struct op_error *err)
{
	if (old->columns.count != profile->columns.count || old->axis != profile->axis)
		return op_fail(
			err,
			"the old profile has %zu columns and the new one %zu, or they are of "
			"different kinds; choose one with event:NAME, or add up with --merge=all",
			old->columns.count, profile->columns.count);
	for (size_t i = 0; i < old->columns.count; i++) {
		const char *before = old->events.items[old->columns.items[i].event].event.name;
		const char *after =
			profile->events.items[profile->columns.items[i].event].event.name;

		if (strcmp(before, after) != 0)
			op_profile_warn(profile, "shares of %s are compared with shares of %s",
					after, before);
		op_vector_push(&profile->baseline.columns, old->columns.items[i]);
	}
	return 0;
}

static void take_description(struct op_baseline *baseline, struct op_profile *old)
{
	baseline->provenance = old->provenance;
	old->provenance = (struct op_provenance){ 0 };
	baseline->slices.raw = old->slices.raw;
	old->slices.raw = (struct op_table){ 0 };
	op_each (event, &old->events)
		op_vector_push(&baseline->events, *event);
	old->events.count = 0;
}

static void keep_runs_apart(struct op_profile *profile)
{
	size_t first = op_profile_width(profile);

	profile->baseline.keeps_runs_apart = true;
	op_each (origin, &profile->origins) {
		size_t before =
			op_origin_side(origin) == OP_OLD ? profile->provenance.runs.count : 0;

		origin->run_column = (uint32_t)(first + before + origin->key.run);
	}
}

int op_add_baseline(struct op_profile *profile, struct op_profile *old,
		    const struct op_query *query, struct op_error *err)
{
	if (copy_columns(profile, old, err) < 0)
		return -1;
	take_description(&profile->baseline, old);
	op_choose_basis(profile, query->basis);

	auto_free uint32_t *images = op_alloc(old->images.count, sizeof(*images));
	auto_free uint32_t *symbols = op_alloc(old->symbols.count, sizeof(*symbols));
	auto_free uint32_t *stacks = op_alloc(old->stacks.count, sizeof(*stacks));
	auto_free uint32_t *origins = op_alloc(old->origins.count, sizeof(*origins));
	struct pairing pairing = { profile, old, images, symbols, stacks, origins, 0 };
	struct paths paths = { 0 };

	list_applications(old, &paths.old_applications);
	list_applications(profile, &paths.new_applications);
	op_each (image, &old->images)
		op_words_add(&paths.old_images, image->image.path);
	op_each (image, &profile->images)
		op_words_add(&paths.new_images, image->image.path);
	op_each (path, &paths.old_applications) {
		const char *taken = new_application(&paths, *path);

		if (!op_words_contain(&paths.new_applications, *path) && taken != *path)
			op_log("%s is taken for the new %s", taken, *path);
	}

	auto_free uint32_t *first_images = pair_images(&pairing, &paths);

	pair_symbols(&pairing, first_images);
	copy_locations(&pairing);
	copy_stacks(&pairing);
	copy_samples(&pairing, &paths);
	if (query->wants_runs && profile->columns.count == 1)
		keep_runs_apart(profile);
	op_words_deinit(&paths.old_applications);
	op_words_deinit(&paths.new_applications);
	op_words_deinit(&paths.old_images);
	op_words_deinit(&paths.new_images);
	return 0;
}
