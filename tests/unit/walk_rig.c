#include "tests/unit/walk_rig.h"

#include <sys/eventfd.h>

#include "libop/image/elf/elf_symbols.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"

enum { PID = 10, LONGEST_CHAIN = 127 };

struct walk_rig *walk_rig_start(const char *path, uint64_t bias)
{
	struct walk_rig *rig = op_new(struct walk_rig);
	struct memory_host *host = memory_host_start();
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct op_error err;
	auto_elf Elf *elf = op_elf_open(fd, &err);

	host->pid = PID;
	host->mapping = mapping_of_code(path, bias);
	rig->lookup_done_fd = eventfd(0, EFD_CLOEXEC);

	const struct op_machine_options options = {
		.host = &host->host,
		.target = OP_TARGET_SYSTEM,
		.kernel = { op_live_image_named(OP_IMAGE_KERNEL, OP_KERNEL_IMAGE), RIG_KERNEL_TEXT,
			    OP_MIB },
		.lookup_done_fd = rig->lookup_done_fd,
	};

	assert_ok(op_elf_read_symbols(elf, fd, &rig->symbols, &err));
	assert_ok(op_machine_init(&rig->machine, &options, &err));
	assert_ok(op_walker_init(&rig->walker, 0, &rig->machine, LONGEST_CHAIN, &err));
	op_machine_start(&rig->machine, NULL);
	return rig;
}

void walk_rig_end(struct walk_rig *rig)
{
	op_walker_deinit(&rig->walker);
	op_machine_deinit(&rig->machine);
	op_symtab_deinit(&rig->symbols);
	op_close(&rig->lookup_done_fd);
	free(rig->names);
	free(rig);
}

const struct op_stack *walk_rig_walk(struct walk_rig *rig, const struct op_sample *sample)
{
	const struct op_record record = { .pid = PID, .tid = PID, .sample = *sample };
	struct op_placed_sample placed = op_machine_place(&rig->machine, &record);
	const struct op_stack *stack;
	eventfd_t lookups;

	while (!(stack = op_walk_stack(&rig->walker, &placed, NULL)))
		eventfd_read(rig->lookup_done_fd, &lookups);
	return stack;
}

static const char *name_of(const struct walk_rig *rig, const struct op_frame *frame)
{
	const struct op_symbol_range *range = NULL;
	uint64_t address;

	if (frame->place.image->kind != OP_IMAGE_FILE)
		return frame->place.image->path;
	if (op_symtab_address(&rig->symbols, frame->place.offset - frame->is_return_address,
			      &address))
		range = op_symtab_find(&rig->symbols, address);
	return range ? op_symtab_name(&rig->symbols, range) : "?";
}

const char *walk_rig_names(struct walk_rig *rig)
{
	const struct op_stack *stack = &rig->walker.stack;
	auto_words struct op_words names = { 0 };

	for (size_t i = 0; i < stack->count; i++)
		op_vector_push(&names, op_strdup(name_of(rig, &stack->frames[i])));
	free(rig->names);
	rig->names = op_words_join(&names, " ");
	return rig->names;
}
