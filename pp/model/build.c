#include "pp/model/build.h"

#include "libutil/buffer.h"

void op_profile_warn(struct op_profile *profile, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	if (!op_words_contain(&profile->provenance.warnings, text))
		op_words_add(&profile->provenance.warnings, text);
}

uint32_t op_intern_event(struct op_profile *profile, const struct op_query *query,
			 const struct op_event *event)
{
	bool is_selected = op_spec_allows_event(&query->spec, event);

	op_each (known, &profile->events) {
		struct op_event other = *event;

		if (query->merge & OP_MERGE_UNIT_MASK) {
			other.unit_mask = known->event.unit_mask;
			other.mask_name = known->event.mask_name;
			other.config = known->event.config;
		}
		if (query->wants_runs) {
			other.period = known->event.period;
			other.frequency = known->event.frequency;
			other.replaced_count = known->event.replaced_count;
		}
		if (known->is_selected == is_selected &&
		    op_event_compare(&known->event, &other) == 0)
			return (uint32_t)(known - profile->events.items);
	}

	struct op_profile_event *added = op_vector_add(&profile->events);

	added->event = op_event_copy(event);
	added->is_selected = is_selected;
	return (uint32_t)profile->events.count - 1;
}

struct op_digest op_image_key(const struct op_image *image)
{
	auto_buffer struct op_buffer identity = { 0 };

	op_buffer_put_varint(&identity, image->kind);
	op_buffer_append(&identity, &image->id, sizeof(image->id));
	op_buffer_put_string(&identity, image->path);
	return op_digest_bytes(identity.items, identity.count);
}

uint32_t op_intern_symbol(struct op_profile *profile, const struct op_symbol_key *key)
{
	uint32_t index = op_table_intern(&profile->symbols, key);

	profile->symbols.items[index].counts_as = index;
	profile->symbols.items[index].is_included = true;
	return index;
}

void op_name_symbol(struct op_profile *profile, struct op_symbol *symbol, const char *raw_name,
		    enum op_name_style style)
{
	auto_free char *name = op_styled_name(raw_name, style);

	symbol->raw_name = op_string_pool_keep(&profile->strings, raw_name);
	symbol->name = name ? op_string_pool_keep(&profile->strings, name) : symbol->raw_name;
}

void op_join_inlined(struct op_profile *profile, size_t first_symbol)
{
	for (size_t i = first_symbol; i < profile->symbols.count; i++) {
		const struct op_symbol *symbol = &profile->symbols.items[i];
		struct op_symbol_key key = { op_string_pool_add(&profile->strings,
								symbol->raw_name),
					     symbol->key.image, OP_SYMBOL_INLINED };
		struct op_symbol *inlined = symbol->key.kind == OP_SYMBOL_NAMED ?
						    op_table_find(&profile->symbols, &key) :
						    NULL;

		if (inlined)
			inlined->counts_as = (uint32_t)i;
	}
}

uint64_t op_timeline_step(uint64_t span_ns, uint64_t window_ns)
{
	enum { MOST_SLICES = 240 };

	return (span_ns / MOST_SLICES / window_ns + 1) * window_ns;
}
