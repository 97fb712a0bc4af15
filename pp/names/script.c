/* A script's frames bring their names with them. */
#include "libutil/path.h"
#include "pp/model/build.h"
#include "pp/model/scripts.h"
#include "pp/names/locations.h"

static void name_function(struct op_profile *profile, struct op_symbol *symbol,
			  const struct op_script_place *place, const struct op_image *image)
{
	const char *language = op_after_prefix(image->path, "[") ?: "script";
	struct op_string_pool *strings = &profile->strings;

	if (place->function == OP_UNKNOWN_FUNCTION) {
		auto_free char *label =
			op_format("[unknown %.*s frames]", (int)strcspn(language, "]"), language);

		symbol->name = symbol->raw_name = op_string_pool_keep(strings, label);
		return;
	}

	const char *function = op_string_pool_text(strings, place->function);
	const char *file = op_string_pool_text(strings, place->file);
	bool has_file = *file && op_script_names_have_files(image);
	auto_free char *with_path = op_format("%s (%s)", function, file);
	auto_free char *name = op_format("%s (%s)", function, op_base_name(file));

	symbol->raw_name = has_file ? op_string_pool_keep(strings, with_path) : function;
	symbol->name = has_file ? op_string_pool_keep(strings, name) : function;
	symbol->line = (struct op_source_line){ *file ? file : NULL, place->first_line };
}

void op_name_from_script(struct op_naming *naming, struct op_location *location)
{
	struct op_profile *profile = naming->profile;
	struct op_script_place place = profile->script_places.items[location->key.offset].key;
	const uint32_t function[] = { place.function, place.file, place.first_line };
	const struct op_symbol_key key = {
		op_digest_bytes(function, sizeof(function)).low, location->key.image,
		place.function == OP_UNKNOWN_FUNCTION ? OP_SYMBOL_STRIPPED : OP_SYMBOL_NAMED
	};

	location->symbol = op_intern_symbol(profile, &key);

	struct op_symbol *symbol = &profile->symbols.items[location->symbol];

	if (!symbol->name)
		name_function(profile, symbol, &place, &naming->image->image);
	location->line = (struct op_source_line){ symbol->line.file, place.line };

	/* Use line numbers as addresses, so that --details has a row for each line. */
	location->address = place.line;
	symbol->address = place.first_line;
}
