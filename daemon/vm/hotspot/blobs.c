#include "daemon/vm/hotspot/blobs.h"

#include "libutil/units.h"

#define LARGEST_TABLE (4 * OP_MIB)
enum { LARGEST_FRAME_WORDS = 64 * 1024, LONGEST_NAME = 80, MOST_PADDING = 256 };

static struct op_code_heap read_heap(struct op_hotspot *jvm, uint64_t heap)
{
	enum { MOST_SEGMENT_BITS = 16 };
	const struct op_hotspot_layout *layout = &jvm->layout;
	struct op_vm_memory *memory = &jvm->vm.memory;
	uint64_t space = heap + layout->heap_memory;

	return (struct op_code_heap){
		.range = { op_vm_word(memory, space + layout->space_low),
			   op_vm_word(memory, space + layout->space_high_boundary) },
		.segment_map =
			op_vm_word(memory, heap + layout->heap_segment_map + layout->space_low),
		.segment_bits =
			OP_MIN((unsigned)op_vm_int(memory, heap + layout->heap_segment_bits),
			       MOST_SEGMENT_BITS),
	};
}

bool op_hotspot_read_code_cache(struct op_hotspot *jvm)
{
	const struct op_hotspot_layout *layout = &jvm->layout;
	struct op_vm_memory *memory = &jvm->vm.memory;
	uint64_t queue = op_vm_word(memory, layout->interpreter_code);
	uint64_t heaps = op_vm_word(memory, layout->code_heaps);
	uint64_t count = (uint32_t)op_vm_int(memory, heaps + layout->array_length);
	uint64_t items = op_vm_word(memory, heaps + layout->array_data);

	for (size_t i = 0; i < OP_MIN(count, OP_MOST_CODE_HEAPS); i++)
		jvm->heaps[i] = read_heap(jvm, op_vm_word(memory, items + i * sizeof(uint64_t)));
	jvm->call_stub_return = op_vm_word(memory, layout->call_stub_return);

	uint32_t size = (uint32_t)op_vm_int(memory, queue + layout->queue_end);
	uint32_t room = (uint32_t)op_vm_int(memory, queue + layout->queue_limit);

	/* The interpreter's buffer is cut to its size once the interpreter is complete. */
	jvm->interpreter.start = op_vm_word(memory, queue + layout->queue_buffer);
	jvm->interpreter.end = jvm->interpreter.start + size;
	return size && room < size + MOST_PADDING && jvm->call_stub_return &&
	       op_code_heap_at(jvm, jvm->interpreter.start);
}

const struct op_code_heap *op_code_heap_at(const struct op_hotspot *jvm, uint64_t address)
{
	for (size_t i = 0; i < OP_MOST_CODE_HEAPS; i++) {
		if (op_code_range_includes(jvm->heaps[i].range, address))
			return &jvm->heaps[i];
	}
	return NULL;
}

/*
 * The segment map has a byte for each segment: how many segments to go back towards the block's
 * start.
 */
static uint64_t find_blob(struct op_hotspot *jvm, const struct op_code_heap *heap, uint64_t address)
{
	enum { IS_FREE = 0xff, MOST_HOPS = 512 };
	struct op_vm_memory *memory = &jvm->vm.memory;
	uint64_t segment = (address - heap->range.start) >> heap->segment_bits;

	for (int hops = 0; hops < MOST_HOPS; hops++) {
		uint8_t back;

		if (!op_vm_read(memory, heap->segment_map + segment, &back, 1) || back == IS_FREE ||
		    back > segment)
			return 0;
		segment -= back;
		if (back)
			continue;

		uint64_t block = heap->range.start + (segment << heap->segment_bits);

		return op_vm_number(memory, block + jvm->layout.block_is_used, 1) ?
			       block + jvm->layout.block_size :
			       0;
	}
	return 0;
}

struct reading {
	struct op_hotspot *jvm;
	const struct op_hotspot_layout *layout;
	struct op_blob *blob;
	uint64_t address;
};

static uint64_t word_of(const struct reading *reading, uint64_t field)
{
	return op_vm_word(&reading->jvm->vm.memory, reading->address + field);
}

static uint64_t int_of(const struct reading *reading, uint64_t field)
{
	return (uint64_t)op_vm_int(&reading->jvm->vm.memory, reading->address + field);
}

/* For a field that holds an offset from the blob's start. */
static uint64_t place_of(const struct reading *reading, uint64_t field)
{
	return reading->address + int_of(reading, field);
}

static bool read_range(const struct reading *reading, struct op_code_range range,
		       struct op_buffer *bytes)
{
	return op_vm_read_span(&reading->jvm->vm.memory,
			       (struct op_memory_span){ range.start, range.end - range.start },
			       LARGEST_TABLE, bytes);
}

struct tables {
	struct op_code_range pcs;
	struct op_code_range scopes;
	struct op_code_range metadata;
};

/* Up to JDK 21, the tables are in the blob, after its code. */
static struct tables find_tables(const struct reading *reading)
{
	const struct op_hotspot_layout *layout = reading->layout;

	if (layout->nmethod_scopes_begin) {
		uint64_t pcs = place_of(reading, layout->nmethod_pcs_offset);
		uint64_t scopes = word_of(reading, layout->nmethod_scopes_begin);

		return (struct tables){
			.pcs = { pcs, place_of(reading, layout->nmethod_dependencies_offset) },
			.scopes = { scopes, pcs },
			.metadata = { place_of(reading, layout->nmethod_metadata_offset), scopes },
		};
	}

	uint64_t fixed = word_of(reading, layout->nmethod_immutable_data);
	uint64_t changing = word_of(reading, layout->blob_mutable_data);
	uint64_t scopes = fixed + int_of(reading, layout->nmethod_scopes_offset);

	return (struct tables){
		.pcs = { fixed + int_of(reading, layout->nmethod_pcs_offset), scopes },
		.scopes = { scopes, fixed + int_of(reading, layout->nmethod_immutable_size) },
		.metadata = { changing + int_of(reading, layout->blob_relocation_size),
			      changing + int_of(reading, layout->blob_mutable_size) },
	};
}

static uint32_t int_at(struct op_cursor item, uint64_t offset)
{
	op_cursor_take(&item, offset);
	return op_cursor_native32(&item);
}

/* The first and the last are sentinels, which have no scope. */
static void take_pcs(const struct reading *reading, struct op_cursor table)
{
	const struct op_hotspot_layout *layout = reading->layout;
	struct op_blob *blob = reading->blob;
	uint64_t previous = 0;

	for (; layout->pc_desc_size && table.left >= layout->pc_desc_size;
	     op_cursor_take(&table, layout->pc_desc_size)) {
		struct op_described_pc described = { blob->code.start +
							     int_at(table, layout->pc_desc_pc),
						     int_at(table, layout->pc_desc_scope) };

		if (!described.scope || described.pc <= previous || described.pc > blob->code.end)
			continue;
		op_vector_push(&blob->pcs, described);
		previous = described.pc;
	}
}

static bool read_debug_information(const struct reading *reading)
{
	const struct op_hotspot_layout *layout = reading->layout;
	const uint64_t handlers[] = { layout->nmethod_deopt_handler,
				      layout->nmethod_deopt_handle_handler };
	struct op_blob *blob = reading->blob;
	struct tables tables = find_tables(reading);
	auto_buffer struct op_buffer pcs = { 0 };

	for (size_t i = 0; i < OP_COUNT_OF(handlers); i++)
		blob->deopt_handlers[i] = layout->nmethod_scopes_begin ?
						  word_of(reading, handlers[i]) :
						  place_of(reading, handlers[i]);
	blob->original_pc_offset = (int32_t)int_of(reading, layout->nmethod_original_pc_offset);
	if (!read_range(reading, tables.pcs, &pcs) ||
	    !read_range(reading, tables.scopes, &blob->scopes) ||
	    !read_range(reading, tables.metadata, &blob->metadata))
		return false;
	take_pcs(reading, op_buffer_cursor(&pcs));
	op_fact_grow(&reading->jvm->vm.facts, &blob->code.fact,
		     blob->scopes.count + blob->metadata.count +
			     blob->pcs.capacity * sizeof(*blob->pcs.items));
	return true;
}

static enum op_blob_kind kind_named(const char *name)
{
	if (strcmp(name, "nmethod") == 0)
		return OP_COMPILED_METHOD;
	if (strcmp(name, "native nmethod") == 0)
		return OP_NATIVE_WRAPPER;
	if (strcmp(name, "I2C/C2I adapters") == 0)
		return OP_ADAPTER;
	return strstr(name, "(continuation") ? OP_CONTINUATION_STUBS : OP_OTHER_STUBS;
}

/*
 * The compile id is a witness, since no two nmethods share one. So is the block's "used" mark: a
 * new blob may take only the end of a freed one's space, and leave the rest of its header intact.
 */
static bool read_blob(const struct reading *reading)
{
	const struct op_hotspot_layout *layout = reading->layout;
	struct op_facts *facts = &reading->jvm->vm.facts;
	struct op_blob *blob = reading->blob;
	struct op_fact *fact = &blob->code.fact;
	uint64_t at = reading->address;
	uint64_t frame_words = int_of(reading, layout->blob_frame_words);
	bool has_offsets = layout->blob_code_offset;
	char name[LONGEST_NAME];

	op_fact_witness(facts, fact, at - layout->block_size + layout->block_is_used, 1);
	op_vm_read_text(facts->memory,
			op_fact_witness(facts, fact, at + layout->blob_name, sizeof(uint64_t)),
			name, sizeof(name));
	blob->kind = kind_named(name);
	blob->frame_size = frame_words < LARGEST_FRAME_WORDS ? frame_words * sizeof(uint64_t) : 0;
	op_fact_witness(facts, fact,
			at + (op_is_nmethod(blob) ? layout->nmethod_compile_id : layout->blob_size),
			sizeof(int32_t));
	if (!*name || !op_vm_code_read(facts, &blob->code,
				       has_offsets ? place_of(reading, layout->blob_code_offset) :
						     word_of(reading, layout->blob_code_begin),
				       has_offsets ? place_of(reading, layout->blob_data_offset) :
						     word_of(reading, layout->blob_code_end)))
		return false;
	if (!op_is_nmethod(blob)) {
		blob->name = op_strdup(name);
		return true;
	}
	blob->method = word_of(reading, layout->nmethod_method);
	return blob->kind == OP_NATIVE_WRAPPER || read_debug_information(reading);
}

static void deinit_blob(struct op_fact *fact)
{
	struct op_blob *blob = (struct op_blob *)fact;

	op_vm_code_deinit(&blob->code);
	op_vector_deinit(&blob->pcs);
	op_buffer_deinit(&blob->scopes);
	op_buffer_deinit(&blob->metadata);
	free(blob->name);
}

struct op_blob *op_blob_at(struct op_hotspot *jvm, uint64_t address)
{
	struct op_blob *blob = (struct op_blob *)op_code_map_find(&jvm->vm.code, address);
	const struct op_code_heap *heap = op_code_heap_at(jvm, address);

	if (blob || !heap)
		return blob;

	struct reading reading = { jvm, &jvm->layout, .address = find_blob(jvm, heap, address) };

	blob = reading.address ? op_fact_create(&jvm->vm.facts, sizeof(*blob), deinit_blob) : NULL;
	if (!blob)
		return NULL;
	reading.blob = blob;
	if (!read_blob(&reading) || address < blob->code.start || address >= blob->code.end) {
		op_fact_retire(&jvm->vm.facts, &blob->code.fact);
		return NULL;
	}
	op_code_map_add(&jvm->vm.code, &blob->code);
	return blob;
}

/* The list has the newest first. Its layout is not exported, so each range is checked. */
static void read_new_stub_descriptions(struct op_hotspot *jvm)
{
	enum { NEXT, GROUP, NAME, BEGIN, END, WORDS, MOST_STUBS = 2048 };
	struct op_vm_memory *memory = &jvm->vm.memory;
	uint64_t newest = op_vm_word(memory, jvm->layout.stub_descriptions);
	uint64_t words[WORDS];

	for (uint64_t at = newest; at && at != jvm->newest_stub && jvm->stubs.count < MOST_STUBS;
	     at = words[NEXT]) {
		if (!op_vm_read(memory, at, words, sizeof(words)) ||
		    !op_code_heap_at(jvm, words[BEGIN]))
			break;
		op_vector_push(&jvm->stubs, ((struct op_stub_description){
						    { words[BEGIN], words[END] }, words[NAME] }));
	}
	jvm->newest_stub = newest ?: jvm->newest_stub;
}

struct op_script_frame *op_blob_stub_name(struct op_hotspot *jvm, const struct op_blob *blob,
					  uint64_t address)
{
	char name[LONGEST_NAME] = "";

	if (jvm->layout.stub_descriptions)
		read_new_stub_descriptions(jvm);
	op_each (stub, &jvm->stubs) {
		if (op_code_range_includes(stub->range, address) &&
		    stub->range.end <= blob->code.end)
			op_vm_read_text(&jvm->vm.memory, stub->name, name, sizeof(name));
	}
	return op_vm_stub(&jvm->vm, *name ? name : blob->name);
}
