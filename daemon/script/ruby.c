/* CRuby: its versions, and its line tables. walk/ruby.h follows its frames. */
#include "daemon/script/language.h"

static const struct op_ruby_layout layouts[] = {
#include "daemon/script/layouts/ruby.def"
};

static bool probe(const struct op_runtime_file *file, struct op_runtime *runtime)
{
	uint64_t version = op_runtime_symbol(file, "ruby_api_version").address;
	uint32_t major = op_runtime_read_int(file, version);

	/* A program that embeds Ruby may have a copy of the variable, but not of a function. */
	if (!major || !op_runtime_symbol(file, "ruby_init").address)
		return false;

	uint32_t minor = op_runtime_read_int(file, version + sizeof(major));

	op_runtime_find_loop(runtime, file, "rb_vm_exec");
	for (size_t i = 0; i < OP_COUNT_OF(layouts); i++) {
		if (layouts[i].version == 100 * major + minor) {
			runtime->process.ruby = layouts[i];
			return true;
		}
	}
	op_runtime_refuse(runtime, "Ruby %u.%u", major, minor);
	return true;
}

static bool read_index_word(const struct op_line_table *table, size_t offset, uint64_t *word)
{
	if (offset + sizeof(*word) > table->index.count)
		return false;
	memcpy(word, table->index.items + offset, sizeof(*word));
	return true;
}

/*
 * Returns how many line entries begin at or before the position, or 0. This is a rank query on
 * Ruby's succinct bit vector. The first positions have their rank stored directly. The rest are in
 * blocks, each with the rank before the block, the ranks of its words, and one bit for each
 * position.
 */
static uint64_t count_entries(const struct op_line_table *table, uint32_t position)
{
	enum { COUNT_BITS = 7, PARTIAL_COUNT_BITS = 9, PARTIAL_COUNTS_AT = 8, BITS_AT = 16 };
	uint64_t counts;

	if (position < RUBY_INDEX_FIXED_POSITIONS) {
		if (!read_index_word(table, position / RUBY_INDEX_POSITIONS_IN_WORD * 8, &counts))
			return 0;
		return counts >> position % RUBY_INDEX_POSITIONS_IN_WORD * COUNT_BITS &
		       ((1 << COUNT_BITS) - 1);
	}
	position -= RUBY_INDEX_FIXED_POSITIONS;

	size_t block = RUBY_INDEX_FIXED_SIZE +
		       (size_t)position / RUBY_INDEX_BLOCK_POSITIONS * RUBY_INDEX_BLOCK_SIZE;
	size_t word = position % RUBY_INDEX_BLOCK_POSITIONS / 64;
	uint64_t before;
	uint64_t bits;

	if (!read_index_word(table, block, &before) ||
	    !read_index_word(table, block + PARTIAL_COUNTS_AT, &counts) ||
	    !read_index_word(table, block + BITS_AT + word * 8, &bits))
		return 0;

	uint64_t in_earlier_words =
		word ? counts >> (word - 1) * PARTIAL_COUNT_BITS & ((1 << PARTIAL_COUNT_BITS) - 1) :
		       0;

	return (uint32_t)before + in_earlier_words +
	       (uint64_t)__builtin_popcountll(bits << (63 - position % 64));
}

/* An entry starts with its line. A sequence that has only one entry has no index. */
static uint32_t line_at(const struct op_line_table *table, uint32_t position)
{
	int32_t line = 0;

	if (position == OP_NO_POSITION)
		return 0;

	uint64_t count = table->index.count ? count_entries(table, position) : 1;
	uint64_t offset = (count - 1) * table->entry_size;

	if (count && offset + sizeof(line) <= table->entries.count)
		memcpy(&line, table->entries.items + offset, sizeof(line));
	return (uint32_t)OP_MAX(line, 0);
}

const struct op_language op_ruby = {
	.name = "ruby",
	.title = "Ruby",
	.file_name = "ruby",
	.top_level = "<main>",
	.has_inner_loop = true,
	.probe = probe,
	.line_at = line_at,
};
