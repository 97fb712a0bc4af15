#include "daemon/trigger/breakpoints.h"

#include "libutil/file.h"

static off_t memory_offset(unsigned long address)
{
	return (off_t)(address & ~op_arch.mode_bit);
}

static bool write_code(const struct op_breakpoints *breakpoints, unsigned long address,
		       const void *bytes, size_t size)
{
	return pwrite(breakpoints->memory_fd, bytes, size, memory_offset(address)) == (ssize_t)size;
}

static bool holds_trap(const struct op_breakpoints *breakpoints, unsigned long address)
{
	struct op_code trap = op_arch_breakpoint(address);
	struct op_code found;

	return op_read_at(breakpoints->memory_fd, found.bytes, trap.size,
			  (uint64_t)memory_offset(address)) == 0 &&
	       memcmp(found.bytes, trap.bytes, trap.size) == 0;
}

int op_breakpoints_init(struct op_breakpoints *breakpoints, pid_t pid, struct op_error *err)
{
	auto_free char *path = op_format("/proc/%d/mem", pid);

	*breakpoints = (struct op_breakpoints){ .memory_fd = open(path, O_RDWR | O_CLOEXEC) };
	if (breakpoints->memory_fd < 0)
		return op_fail_os(err, errno, "cannot open the memory of a traced process");
	return 0;
}

/*
 * The parent's other threads may have changed its breakpoints since the fork, so read the child's
 * memory to see which are inserted.
 */
int op_breakpoints_init_forked(struct op_breakpoints *breakpoints, pid_t pid,
			       const struct op_breakpoints *parent, struct op_error *err)
{
	int result = op_breakpoints_init(breakpoints, pid, err);

	memcpy(breakpoints->areas, parent->areas, sizeof(parent->areas));
	memcpy(breakpoints->area_used, parent->area_used, sizeof(parent->area_used));
	op_each (inherited, &parent->table) {
		struct op_breakpoint *copy = op_table_get(&breakpoints->table, &inherited->key);

		*copy = *inherited;
		copy->wanted = 0;
		if (result < 0)
			continue;
		copy->is_inserted = holds_trap(breakpoints, copy->original.address);
		copy->has_written_detour = false;
	}
	return result;
}

void op_breakpoints_deinit(struct op_breakpoints *breakpoints)
{
	op_close(&breakpoints->memory_fd);
	op_table_deinit(&breakpoints->table);
}

struct op_breakpoint *op_breakpoints_find(struct op_breakpoints *breakpoints, unsigned long address)
{
	uint64_t key = address;

	return op_table_find(&breakpoints->table, &key);
}

static bool insert(struct op_breakpoints *breakpoints, struct op_breakpoint *breakpoint)
{
	struct op_instruction *original = &breakpoint->original;
	struct op_instruction found = *original;
	struct op_code trap = op_arch_breakpoint(original->address);

	/* Read the instruction again each time, since another library may be mapped here by now. */
	if (pread(breakpoints->memory_fd, found.bytes, sizeof(found.bytes),
		  memory_offset(found.address)) <= 0)
		return false;
	if (memcmp(found.bytes, trap.bytes, trap.size) == 0) {
		errno = EBUSY;
		return false;
	}
	if (memcmp(found.bytes, original->bytes, op_arch_length(&found)) != 0) {
		breakpoint->detour = 0;
		breakpoint->has_written_detour = false;
	}
	*original = found;
	breakpoint->is_inserted = write_code(breakpoints, found.address, trap.bytes, trap.size);
	return breakpoint->is_inserted;
}

static void restore_instruction(struct op_breakpoints *breakpoints,
				struct op_breakpoint *breakpoint)
{
	const struct op_instruction *original = &breakpoint->original;

	if (breakpoint->is_inserted && holds_trap(breakpoints, original->address))
		write_code(breakpoints, original->address, original->bytes,
			   op_arch_breakpoint(original->address).size);
	breakpoint->is_inserted = false;
}

int op_breakpoints_want(struct op_breakpoints *breakpoints, unsigned long address, bool is_at_call,
			struct op_error *err)
{
	uint64_t key = address;
	struct op_breakpoint *breakpoint = op_table_get(&breakpoints->table, &key);

	breakpoint->original.address = address;
	breakpoint->original.is_at_call |= is_at_call;
	breakpoint->wanted++;

	/* A killed process's memory reads as 0 bytes with errno 0, which is not an error. */
	errno = 0;
	if (breakpoint->is_inserted || insert(breakpoints, breakpoint) || !errno)
		return 0;
	if (errno == EBUSY) {
		op_table_remove(&breakpoints->table, breakpoint);
		return op_fail(err, "there is a breakpoint at 0x%lx already", address);
	}
	return op_fail_os(err, errno, "cannot set a breakpoint at 0x%lx through /proc/PID/mem",
			  address);
}

void op_breakpoints_release(struct op_breakpoints *breakpoints, unsigned long address)
{
	struct op_breakpoint *breakpoint = op_breakpoints_find(breakpoints, address);

	if (breakpoint && breakpoint->wanted)
		breakpoint->wanted--;
}

void op_breakpoints_remove_if_unwanted(struct op_breakpoints *breakpoints, unsigned long address)
{
	struct op_breakpoint *breakpoint = op_breakpoints_find(breakpoints, address);

	if (breakpoint && !breakpoint->wanted)
		restore_instruction(breakpoints, breakpoint);
}

void op_breakpoints_remove_all(struct op_breakpoints *breakpoints)
{
	op_each (breakpoint, &breakpoints->table)
		restore_instruction(breakpoints, breakpoint);
}

static bool write_detour_at(struct op_breakpoints *breakpoints, struct op_breakpoint *breakpoint,
			    unsigned long place)
{
	auto_buffer struct op_buffer code = { 0 };

	if (!op_arch_detour(&breakpoint->original, breakpoints->memory_fd, place, &code) ||
	    !write_code(breakpoints, place, code.items, code.count))
		return false;
	breakpoint->detour = place;
	breakpoint->has_written_detour = true;
	return true;
}

static unsigned long distance_between(unsigned long a, unsigned long b)
{
	return OP_MAX(a, b) - OP_MIN(a, b);
}

/* A detour's slot is never reused, because a thread in a signal handler may still return to it. */
static bool write_detour(struct op_breakpoints *breakpoints, struct op_breakpoint *breakpoint)
{
	const unsigned long *areas = breakpoints->areas;
	unsigned long address = breakpoint->original.address;
	size_t nearest = distance_between(areas[1], address) < distance_between(areas[0], address);

	if (breakpoint->detour)
		return write_detour_at(breakpoints, breakpoint, breakpoint->detour);
	for (size_t i = 0; i < OP_DETOUR_AREAS; i++) {
		size_t area = (nearest + i) % OP_DETOUR_AREAS;
		size_t *used = &breakpoints->area_used[area];

		if (areas[area] && *used < OP_DETOUR_AREA_SIZE &&
		    write_detour_at(breakpoints, breakpoint, areas[area] + *used)) {
			*used += OP_DETOUR_SIZE;
			return true;
		}
	}
	return false;
}

bool op_breakpoints_pass(struct op_breakpoints *breakpoints, unsigned long address, pid_t pid,
			 struct op_detours *detours, struct op_registers *registers)
{
	struct op_breakpoint *breakpoint = op_breakpoints_find(breakpoints, address);

	op_arch_set_pc(registers, address);
	op_breakpoints_remove_if_unwanted(breakpoints, address);
	if (!breakpoint || !breakpoint->is_inserted ||
	    op_arch_emulate(&breakpoint->original, breakpoints->memory_fd, registers))
		return true;
	if (breakpoint->has_written_detour || write_detour(breakpoints, breakpoint)) {
		op_detours_add(detours, pid, breakpoint->detour, (uint64_t)memory_offset(address));
		op_arch_set_pc(registers, breakpoint->detour | (address & op_arch.mode_bit));
		return true;
	}

	/* It is not a failure if the process has died and its memory is gone. */
	bool is_alive = holds_trap(breakpoints, address);

	restore_instruction(breakpoints, breakpoint);
	return !is_alive;
}
