#include "pp/code/targets.h"

#include <inttypes.h>

static void put_name(const struct op_targets *targets, const char *raw_name, int64_t offset,
		     struct op_buffer *text)
{
	auto_free char *name = op_styled_name(raw_name, targets->name_style);

	op_buffer_printf(text, "<%s", name ?: raw_name);
	if (offset)
		op_buffer_printf(text, "%c0x%" PRIx64, offset < 0 ? '-' : '+',
				 offset < 0 ? -(uint64_t)offset : (uint64_t)offset);
	op_buffer_printf(text, ">");
}

static void put_in_jit_code(const struct op_targets *targets, uint64_t address,
			    struct op_buffer *text)
{
	const struct op_jit_load *load = targets->load;

	if (address < load->start || address >= load->end)
		load = op_jit_code_find(targets->image->jit, address, load->time, load->time);
	if (load) {
		op_buffer_printf(text, " ");
		put_name(targets, load->name, (int64_t)(address - load->start), text);
	}
}

static void put_in_file(const struct op_targets *targets, uint64_t address, struct op_buffer *text)
{
	const struct op_image_files *files = targets->files;
	uint64_t in_file = address + files->profile_shift;
	uint64_t in_symtab = in_file - files->symtab_shift;
	const struct op_named_data *data = op_landmarks_data(targets->landmarks, in_file);
	const struct op_symbol_range *range = op_symtab_find(&files->symtab, in_symtab);

	if (data) {
		op_buffer_printf(text, " ");
		put_name(targets, data->name, (int64_t)(in_file - data->address), text);
	} else if (range) {
		const char *name = op_symtab_name(&files->symtab, range);
		auto_free char *place =
			*name ? NULL : op_name_by_place(&targets->image->image, range->entry);

		op_buffer_printf(text, " ");
		put_name(targets, place ?: name, (int64_t)(in_symtab - range->entry), text);
	}
}

void op_put_target(void *context, uint64_t address, struct op_buffer *text)
{
	const struct op_targets *targets = context;
	const struct op_relocation *relocation = targets->relocation;

	/* A module's file has only a placeholder in the instruction, so use the relocation. */
	if (relocation) {
		int64_t offset = (int64_t)((uint64_t)relocation->addend +
					   (uint64_t)targets->relocation_bias);

		if (!relocation->is_in_own_code) {
			put_name(targets, relocation->name, offset, text);
			return;
		}
		address = relocation->symbol_address + (uint64_t)offset;
	}
	op_buffer_printf(text, "%" PRIx64, op_shown_address(&targets->image->image, address));
	if (targets->load)
		put_in_jit_code(targets, address, text);
	else
		put_in_file(targets, address, text);
}
