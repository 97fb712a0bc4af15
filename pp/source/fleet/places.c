#include "pp/source/fleet/places.h"

#include <inttypes.h>

#include "libutil/progress.h"
#include "pp/model/build.h"
#include "pp/source/fleet/row_binary.h"

/* This many ids fit in the 256 KB that a server allows a query by default. */
enum { IDS_IN_A_QUERY = 10000 };

struct function {
	uint64_t key;
	uint32_t symbol; /* plus one, once it is known */
};

/* A location is a function and the calls inlined into it. The key is a hash of their symbols. */
struct known_location {
	uint64_t key;
	uint32_t location; /* plus one */
};

struct namer {
	struct op_server *server;
	const char *days;
	const struct op_query *query;
	struct op_profile *profile;
	OP_TABLE(struct function) functions;
	OP_TABLE(struct known_location) locations;
	OP_VECTOR(uint32_t) symbols; /* those of the location that is being read */
};

struct ids {
	OP_VECTOR_FIELDS(uint64_t);
};

static int compare_ids(const void *left, const void *right)
{
	return OP_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The ids are sorted first, so that each query reads a different part of the table. */
static int fetch_rows(const struct namer *namer, const char *table, const char *columns,
		      struct ids *ids, struct op_buffer *rows, struct op_error *err)
{
	auto_buffer struct op_buffer list = { 0 };
	auto_buffer struct op_buffer reply = { 0 };

	op_vector_sort(ids, compare_ids);
	for (size_t first = 0; first < ids->count; first += IDS_IN_A_QUERY) {
		op_progress("fetching %s: %zu of %zu", table, first, ids->count);
		list.count = 0;
		for (size_t i = first; i < OP_MIN(first + IDS_IN_A_QUERY, ids->count); i++)
			op_buffer_printf(&list, "%s%" PRIu64, list.count ? "," : "", ids->items[i]);
		if (op_server_ask(namer->server, &reply, err,
				  "SELECT id, %s FROM @%s WHERE %s AND id IN (%s) GROUP BY id",
				  columns, table, namer->days, op_buffer_text(&list)) < 0)
			return -1;
		op_buffer_append(rows, reply.items, reply.count);
	}
	return 0;
}

static uint32_t intern_image(struct op_profile *profile, enum op_image_kind kind, const char *path)
{
	struct op_image named = { kind, .path = path, .problem = "" };
	struct op_digest key = op_image_key(&named);
	struct op_profile_image *image = op_table_get(&profile->images, &key);

	image->image = named;
	image->label = path;
	image->images_fd = -1;
	image->why_unnamed = "opreport --stats on its host says why";
	return (uint32_t)(image - profile->images.items);
}

static void take_function(struct namer *namer, struct op_cursor *row)
{
	struct op_profile *profile = namer->profile;
	uint64_t id = op_fleet_take_number(row);
	uint32_t kind = op_cursor_below(row, OP_SYMBOL_INLINED + 1);
	enum op_image_kind image_kind = (enum op_image_kind)op_cursor_fixed(row, 1);
	uint32_t image =
		intern_image(profile, image_kind, op_fleet_take_string(row, &profile->strings));
	const char *raw_name = op_fleet_take_string(row, &profile->strings);
	const char *name = op_fleet_take_string(row, &profile->strings);
	struct op_symbol_key key = { kind == OP_SYMBOL_STRIPPED ?
					     id :
					     op_string_pool_add(&profile->strings, raw_name),
				     image, kind };
	uint32_t index = op_intern_symbol(profile, &key);

	op_name_symbol(profile, &profile->symbols.items[index], raw_name, namer->query->name_style);
	if (image_kind == OP_IMAGE_SCRIPT)
		profile->symbols.items[index].name = name;
	op_table_get(&namer->functions, &id)->symbol = index + 1;
}

static int fail_as_missing(const struct namer *namer, const char *table, struct op_error *err)
{
	return op_fail(
		err,
		"%s has samples whose %s are missing from its tables; if that is not a prune "
		"under way or a replica that is behind, leave out those days with since:",
		op_server_url(namer->server), table);
}

static int fetch_functions(struct namer *namer, struct op_error *err)
{
	auto_vector struct ids ids = { 0 };
	auto_buffer struct op_buffer reply = { 0 };

	op_each (function, &namer->functions)
		op_vector_push(&ids, function->key);
	if (fetch_rows(namer, "functions",
		       "any(kind), any(image_kind), any(image), any(raw_name), any(name)", &ids,
		       &reply, err) < 0)
		return -1;

	struct op_cursor rows = op_buffer_cursor(&reply);

	while (rows.left)
		take_function(namer, &rows);
	if (op_fleet_check_reply(&rows, err) < 0)
		return -1;
	op_each (function, &namer->functions) {
		if (!function->symbol)
			return fail_as_missing(namer, "functions", err);
	}
	op_join_inlined(namer->profile, 0);
	return 0;
}

static uint32_t symbol_of(const struct namer *namer, uint64_t id)
{
	const struct function *function = op_table_find(&namer->functions, &id);

	return function ? function->symbol - 1 : 0;
}

/*
 * Makes a location of the symbols that have been gathered, and empties that list. A fleet has no
 * addresses, so a serial number as the variant keeps locations apart.
 */
static uint32_t intern_location(struct namer *namer)
{
	struct op_profile *profile = namer->profile;
	const uint32_t *symbols = namer->symbols.items;
	size_t count = namer->symbols.count;
	uint64_t hash = op_digest_bytes(symbols, count * sizeof(*symbols)).low;
	struct known_location *known = op_table_get(&namer->locations, &hash);

	namer->symbols.count = 0;
	if (known->location)
		return known->location - 1;
	known->location = (uint32_t)profile->locations.count + 1;

	struct op_location_key key = { 0, profile->symbols.items[symbols[0]].key.image,
				       known->location };
	struct op_location *location = op_table_get(&profile->locations, &key);

	location->symbol = symbols[0];
	location->first_inlined = (uint32_t)profile->inlined.count;
	location->inlined_count = (uint32_t)count - 1;
	for (size_t i = 1; i < count; i++)
		op_vector_add(&profile->inlined)->symbol = symbols[i];
	return known->location - 1;
}

static void take_stack(struct namer *namer, struct op_cursor *row, struct op_fleet_places *places)
{
	struct op_profile *profile = namer->profile;
	uint64_t id = op_fleet_take_number(row);
	uint32_t callers = op_cursor_below(row, OP_FIRST_NODE);

	for (uint32_t left = op_cursor_count(row); left && !row->failed; left--) {
		uint32_t symbol = symbol_of(namer, op_fleet_take_number(row));
		bool is_inlined = profile->symbols.items[symbol].key.kind == OP_SYMBOL_INLINED;

		if (!is_inlined && namer->symbols.count)
			callers = op_intern_stack(profile, callers, intern_location(namer));
		if (!is_inlined || namer->query->wants_inlined)
			op_vector_push(&namer->symbols, symbol);
	}
	if (namer->symbols.count)
		*op_table_get(&places->table, &id) =
			(struct op_fleet_place){ id, true, intern_location(namer), callers };
}

static int name_stacks(struct namer *namer, struct op_fleet_places *places, struct op_error *err)
{
	auto_vector struct ids ids = { 0 };
	auto_buffer struct op_buffer reply = { 0 };

	op_each (place, &places->table)
		op_vector_push(&ids, place->key);
	if (fetch_rows(namer, "stacks", "any(root), any(frames)", &ids, &reply, err) < 0)
		return -1;

	struct op_cursor rows = op_buffer_cursor(&reply);

	while (rows.left) {
		op_cursor_take(&rows, sizeof(uint64_t) + 1);
		for (uint32_t left = op_cursor_count(&rows); left && !rows.failed; left--)
			op_table_get(&namer->functions, &(uint64_t){ op_fleet_take_number(&rows) });
	}
	if (op_fleet_check_reply(&rows, err) < 0 || fetch_functions(namer, err) < 0)
		return -1;
	for (rows = op_buffer_cursor(&reply); rows.left;)
		take_stack(namer, &rows, places);
	op_each (place, &places->table) {
		if (!place->is_known)
			return fail_as_missing(namer, "stacks", err);
	}
	return op_fleet_check_reply(&rows, err);
}

static int name_functions(struct namer *namer, struct op_fleet_places *places, struct op_error *err)
{
	op_each (place, &places->table)
		op_table_get(&namer->functions, &place->key);
	if (fetch_functions(namer, err) < 0)
		return -1;
	op_each (place, &places->table) {
		op_vector_push(&namer->symbols, symbol_of(namer, place->key));
		*place = (struct op_fleet_place){ place->key, true, intern_location(namer),
						  OP_NO_STACK };
	}
	return 0;
}

int op_fleet_name_places(struct op_server *server, const char *days, const struct op_query *query,
			 struct op_fleet_places *places, struct op_profile *profile,
			 struct op_error *err)
{
	struct namer namer = { .server = server, .days = days, .query = query, .profile = profile };
	int result = op_query_reads_stacks(query, true) ? name_stacks(&namer, places, err) :
							  name_functions(&namer, places, err);

	op_table_deinit(&namer.functions);
	op_table_deinit(&namer.locations);
	op_vector_deinit(&namer.symbols);
	return result;
}
