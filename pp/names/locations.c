#include "pp/names/locations.h"

#include "pp/model/build.h"

static const struct op_query *query_of(const struct op_naming *naming)
{
	return naming->finder->query;
}

static struct op_source_line keep_line(struct op_naming *naming, const char *file, unsigned number)
{
	return (struct op_source_line){
		file ? op_string_pool_keep(&naming->profile->strings, file) : NULL, number
	};
}

/* Stores the symbol's index, and returns the symbol. A new one has no name yet. */
static struct op_symbol *intern_symbol(struct op_naming *naming, uint32_t *index,
				       enum op_symbol_kind kind, uint64_t identity)
{
	struct op_profile *profile = naming->profile;
	struct op_symbol_key key = { identity, (uint32_t)(naming->image - profile->images.items),
				     kind };

	*index = op_intern_symbol(profile, &key);
	return &profile->symbols.items[*index];
}

static void set_name(struct op_naming *naming, struct op_symbol *symbol, const char *raw_name)
{
	op_name_symbol(naming->profile, symbol, raw_name, query_of(naming)->name_style);
}

void op_name_as_unknown(struct op_naming *naming, struct op_location *location)
{
	struct op_symbol *symbol = intern_symbol(naming, &location->symbol, OP_SYMBOL_NONE, 0);

	if (!symbol->name)
		set_name(naming, symbol, naming->unknown_name ?: OP_NO_SYMBOL_NAME);
}

void op_name_after_image(struct op_naming *naming, struct op_location *location)
{
	struct op_symbol *symbol = intern_symbol(naming, &location->symbol, OP_SYMBOL_NAMED, 0);

	if (!symbol->name)
		set_name(naming, symbol, naming->image->image.path);
}

static struct op_source_line jit_line(struct op_naming *naming, const struct op_jit_load *load,
				      uint64_t address)
{
	const struct op_jit_line *line = op_jit_code_line(naming->image->jit, load, address);

	return line ? keep_line(naming, line->file, line->line) : (struct op_source_line){ 0 };
}

/* Symbols go by name here, so a function that is compiled again stays one function. */
void op_name_from_jit_code(struct op_naming *naming, struct op_location *location)
{
	if (!location->key.variant) {
		op_name_as_unknown(naming, location);
		return;
	}

	const struct op_jit_code *code = naming->image->jit;
	const struct op_jit_load *load = &code->loads.items[location->key.variant - 1];
	struct op_symbol *symbol =
		intern_symbol(naming, &location->symbol, OP_SYMBOL_NAMED,
			      op_string_pool_add(&naming->profile->strings, load->name));

	if (query_of(naming)->wants_lines)
		location->line = jit_line(naming, load, location->address);
	if (symbol->name)
		return;
	set_name(naming, symbol, load->name);
	symbol->address = load->start;
	symbol->size = load->end - load->start;
	if (load->line_count)
		symbol->line = jit_line(naming, load,
					load->start + code->lines.items[load->first_line].offset);
}

/* Returns a line of the function itself, even if it starts with code inlined from elsewhere. */
static struct op_source_line first_line(struct op_naming *naming, uint64_t address)
{
	op_source_map_frames(naming->source_map, address, &naming->frames);

	const struct op_source_frame *outermost = &naming->frames.items[naming->frames.count - 1];

	return keep_line(naming, outermost->file, outermost->line);
}

/* The frames come innermost first, and the last is the location's own function. */
static void find_inlined(struct op_naming *naming, struct op_location *location)
{
	struct op_profile *profile = naming->profile;

	op_source_map_frames(naming->source_map, location->address, &naming->frames);
	location->first_inlined = (uint32_t)profile->inlined.count;
	for (size_t i = naming->frames.count - 1; i-- > 0;) {
		const struct op_source_frame *frame = &naming->frames.items[i];
		const struct op_source_frame *caller = frame + 1;

		if (!frame->function)
			continue;

		struct op_inlined_call *call = op_vector_add(&profile->inlined);
		struct op_symbol *symbol =
			intern_symbol(naming, &call->symbol, OP_SYMBOL_INLINED,
				      op_string_pool_add(&profile->strings, frame->function));

		call->called_at = keep_line(naming, caller->file, caller->line);
		location->inlined_count++;
		if (symbol->name)
			continue;
		set_name(naming, symbol, frame->function);
		symbol->line = keep_line(naming, frame->file, frame->line);
	}
}

static void use_source_map(struct op_naming *naming, struct op_location *location)
{
	if (query_of(naming)->wants_inlined)
		find_inlined(naming, location);
	if (query_of(naming)->wants_lines) {
		struct op_source_frame frame =
			op_source_map_line(naming->source_map, location->address);

		location->line = keep_line(naming, frame.file, frame.line);
	}
}

void op_name_from_symtab(struct op_naming *naming, struct op_location *location)
{
	const struct op_symtab *symtab = &naming->symtab;
	const struct op_symbol_range *range = NULL;

	if (op_symtab_address(symtab, location->key.offset, &location->address)) {
		range = op_symtab_find(symtab, location->address);
		location->address += naming->address_shift;
		if (naming->source_map)
			use_source_map(naming, location);
	}
	if (!range) {
		op_name_as_unknown(naming, location);
		return;
	}

	const char *name = op_symtab_name(symtab, range);
	struct op_symbol *symbol =
		intern_symbol(naming, &location->symbol,
			      *name ? OP_SYMBOL_NAMED : OP_SYMBOL_STRIPPED, range->entry);

	symbol->size = OP_MAX(symbol->size, range->end - range->entry);
	if (symbol->name)
		return;

	auto_free char *place =
		*name ? NULL : op_name_by_place(&naming->image->image, range->entry);

	set_name(naming, symbol, place ?: name);
	symbol->address = range->entry + naming->address_shift;
	if (naming->source_map && query_of(naming)->wants_lines)
		symbol->line = first_line(naming, symbol->address);
}
