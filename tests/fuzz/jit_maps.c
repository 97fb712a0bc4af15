/* The input is taken for a perf map and for a jitdump. */
#include "libop/image/jit/jit_code.h"
#include "libop/unwind/jit_cfi.h"
#include "tests/fuzz/fuzz.h"

static void read_cfi(const struct op_jit_code *code, struct op_cursor dump)
{
	struct op_jit_cfi *cfi = op_jit_cfi_create();

	for (struct op_cursor rest = dump; op_jit_cfi_add(cfi, rest);) {
		rest = dump;
		op_cursor_take(&rest, op_jit_cfi_offset(cfi));
	}
	op_each (load, &code->loads) {
		uint64_t address = load->start + (load->end - load->start) / 2;
		uint64_t start;
		struct op_unwind_table *table = op_jit_cfi_find(cfi, address, UINT64_MAX, &start);

		if (table)
			op_unwind_table_step(
				table, OP_BY_TABLE,
				(struct op_frame_place){ address - start, address % 2 });
	}
	op_jit_cfi_destroy(cfi);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_jit_code_deinit) struct op_jit_code code = { .wants_bytes = size % 2 };
	struct op_cursor map = op_cursor_over(data, size);
	struct op_cursor dump = map;

	op_perf_map_parse(&code, &map, 5);
	op_jitdump_parse(&code, &dump);
	op_jit_code_finish(&code);
	read_cfi(&code, op_cursor_over(data, size));
	op_each (load, &code.loads) {
		uint64_t address = load->start + (load->end - load->start) / 2;
		const struct op_jit_load *found =
			op_jit_code_find(&code, address, load->time, load->time + 1);

		if (!found)
			continue;
		assert(found->name && found->start <= address && address < found->end);
		op_jit_code_line(&code, found, address);
	}
	return 0;
}
