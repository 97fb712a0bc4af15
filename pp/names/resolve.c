#include "pp/names/resolve.h"

#include "libutil/progress.h"
#include "pp/model/build.h"
#include "pp/names/naming.h"

static const struct image_kind {
	const char *why_unnamed;
	const char *why_no_lines;
} kinds[] = {
	[OP_IMAGE_UNKNOWN] = { "no mapping is known here; record as root, and at a rate that loses "
			       "no task records",
			       NULL },
	[OP_IMAGE_FILE] = { NULL, "build it with -g, or install its debug package" },
	[OP_IMAGE_KERNEL] = { NULL, "install the kernel's debug package, or give vmlinux with "
				    "--image-path" },
	[OP_IMAGE_ANONYMOUS] = { "its runtime did not name this code, or it changed just then; a "
				 "shorter --window narrows that down",
				 NULL },
	[OP_IMAGE_VDSO] = { NULL, NULL },
	[OP_IMAGE_OTHER_KERNEL_CODE] = { "it is in no module or BPF program that we could see; "
					 "record as root",
					 NULL },
	[OP_IMAGE_MODULE] = { NULL, "install the kernel's debug package, or give the module with "
				    "--image-path" },
	[OP_IMAGE_KERNEL_FUNCTION] = { NULL, NULL },
};

/* The locations in one image. */
struct image_work {
	OP_VECTOR(uint64_t) offsets;
	OP_VECTOR(uint32_t) locations;
};

struct resolver {
	struct op_profile *profile;
	const struct op_query *query;
	struct op_finder finder;
	struct op_source_frames frames;

	/* Of the image in hand. */
	uint32_t image;
	struct op_debug_info *debug_info; /* or NULL */
};

static const char *keep(const struct resolver *resolver, const char *text)
{
	return text ? op_string_pool_keep(&resolver->profile->strings, text) : NULL;
}

static struct op_symbol *find_symbol(struct resolver *resolver, uint32_t *index,
				     enum op_symbol_kind kind, uint64_t identity)
{
	*index = op_intern_symbol(resolver->profile,
				  &(struct op_symbol_key){ identity, resolver->image, kind });
	return &resolver->profile->symbols.items[*index];
}

static void name_symbol(const struct resolver *resolver, struct op_symbol *symbol,
			const char *raw_name)
{
	op_name_symbol(resolver->profile, symbol, raw_name, resolver->query->name_style);
}

/* For an image that is one function, or has no name for this. */
static void name_as_whole(struct resolver *resolver, struct op_location *location)
{
	const struct op_image *image = &resolver->profile->images.items[resolver->image].image;
	bool is_function = image->kind == OP_IMAGE_KERNEL_FUNCTION;
	bool is_hidden = image->kind == OP_IMAGE_KERNEL && image->id.kind == OP_ID_NONE;
	struct op_symbol *symbol = find_symbol(resolver, &location->symbol,
					       is_function ? OP_SYMBOL_NAMED : OP_SYMBOL_NONE, 0);

	if (!symbol->name)
		name_symbol(resolver, symbol,
			    is_function ? image->path :
			    is_hidden	? "(kernel addresses hidden)" :
					  OP_NO_SYMBOL);
}

static struct op_source_line jit_line(const struct resolver *resolver,
				      const struct op_jit_code *code,
				      const struct op_jit_load *load, uint64_t address)
{
	const struct op_jit_line *line = op_jit_code_line(code, load, address);

	return line ? (struct op_source_line){ keep(resolver, line->file), line->line } :
		      (struct op_source_line){ 0 };
}

/* A function that is compiled again stays one function. */
static void name_in_jit_code(struct resolver *resolver, struct op_location *location,
			     const struct op_jit_code *code)
{
	const struct op_jit_load *load = &code->loads.items[location->key.variant - 1];
	struct op_symbol *symbol =
		find_symbol(resolver, &location->symbol, OP_SYMBOL_NAMED,
			    op_string_pool_add(&resolver->profile->strings, load->name));

	if (resolver->query->wants_lines)
		location->line = jit_line(resolver, code, load, location->address);
	if (symbol->name)
		return;
	name_symbol(resolver, symbol, load->name);
	symbol->address = load->start;
	symbol->size = load->end - load->start;
	if (load->line_count)
		symbol->line = jit_line(resolver, code, load,
					load->start + code->lines.items[load->first_line].offset);
}

/* Its own line, even if the first thing it does was inlined from elsewhere. */
static struct op_source_line first_line(struct resolver *resolver, uint64_t address)
{
	op_debug_info_frames(resolver->debug_info, address, &resolver->frames);

	const struct op_source_frame *outermost =
		&resolver->frames.items[resolver->frames.count - 1];

	return (struct op_source_line){ keep(resolver, outermost->file), outermost->line };
}

static void find_inlined(struct resolver *resolver, struct op_location *location)
{
	struct op_profile *profile = resolver->profile;

	op_debug_info_frames(resolver->debug_info, location->address, &resolver->frames);
	location->first_inlined = (uint32_t)profile->inlined.count;
	for (size_t i = resolver->frames.count - 1; i-- > 0;) {
		const struct op_source_frame *frame = &resolver->frames.items[i];

		if (!frame->function)
			continue;

		struct op_inlined_call *call = op_vector_add(&profile->inlined);
		struct op_symbol *symbol =
			find_symbol(resolver, &call->symbol, OP_SYMBOL_INLINED,
				    op_string_pool_add(&profile->strings, frame->function));

		call->called_at =
			(struct op_source_line){ keep(resolver, frame[1].file), frame[1].line };
		location->inlined_count++;
		if (symbol->name)
			continue;
		name_symbol(resolver, symbol, frame->function);
		symbol->line = (struct op_source_line){ keep(resolver, frame->file), frame->line };
	}
}

static void name_in_symtab(struct resolver *resolver, struct op_location *location,
			   const struct op_naming *naming)
{
	const struct op_symtab *symtab = &naming->symtab;
	const struct op_symbol_range *range = NULL;

	if (op_symtab_address(symtab, location->key.offset, &location->address)) {
		range = op_symtab_find(symtab, location->address);
		location->address += naming->address_shift;
		if (resolver->debug_info && resolver->query->wants_inlined)
			find_inlined(resolver, location);
		if (resolver->debug_info && resolver->query->wants_lines) {
			struct op_source_frame frame =
				op_debug_info_line(resolver->debug_info, location->address);

			location->line =
				(struct op_source_line){ keep(resolver, frame.file), frame.line };
		}
	}
	if (!range) {
		name_as_whole(resolver, location);
		return;
	}

	const char *name = op_symtab_name(symtab, range);
	struct op_symbol *symbol =
		find_symbol(resolver, &location->symbol,
			    *name ? OP_SYMBOL_NAMED : OP_SYMBOL_STRIPPED, range->entry);

	symbol->size = OP_MAX(symbol->size, range->end - range->entry);
	if (symbol->name)
		return;

	auto_free char *place =
		*name ? NULL : op_name_by_place(&naming->image->image, range->entry);

	name_symbol(resolver, symbol, place ?: name);
	symbol->address = range->entry + naming->address_shift;
	if (resolver->debug_info && resolver->query->wants_lines)
		symbol->line = first_line(resolver, symbol->address);
}

static void open_debug_info(struct resolver *resolver, const struct op_naming *naming,
			    const struct image_kind *kind)
{
	struct op_error err;

	resolver->debug_info =
		!naming->dwarf.path ?
			NULL :
			op_debug_info_open(naming->dwarf.fd, resolver->query->wants_lines, &err);
	if (naming->dwarf.path && !resolver->debug_info)
		op_profile_warn(resolver->profile, "no lines for %s: %s", naming->image->label,
				err.message);
	else if (!resolver->debug_info && resolver->query->wants_lines)
		naming->image->why_no_lines = kind->why_no_lines;
}

static void close_debug_info(struct resolver *resolver, const struct op_naming *naming)
{
	if (resolver->debug_info && op_debug_info_shortcoming(resolver->debug_info))
		op_profile_warn(resolver->profile, "no inlined calls for some of %s: %s",
				naming->image->label,
				op_debug_info_shortcoming(resolver->debug_info));
	op_debug_info_close(op_take(&resolver->debug_info));
}

static void resolve_image(struct resolver *resolver, const struct image_work *work)
{
	struct op_profile *profile = resolver->profile;
	struct op_profile_image *image = &profile->images.items[resolver->image];
	const struct image_kind *kind =
		&kinds[image->image.kind < OP_COUNT_OF(kinds) ? image->image.kind :
								OP_IMAGE_UNKNOWN];
	op_name_source *find_names = op_name_source_for(image->image.kind);
	struct op_naming naming = op_naming_for(profile, &resolver->finder, image);
	size_t first_symbol = profile->symbols.count;

	op_progress("naming the samples in %s", image->label);
	naming.offsets = work->offsets.items;
	naming.offset_count = work->offsets.count;
	naming.wants_lines = resolver->query->wants_lines || resolver->query->wants_inlined;
	image->why_unnamed = *image->image.problem ? image->image.problem : kind->why_unnamed;
	if (find_names) {
		find_names(&naming);
		image->address_shift = naming.address_shift;
		image->lacks_all_names = !naming.symtab.segments.count;
	} else if (image->image.kind == OP_IMAGE_ANONYMOUS) {
		image->lacks_all_names = !image->jit->loads.count;
	}
	if (image->lacks_all_names)
		op_profile_warn(profile, "no names for %s: %s", image->label, image->why_unnamed);
	else
		open_debug_info(resolver, &naming, kind);

	op_each (id, &work->locations) {
		struct op_location *location = &profile->locations.items[*id];

		location->address = location->key.offset;
		if (location->key.variant)
			name_in_jit_code(resolver, location, image->jit);
		else
			name_in_symtab(resolver, location, &naming);
	}
	if (resolver->debug_info && resolver->query->wants_inlined)
		op_join_inlined(profile, first_symbol);
	close_debug_info(resolver, &naming);
	op_found_file_deinit(&naming.dwarf);
	op_symtab_deinit(&naming.symtab);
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
	struct resolver resolver = { .profile = profile, .query = query, .finder.query = query };
	auto_free struct image_work *work = op_alloc(profile->images.count, sizeof(*work));

	label_images(profile);
	for (uint32_t id = 0; id < profile->locations.count; id++) {
		const struct op_location_key *location = &profile->locations.items[id].key;

		op_vector_push(&work[location->image].offsets, location->offset);
		op_vector_push(&work[location->image].locations, id);
	}
	for (; resolver.image < profile->images.count; resolver.image++) {
		resolve_image(&resolver, &work[resolver.image]);
		op_vector_deinit(&work[resolver.image].offsets);
		op_vector_deinit(&work[resolver.image].locations);
	}
	op_finder_deinit(&resolver.finder);
	op_vector_deinit(&resolver.frames);
}
