#include "pp/names/resolve.h"
#include "pp/model/scripts.h"

#include "libutil/progress.h"
#include "pp/model/build.h"
#include "pp/names/kinds.h"
#include "pp/names/split_dwarf.h"

/* The locations in one image, and their offsets. */
struct image_work {
	OP_VECTOR(uint64_t) offsets;
	OP_VECTOR(uint32_t) locations;
};

static void open_source_map(struct op_naming *naming, const struct op_naming_kind *kind)
{
	bool wants_lines = naming->finder->query->wants_lines;
	struct op_error err;

	if (!naming->wants_lines)
		return;
	naming->source_map = op_source_map_open(op_found_fd(&naming->dwarf),
						op_found_fd(&naming->code), wants_lines, &err);
	if (naming->source_map)
		op_offer_dwarf_packages(op_source_map_dwarf(naming->source_map), naming->finder,
					&naming->image->image);
	else if (naming->dwarf.path)
		op_profile_warn(naming->profile, "no lines for %s: %s", naming->image->label,
				err.message);
	else if (wants_lines)
		naming->image->why_no_lines = kind->why_no_lines;
}

static void warn_about_source_map(struct op_naming *naming)
{
	const char *shortcoming = op_source_map_shortcoming(naming->source_map);
	const char *only_go = op_source_map_why_only_go(naming->source_map);

	if (shortcoming)
		op_profile_warn(naming->profile, "no inlined calls for some of %s: %s",
				naming->image->label, shortcoming);
	if (only_go && naming->finder->query->wants_lines)
		naming->image->why_no_lines =
			op_string_pool_keep(&naming->profile->strings, only_go);
}

static void finish_naming(struct op_naming *naming)
{
	if (naming->source_map)
		warn_about_source_map(naming);
	op_source_map_close(naming->source_map);
	op_vector_deinit(&naming->frames);
	op_found_file_deinit(&naming->dwarf);
	op_found_file_deinit(&naming->code);
	op_symtab_deinit(&naming->symtab);
}

static void resolve_image(struct op_profile *profile, struct op_finder *finder,
			  struct op_profile_image *image, const struct image_work *work)
{
	const struct op_query *query = finder->query;
	const struct op_naming_kind *kind = op_naming_kind_of(image);
	struct op_naming naming = op_naming_for(profile, finder, image);
	size_t first_symbol = profile->symbols.count;

	op_progress("naming the samples in %s", image->label);
	naming.offsets = work->offsets.items;
	naming.offset_count = work->offsets.count;
	naming.wants_lines = query->wants_lines || query->wants_inlined;
	image->why_unnamed = *image->image.problem ? image->image.problem : kind->why_unnamed;
	image->lacks_all_names = kind->find_names && !kind->find_names(&naming);
	image->address_shift = naming.address_shift;
	if (!image->lacks_all_names)
		open_source_map(&naming, kind);
	else if (image->has_vm_names)
		image->why_unnamed = "its virtual machine could not be read just then";
	else
		op_profile_warn(profile, "no names for %s: %s", image->label, image->why_unnamed);

	op_each (id, &work->locations) {
		struct op_location *location = &profile->locations.items[*id];

		location->address = location->key.offset;
		kind->name_location(&naming, location);
	}
	if (naming.source_map && query->wants_inlined)
		op_join_inlined(profile, first_symbol);
	finish_naming(&naming);
}

/* Two builds at one path are told apart by the start of their ids. */
static void label_images(struct op_profile *profile)
{
	auto_free unsigned *builds = op_alloc(profile->strings.table.count, sizeof(*builds));

	op_each (known, &profile->images)
		builds[op_string_pool_add(&profile->strings, known->image.path)]++;
	op_each (known, &profile->images) {
		const struct op_image *image = &known->image;

		if (builds[op_string_pool_add(&profile->strings, image->path)] < 2)
			continue;

		auto_free char *label = op_build_label(image);

		known->label = op_string_pool_keep(&profile->strings, label);
	}
}

void op_resolve_names(struct op_profile *profile, const struct op_query *query)
{
	op_auto(op_finder_deinit) struct op_finder finder = { .query = query };
	auto_free struct image_work *work = op_alloc(profile->images.count, sizeof(*work));

	op_note_vm_names(profile);
	label_images(profile);
	for (uint32_t id = 0; id < profile->locations.count; id++) {
		const struct op_location_key *location = &profile->locations.items[id].key;

		op_vector_push(&work[location->image].offsets, location->offset);
		op_vector_push(&work[location->image].locations, id);
	}
	for (size_t i = 0; i < profile->images.count; i++) {
		resolve_image(profile, &finder, &profile->images.items[i], &work[i]);
		op_vector_deinit(&work[i].offsets);
		op_vector_deinit(&work[i].locations);
	}
}
