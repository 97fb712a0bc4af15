#include "libop/image/jit/jit_code.h"

enum { MAX_MAP_LINE = 64 * 1024 };

void op_jit_code_deinit(struct op_jit_code *code)
{
	op_vector_deinit(&code->loads);
	op_vector_deinit(&code->lines);
	op_string_pool_deinit(&code->strings);
	op_buffer_deinit(&code->bytes);
}

struct op_jit_load *op_jit_code_add(struct op_jit_code *code, uint64_t start, uint64_t size,
				    uint64_t time, const char *name)
{
	struct op_jit_load *load = op_vector_add(&code->loads);

	load->start = start;
	load->end = start + size;
	load->time = time;
	load->order = code->loads.count;
	load->name = name ? op_string_pool_keep(&code->strings, name) : NULL;
	return load;
}

/* A line of a perf map is "START SIZE NAME", with both numbers in hex. */
static bool parse_map_line(struct op_jit_code *code, char *line, uint64_t time)
{
	char *after_start;
	char *after_size;
	uint64_t start = strtoull(line, &after_start, 16);
	uint64_t size = strtoull(after_start, &after_size, 16);
	size_t blanks = strspn(after_size, " \t");
	char *name = after_size + blanks;

	name[strcspn(name, "\r")] = '\0';
	if (after_size == after_start || !blanks || start + size < start)
		return !line[strspn(line, " \t")];
	if (*name)
		op_jit_code_add(code, start, size, time, name);
	return true;
}

void op_perf_map_parse(struct op_jit_code *code, struct op_cursor *text, uint64_t time)
{
	for (const uint8_t *end; text->left && (end = memchr(text->at, '\n', text->left));) {
		size_t length = (size_t)(end - text->at);
		auto_free char *line =
			op_strndup((const char *)text->at, OP_MIN(length, (size_t)MAX_MAP_LINE));

		op_cursor_take(text, length + 1);
		if (!parse_map_line(code, line, time))
			code->is_damaged = true;
	}
}

static int compare_loads(const void *left, const void *right)
{
	const struct op_jit_load *a = left;
	const struct op_jit_load *b = right;

	return a->start != b->start ? OP_COMPARE(a->start, b->start) :
				      OP_COMPARE(a->order, b->order);
}

void op_jit_code_cut(struct op_jit_code *code, uint64_t time)
{
	code->whole_until = code->is_cut ? OP_MIN(code->whole_until, time) : time;
	code->is_cut = true;
}

void op_jit_code_finish(struct op_jit_code *code)
{
	uint64_t reach = 0;

	op_vector_sort(&code->loads, compare_loads);
	op_each (load, &code->loads) {
		reach = OP_MAX(reach, load->end);
		load->reach = reach;
	}
}

static bool is_later(const struct op_jit_load *a, const struct op_jit_load *b)
{
	return !b || (a->time != b->time ? a->time > b->time : a->order > b->order);
}

/*
 * The loads that cover one address, by their time relative to the sample's time span. The first two
 * come from a jitdump, and the "mapped" ones from a perf map.
 */
struct candidates {
	const struct op_jit_load *before;
	const struct op_jit_load *during;
	bool changed_during;
	const struct op_jit_load *mapped;
	const struct op_jit_load *mapped_later;
};

static void consider(struct candidates *found, const struct op_jit_load *load, uint64_t from,
		     uint64_t until)
{
	const struct op_jit_load *later = found->mapped_later;

	if (!load->is_timed && load->time <= until) {
		if (is_later(load, found->mapped))
			found->mapped = load;
	} else if (!load->is_timed) {
		if (!later || load->time < later->time ||
		    (load->time == later->time && is_later(load, later)))
			found->mapped_later = load;
	} else if (load->time <= from) {
		if (is_later(load, found->before))
			found->before = load;
	} else if ((load->time <= until || load->time == OP_JIT_ANY_TIME) && load->name) {
		found->changed_during |= found->during && found->during->name != load->name;
		found->during = load;
	}
}

const struct op_jit_load *op_jit_code_find(const struct op_jit_code *code, uint64_t address,
					   uint64_t from, uint64_t until)
{
	const struct op_jit_load *loads = code->loads.items;
	struct candidates found = { 0 };

	if (code->is_cut && until > code->whole_until)
		return NULL;
	for (size_t i = op_vector_count_up_to(&code->loads, start, address);
	     i-- > 0 && loads[i].reach > address;) {
		if (address < loads[i].end)
			consider(&found, &loads[i], from, until);
	}
	/* Fall back on a perf map, even a later one: the JVM writes it on demand or at exit. */
	if (!found.before && !found.during)
		return found.mapped ?: found.mapped_later;

	const struct op_jit_load *before = found.before && found.before->name ? found.before : NULL;

	if (found.changed_during || (before && found.during && before->name != found.during->name))
		return NULL;
	return found.during ?: before;
}

const struct op_jit_line *op_jit_code_line(const struct op_jit_code *code,
					   const struct op_jit_load *load, uint64_t address)
{
	const struct op_jit_line *best = NULL;

	for (size_t i = 0; i < load->line_count; i++) {
		const struct op_jit_line *line = &code->lines.items[load->first_line + i];

		if (line->offset <= address - load->start &&
		    (!best || line->offset >= best->offset))
			best = line;
	}
	return best;
}
