#include "daemon/vm/code.h"

#include "libutil/units.h"

#define LARGEST_CODE (4 * OP_MIB)

/* Estimates of memory use, including table slots and the frames added to functions. */
enum { SITE_SIZE = 96, NAME_SIZE = 24 };

void op_vm_code_deinit(struct op_vm_code *code)
{
	op_each (name, &code->names) {
		if (*name)
			op_script_frame_release(*name);
	}
	op_vector_deinit(&code->names);
	op_vector_deinit(&code->site_keys);
	op_buffer_deinit(&code->bytes);
}

void op_code_map_deinit(struct op_code_map *map)
{
	op_each (piece, &map->pieces)
		op_fact_retire(map->facts, &piece->code->fact);
	op_vector_deinit(&map->pieces);
	op_table_deinit(&map->sites);
}

bool op_vm_code_read(struct op_facts *facts, struct op_vm_code *code, uint64_t start, uint64_t end)
{
	code->start = start;
	code->end = end;
	if (end <= start ||
	    !op_vm_read_span(facts->memory, (struct op_memory_span){ start, end - start },
			     LARGEST_CODE, &code->bytes))
		return false;
	op_fact_grow(facts, &code->fact, code->bytes.count);
	return true;
}

struct op_text op_vm_code_text(const struct op_vm_code *code)
{
	struct op_text text = { .arch = &op_unwind_arch_x86_64,
				.whole = op_buffer_cursor(&code->bytes),
				.whole_address = code->start };

	op_text_allow_effort(&text);
	return text;
}

static void retire(struct op_code_map *map, struct op_vm_code *code)
{
	op_each (key, &code->site_keys) {
		struct op_vm_site *site = op_table_find(&map->sites, key);

		if (site && site->code == code)
			op_table_remove(&map->sites, site);
	}
	op_fact_retire(map->facts, &code->fact);
}

void op_code_map_add(struct op_code_map *map, struct op_vm_code *code)
{
	size_t end = op_vector_count_up_to(&map->pieces, start, code->end - 1);
	size_t first = end;

	for (; first && map->pieces.items[first - 1].code->end > code->start; first--) {
		retire(map, map->pieces.items[first - 1].code);
		map->facts->reused_at[OP_IN_CODE] = code->fact.seen_at;
	}
	op_vector_reserve(&map->pieces, map->pieces.count + 1);
	memmove(map->pieces.items + first + 1, map->pieces.items + end,
		(map->pieces.count - end) * sizeof(*map->pieces.items));
	map->pieces.count = map->pieces.count + 1 - (end - first);
	map->pieces.items[first] = (struct op_placed_code){ code->start, code };
}

struct op_vm_code *op_code_map_find(struct op_code_map *map, uint64_t address)
{
	size_t count = op_vector_count_up_to(&map->pieces, start, address);
	struct op_vm_code *code = count ? map->pieces.items[count - 1].code : NULL;

	return code && address < code->end && op_facts_rely_on(map->facts, &code->fact) ? code :
											  NULL;
}

const struct op_vm_site *op_code_map_add_site(struct op_code_map *map, uint64_t pc, bool was_called,
					      struct op_vm_site site,
					      const struct op_vm_names *names)
{
	struct op_vm_code *code = site.code;

	site.key = 2 * pc + was_called;
	site.first_name = (uint32_t)code->names.count;
	site.name_count = (uint16_t)names->count;
	op_each (name, names) {
		if (*name)
			op_script_frame_hold(*name);
		op_vector_push(&code->names, *name);
	}
	op_vector_push(&code->site_keys, site.key);
	op_fact_grow(map->facts, &code->fact, SITE_SIZE + names->count * NAME_SIZE);

	struct op_vm_site *added = op_table_get(&map->sites, &site.key);

	*added = site;
	return added;
}

void op_code_map_sweep(struct op_code_map *map, uint64_t time)
{
	size_t kept = 0;

	op_each (piece, &map->pieces) {
		if (piece->code->fact.used_at < time || piece->code->fact.is_provisional)
			retire(map, piece->code);
		else
			map->pieces.items[kept++] = *piece;
	}
	map->pieces.count = kept;
}
