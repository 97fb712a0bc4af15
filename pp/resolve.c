#include "pp/resolve.h"

#include "libop/image/demangle.h"
#include "libop/image/elf_symbols.h"
#include "libop/session/image_store.h"
#include "libutil/log.h"
#include "pp/image_finder.h"

/* The locations in one image. */
struct image_work {
	OP_VECTOR(uint64_t) offsets;
	OP_VECTOR(uint32_t) locations;
};

struct resolver {
	struct op_profile *profile;
	const struct op_query *query;
	struct op_image_finder finder;
};

/* Replaces symtab with the symbols of a file on this machine, if one has more. */
static void look_for_richer_file(struct resolver *resolver, const struct op_image *image,
				 struct op_symtab *symtab)
{
	auto_words struct op_words paths = { 0 };
	struct op_error ignored;

	op_image_candidates(&resolver->finder, image, &paths);
	op_each (path, &paths) {
		auto_close int fd = op_open_if_image(*path, &image->id);
		auto_elf Elf *elf = fd < 0 ? NULL : op_elf_open(fd, &ignored);
		auto_symtab struct op_symtab found = { 0 };

		if (!elf ||
		    (symtab->segments.count && op_elf_symbol_source(elf) <= symtab->source) ||
		    op_elf_read_symbols(elf, &found, &ignored) < 0)
			continue;
		op_debug("%s: names from %s", image->path, *path);
		op_symtab_deinit(symtab);
		*symtab = found;
		found = (struct op_symtab){ 0 };
	}
}

static const char *reason_without_file(enum op_image_kind kind)
{
	switch (kind) {
	case OP_IMAGE_ANONYMOUS:
		return "it is code made at run time";
	case OP_IMAGE_VDSO:
		return "the kernel's own library is not read in this version";
	case OP_IMAGE_OTHER_KERNEL_CODE:
		return "modules and BPF programs are not named in this version";
	default:
		return "no mapping is known at these addresses";
	}
}

static void load_symbols(struct resolver *resolver, struct op_profile_image *known,
			 const struct image_work *work, struct op_symtab *symtab)
{
	const struct op_image *image = &known->image;
	struct op_error err;

	if (image->kind != OP_IMAGE_FILE && image->kind != OP_IMAGE_KERNEL) {
		known->why_unnamed =
			*image->problem ? image->problem : reason_without_file(image->kind);
		return;
	}

	bool is_kept =
		op_image_store_load_symbols(known->images_fd, &image->id, work->offsets.items,
					    work->offsets.count, symtab, &err) == 0;

	op_debug("%s: %s", image->path, is_kept ? "names from the image store" : err.message);
	if (image->kind == OP_IMAGE_FILE && symtab->source < OP_SYMBOLS_FULL)
		look_for_richer_file(resolver, image, symtab);

	if (symtab->segments.count) {
		known->why_unnamed =
			symtab->source == OP_SYMBOLS_FULL ?
				"no symbol covers these addresses" :
				"it is stripped; give its unstripped twin with --image-path";
		return;
	}

	auto_free char *reason =
		op_format("%s%s", *image->problem || is_kept ? image->problem : err.message,
			  image->kind == OP_IMAGE_FILE && image->id.kind != OP_ID_NONE ?
				  "; give a copy of this build with --image-path" :
				  "");

	known->why_unnamed = op_string_pool_keep(&resolver->profile->strings, reason);
	known->lacks_all_names = true;
}

/* raw_name is NULL for the image's unnamed symbol. */
static uint32_t intern_symbol(struct resolver *resolver, uint32_t image, uint64_t address,
			      const char *raw_name)
{
	struct op_profile *profile = resolver->profile;
	struct op_symbol_key key = { address, image, raw_name != NULL };
	struct op_symbol *symbol = op_table_get(&profile->symbols, &key);

	if (!symbol->name) {
		auto_free char *demangled =
			raw_name && !resolver->query->mangled ? op_demangle(raw_name) : NULL;

		symbol->raw_name = op_string_pool_keep(&profile->strings, raw_name ?: OP_NO_SYMBOL);
		symbol->name = demangled ? op_string_pool_keep(&profile->strings, demangled) :
					   symbol->raw_name;
	}
	return (uint32_t)(symbol - profile->symbols.items);
}

static void resolve_image(struct resolver *resolver, uint32_t index, const struct image_work *work)
{
	struct op_profile *profile = resolver->profile;
	struct op_profile_image *image = &profile->images.items[index];
	auto_symtab struct op_symtab symtab = { 0 };

	load_symbols(resolver, image, work, &symtab);
	if (image->lacks_all_names)
		op_profile_warn(profile, "no names for %s: %s", image->label, image->why_unnamed);
	op_each (id, &work->locations) {
		struct op_location *location = &profile->locations.items[*id];
		const struct op_symbol_range *range = NULL;

		location->address = location->key.offset;
		if (op_symtab_address(&symtab, location->key.offset, &location->address))
			range = op_symtab_find(&symtab, location->address);
		location->symbol = range ? intern_symbol(resolver, index, range->entry,
							 op_symtab_name(&symtab, range)) :
					   intern_symbol(resolver, index, 0, NULL);
	}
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

		auto_free char *label =
			op_format("%s@%.*s", image->path, image->id.kind == OP_ID_HASH ? 13 : 8,
				  image->id.kind ? op_image_id_show(&image->id).text : "unknown");

		known->label = op_string_pool_keep(&profile->strings, label);
	}
}

void op_resolve_names(struct op_profile *profile, const struct op_query *query)
{
	struct resolver resolver = { profile, query, { .query = query } };
	auto_free struct image_work *work = op_alloc(profile->images.count, sizeof(*work));

	label_images(profile);
	for (uint32_t id = 0; id < profile->locations.count; id++) {
		const struct op_location_key *location = &profile->locations.items[id].key;

		op_vector_push(&work[location->image].offsets, location->offset);
		op_vector_push(&work[location->image].locations, id);
	}
	for (uint32_t image = 0; image < profile->images.count; image++) {
		resolve_image(&resolver, image, &work[image]);
		op_vector_deinit(&work[image].offsets);
		op_vector_deinit(&work[image].locations);
	}
	op_image_finder_deinit(&resolver.finder);
}
