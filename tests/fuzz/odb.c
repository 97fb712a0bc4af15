/* OProfile's sessions. The input is three pieces: a sample file's path, "abi", and the file. */
#include "libop/odb/file.h"
#include "libop/odb/name.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor input = op_cursor_over(data, size);
	struct op_cursor path = take_piece(&input);
	struct op_cursor abi = take_piece(&input);
	auto_buffer struct op_buffer text = { 0 };
	op_auto(op_odb_name_deinit) struct op_odb_name name = { 0 };
	auto_vector struct op_odb_file file = { 0 };
	auto_vector struct op_odb_file again = { 0 };
	struct op_odb_layout layout = { 0 };
	struct op_error err;

	op_buffer_append(&text, path.at, path.left);
	op_odb_name_parse(&name, op_buffer_text(&text));
	write_bytes("abi", abi.at, abi.left);
	if (op_odb_layout_read(&layout, "abi", &err) < 0)
		layout.size = 0;
	if (op_odb_file_parse(&file, input.at, input.left, &layout, &err) < 0)
		return 0;

	/* What opimport writes can be read. */
	text.count = 0;
	op_odb_file_encode(&file, &text);

	int result = op_odb_file_parse(&again, text.items, text.count, &(struct op_odb_layout){ 0 },
				       &err);

	assert(result == 0 && again.count <= file.count);
	return 0;
}
