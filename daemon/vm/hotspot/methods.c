#include "daemon/vm/hotspot/methods.h"

#include "libutil/utf8.h"

enum { METHOD_FACT = OP_FIRST_KIND_OF_FACT };
enum { LONGEST_LINE_TABLE = 256 * 1024, SITE_SIZE = 128 };

uint32_t op_hotspot_take_number(const struct op_hotspot_layout *layout, struct op_cursor *stream)
{
	enum { FIRST_HIGH_BYTE = 192, MOST_BYTES = 5, BITS = 6 };
	uint32_t excluded = layout->version > 17; /* later versions use no byte of 0 */
	uint32_t number = 0;

	for (unsigned i = 0; i < MOST_BYTES; i++) {
		uint32_t byte = (uint32_t)op_cursor_fixed(stream, 1);

		number += (byte - excluded) << i * BITS;
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return number;
}

static uint32_t take_signed(const struct op_hotspot_layout *layout, struct op_cursor *stream)
{
	uint32_t number = op_hotspot_take_number(layout, stream);

	return number >> 1 ^ -(number & 1);
}

/*
 * Each entry is one byte with the deltas of bci and line, or an escape byte followed by both
 * deltas.
 */
static void decode_lines(const struct op_hotspot_layout *layout, struct op_cursor table,
			 struct op_java_method *method)
{
	enum { ARE_LARGE = 0xff, LINE_BITS = 3 };
	struct op_line_start start = { 0 };

	for (uint8_t byte; (byte = (uint8_t)op_cursor_fixed(&table, 1));) {
		start.bci += byte == ARE_LARGE ? take_signed(layout, &table) : byte >> LINE_BITS;
		start.line += byte == ARE_LARGE ? take_signed(layout, &table) :
						  byte & ((1U << LINE_BITS) - 1);
		if (!table.failed)
			op_vector_push(&method->lines, start);
	}
}

static void read_lines(struct op_hotspot *jvm, uint64_t constant_part,
		       struct op_java_method *method)
{
	enum { HAS_LINES = 1 };
	const struct op_hotspot_layout *layout = &jvm->layout;
	struct op_vm_memory *memory = &jvm->vm.memory;
	uint64_t words = (uint32_t)op_vm_int(memory, constant_part + layout->constant_part_words);
	uint64_t size = constant_part + words * sizeof(uint64_t) - method->bytecode.end;
	const struct op_memory_span span = { method->bytecode.end,
					     OP_MIN(size, LONGEST_LINE_TABLE) };
	auto_buffer struct op_buffer table = { 0 };

	if ((op_vm_number(memory, constant_part + layout->constant_part_flags, 1) & HAS_LINES) &&
	    op_vm_read_span(memory, span, LONGEST_LINE_TABLE, &table))
		decode_lines(layout, op_buffer_cursor(&table), method);
}

/* The line table is not sorted. */
static uint32_t line_at(const struct op_java_method *method, int32_t bci)
{
	struct op_line_start best = { 0 };

	op_each (start, &method->lines) {
		if (start->bci <= (uint32_t)OP_MAX(bci, 0) && (start->bci > best.bci || !best.line))
			best = *start;
	}
	return best.line;
}

static uint32_t surrogate_at(const uint8_t *bytes)
{
	return (uint32_t)(bytes[1] & 0xf) << 6 | (bytes[2] & 0x3f);
}

/* Java's modified UTF-8 encodes a character beyond 16 bits as two surrogates. */
static void append_modified_utf8(struct op_buffer *text, struct op_cursor bytes)
{
	enum { PAIR_SIZE = 6, SURROGATE = 0xed, FIRST_OF_PAIRS = 0x10000 };

	while (bytes.left) {
		const uint8_t *at = bytes.at;

		if (bytes.left >= PAIR_SIZE && at[0] == SURROGATE && at[1] >> 4 == 0xa &&
		    at[3] == SURROGATE && at[4] >> 4 == 0xb) {
			op_utf8_append(text, FIRST_OF_PAIRS + (surrogate_at(at) << 10 |
							       surrogate_at(at + 3)));
			op_cursor_take(&bytes, PAIR_SIZE);
		} else {
			op_buffer_put_fixed(text, op_cursor_fixed(&bytes, 1), 1);
		}
	}
}

static bool append_symbol(struct op_hotspot *jvm, uint64_t symbol, struct op_buffer *text)
{
	struct op_vm_memory *memory = &jvm->vm.memory;
	uint64_t length =
		op_vm_number(memory, symbol + jvm->layout.symbol_length, sizeof(uint16_t));
	uint8_t bytes[OP_SCRIPT_LONGEST_TEXT];
	size_t size = (size_t)OP_MIN(length, sizeof(bytes));

	if (!size || !op_vm_read(memory, symbol + jvm->layout.symbol_body, bytes, size) ||
	    memchr(bytes, 0, size))
		return false;
	append_modified_utf8(text, op_cursor_over(bytes, size));
	if (size < length)
		op_buffer_printf(text, "...");
	return true;
}

static uint64_t pool_slot(struct op_hotspot *jvm, uint64_t pool, uint64_t index)
{
	return op_vm_word(&jvm->vm.memory, pool + jvm->layout.pool_size + index * sizeof(uint64_t));
}

/*
 * The name of a hidden class, such as a lambda's, ends in its address. Drop that, since it differs
 * between runs.
 */
static void drop_address(struct op_buffer *class_name)
{
	const uint8_t *suffix = memmem(class_name->items, class_name->count, "+0x", strlen("+0x"));

	if (suffix)
		class_name->count = (size_t)(suffix - class_name->items);
}

/* A class records only the base name of its source file, so prepend the package's directories. */
static void find_file(struct op_hotspot *jvm, uint64_t pool, const struct op_buffer *class_name,
		      struct op_buffer *file)
{
	uint64_t index = op_vm_number(&jvm->vm.memory, pool + jvm->layout.pool_source_file,
				      sizeof(uint16_t));
	const uint8_t *slash = memrchr(class_name->items, '/', class_name->count);

	if (slash)
		op_buffer_append(file, class_name->items, (size_t)(slash + 1 - class_name->items));
	if (!index || !append_symbol(jvm, pool_slot(jvm, pool, index), file))
		file->count = 0;
}

static bool name_method(struct op_hotspot *jvm, uint64_t class_name, struct op_java_method *method)
{
	auto_buffer struct op_buffer name = { 0 };
	auto_buffer struct op_buffer file = { 0 };

	if (!append_symbol(jvm, class_name, &name))
		return false;
	drop_address(&name);
	find_file(jvm, method->pool, &name, &file);
	op_each (byte, &name)
		*byte = *byte == '/' ? '.' : *byte;
	op_buffer_put_fixed(&name, '.', 1);
	if (!append_symbol(jvm, method->name, &name))
		return false;
	method->function =
		op_script_function_create(jvm->vm.runtime.language, op_buffer_text(&name),
					  op_buffer_text(&file), line_at(method, 0));
	op_fact_grow(&jvm->vm.facts, &method->fact,
		     sizeof(*method->function) + name.count + file.count +
			     method->lines.capacity * sizeof(*method->lines.items));
	return true;
}

/*
 * A class that replaces an unloaded one may reuse all its addresses, so its name's hash is a
 * witness too.
 */
static bool read_method(struct op_hotspot *jvm, uint64_t address, struct op_java_method *method)
{
	enum { SYMBOL_HASH = 2, WORD = sizeof(uint64_t) };
	const struct op_hotspot_layout *layout = &jvm->layout;
	struct op_vm_memory *memory = &jvm->vm.memory;
	struct op_facts *facts = &jvm->vm.facts;
	struct op_fact *fact = &method->fact;
	uint64_t part = op_fact_witness(facts, fact, address + layout->method_constant_part, WORD);

	method->pool = op_fact_witness(facts, fact, part + layout->constant_part_pool, WORD);

	uint64_t name_index = op_fact_witness(facts, fact, part + layout->constant_part_name, 2);
	uint64_t holder = op_fact_witness(facts, fact, method->pool + layout->pool_holder, WORD);
	uint64_t class_name = op_fact_witness(facts, fact, holder + layout->class_name, WORD);

	op_fact_witness(facts, fact, class_name + SYMBOL_HASH, WORD);
	if (!class_name ||
	    op_vm_word(memory, op_vm_word(memory, method->pool + layout->pool_cache) +
				       layout->cache_pool) != method->pool)
		return false;
	method->name = pool_slot(jvm, method->pool, name_index);
	method->bytecode.start = part + layout->constant_part_size;
	method->bytecode.end = method->bytecode.start +
			       op_vm_number(memory, part + layout->constant_part_code_size, 2);
	read_lines(jvm, part, method);
	return name_method(jvm, class_name, method);
}

static void deinit_method(struct op_fact *fact)
{
	struct op_java_method *method = (struct op_java_method *)fact;

	op_script_function_release(method->function);
	op_vector_deinit(&method->lines);
	op_table_deinit(&method->sites);
}

static struct op_fact_key key_of(uint64_t address)
{
	return (struct op_fact_key){ METHOD_FACT, .address = address };
}

static struct op_java_method *load_method(struct op_hotspot *jvm, uint64_t address)
{
	struct op_facts *facts = &jvm->vm.facts;

	if (!address || address % sizeof(uint64_t) ||
	    facts->sample_time < jvm->unloading.noticed_at)
		return NULL;

	struct op_java_method *method = op_fact_create(facts, sizeof(*method), deinit_method);

	if (!method)
		return NULL;
	method->fact.home = OP_IN_METADATA;
	if (!read_method(jvm, address, method) ||
	    op_may_have_unloaded_since(&jvm->unloading, facts->memory, facts->sample_time)) {
		op_fact_retire(facts, &method->fact);
		return NULL;
	}
	op_facts_add(facts, key_of(address), &method->fact);
	return method;
}

struct op_java_method *op_java_method_at(struct op_hotspot *jvm, uint64_t address)
{
	return op_facts_find(&jvm->vm.facts, key_of(address)) ?: load_method(jvm, address);
}

struct op_java_method *op_java_method_in(struct op_hotspot *jvm, const struct op_vm_code *code,
					 uint64_t address)
{
	return op_facts_find_since(&jvm->vm.facts, key_of(address), code->fact.seen_at) ?:
		       load_method(jvm, address);
}

static struct op_bytecode_site *site_at(struct op_hotspot *jvm, struct op_java_method *method,
					int32_t bci)
{
	bool is_inside = (uint32_t)bci < method->bytecode.end - method->bytecode.start;
	uint64_t key = is_inside ? (uint64_t)bci : UINT64_MAX;
	struct op_bytecode_site *site = op_table_find(&method->sites, &key);

	if (!site && op_facts_have_room(&jvm->vm.facts) &&
	    op_vm_may_scan(&jvm->vm.memory, method->lines.count * sizeof(*method->lines.items))) {
		site = op_table_get(&method->sites, &key);
		site->frame = op_script_function_frame(method->function,
						       line_at(method, is_inside ? bci : 0));
		site->knows_callee = !is_inside;
		op_fact_grow(&jvm->vm.facts, &method->fact, SITE_SIZE);
	}
	return site;
}

struct op_script_frame *op_java_method_frame(struct op_hotspot *jvm, struct op_java_method *method,
					     int32_t bci)
{
	const struct op_bytecode_site *site = site_at(jvm, method, bci);

	return site ? site->frame : NULL;
}

/* A linked call has the index of an entry in the pool's cache, which leads to its name and type. */
static uint64_t read_callee_name(struct op_hotspot *jvm, uint64_t pool, uint64_t call)
{
	enum { INVOKEVIRTUAL = 0xb6, INVOKEINTERFACE = 0xb9, INDEX_BITS = 16 };
	const struct op_hotspot_layout *layout = &jvm->layout;
	struct op_vm_memory *memory = &jvm->vm.memory;
	uint64_t opcode = op_vm_number(memory, call, 1);

	if (opcode < INVOKEVIRTUAL || opcode > INVOKEINTERFACE)
		return 0;

	uint64_t cache = op_vm_word(memory, pool + layout->pool_cache);
	uint64_t entries = layout->cache_methods ?
				   op_vm_word(memory, cache + layout->cache_methods) +
					   layout->cache_methods_data :
				   cache + layout->cache_size;
	uint64_t entry = entries + op_vm_number(memory, call + 1, 2) * layout->cache_entry_size;
	uint32_t reference = (uint32_t)pool_slot(
		jvm, pool, op_vm_number(memory, entry + layout->cache_entry_pool_index, 2));
	uint64_t name =
		pool_slot(jvm, pool, (uint16_t)pool_slot(jvm, pool, reference >> INDEX_BITS));
	char start[sizeof("linkTo")];

	/* The linkTo* intrinsics of method handles can lead to any method. */
	op_vm_read_text(memory, name + layout->symbol_body, start, sizeof(start));
	return *start && strcmp(start, "linkTo") != 0 ? name : 0;
}

uint64_t op_java_callee_name(struct op_hotspot *jvm, struct op_java_method *method, int32_t bci)
{
	struct op_bytecode_site *site = site_at(jvm, method, bci);

	if (site && !site->knows_callee && op_vm_may_read(&jvm->vm.memory)) {
		site->callee_name =
			read_callee_name(jvm, method->pool, method->bytecode.start + (uint64_t)bci);
		site->knows_callee = true;
	}
	return site ? site->callee_name : 0;
}
