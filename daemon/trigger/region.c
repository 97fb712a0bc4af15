#include "daemon/trigger/region.h"

#include "daemon/host/live/proc.h"
#include "libutil/file.h"

static bool watches(const struct op_region *region, enum op_site_kind kind)
{
	return region->phase == (kind == OP_SITE_START ? OP_BEFORE_REGION : OP_IN_REGION);
}

int op_region_watch(struct op_region *region, struct op_traced_space *space, struct op_error *err)
{
	const struct op_sites *sites = &space->sites;
	int result = 0;

	region->is_watching = true;
	for (enum op_site_kind kind = 0; kind < OP_SITE_KINDS; kind++) {
		if (!watches(region, kind))
			continue;
		op_each (address, &sites->of_kind[kind])
			result |= op_breakpoints_want(&space->breakpoints, *address,
						      !sites->is_inside_function[kind], err);
	}
	if (region->return_address)
		result |=
			op_breakpoints_want(&space->breakpoints, region->return_address, true, err);
	return result;
}

void op_region_unwatch(struct op_region *region, struct op_traced_space *space)
{
	if (!region->is_watching)
		return;
	for (enum op_site_kind kind = 0; kind < OP_SITE_KINDS; kind++) {
		if (!watches(region, kind))
			continue;
		op_each (address, &space->sites.of_kind[kind])
			op_breakpoints_release(&space->breakpoints, *address);
	}

	/* Remove this one now, since the caller's library may be about to be unloaded. */
	op_breakpoints_release(&space->breakpoints, region->return_address);
	op_breakpoints_remove_if_unwanted(&space->breakpoints, region->return_address);
	op_vector_deinit(&region->inner_jump_buffers);
	*region = (struct op_region){ .phase = region->phase };
}

static bool is_code(struct op_traced_space *space, pid_t tid, unsigned long address)
{
	op_auto(op_mapping_records_deinit) struct op_mapping_records maps = { 0 };

	if (op_breakpoints_find(&space->breakpoints, address))
		return true;
	op_proc_read_mappings("", tid, tid, &maps);
	op_each (mapping, &maps) {
		if (mapping->start <= address && address < mapping->end)
			return true;
	}
	return false;
}

/* Call this at a function's first instruction. Returns 0 if it has no caller, as with _start. */
static unsigned long find_return_address(struct op_traced_space *space, pid_t tid,
					 const struct op_registers *registers)
{
	unsigned long address = registers->words[op_arch.link];

	if (op_arch.call_push && op_read_at(space->breakpoints.memory_fd, &address, sizeof(address),
					    registers->words[op_arch.sp]) < 0)
		return 0;
	return is_code(space, tid, address) ? address : 0;
}

static int enter(struct op_region *region, struct op_traced_space *space, pid_t tid,
		 const struct op_registers *registers, struct op_error *err)
{
	op_region_unwatch(region, space);
	region->phase = OP_IN_REGION;
	if (space->sites.until_return) {
		region->entry_sp = registers->words[op_arch.sp];
		region->return_address = find_return_address(space, tid, registers);
	}
	if (op_region_watch(region, space, err) < 0)
		return -1;
	if (space->sites.until_return && !region->return_address)
		return op_fail(err, "the function was reached with no code to return to");
	return 0;
}

/*
 * The stack pointer distinguishes the return of the call that began the region from the returns of
 * recursive calls. A jmp_buf is opaque, so a longjmp counts as staying in the region only if setjmp
 * was called on that buffer inside the region.
 */
static bool ends_region(struct op_region *region, const struct op_sites *sites,
			const struct op_registers *registers)
{
	unsigned long address = op_arch_pc(registers);
	unsigned long sp = registers->words[op_arch.sp];
	unsigned long buffer = registers->words[op_arch.first_argument];
	bool is_inner_buffer = op_site_addresses_contain(&region->inner_jump_buffers, buffer);

	if (address == region->return_address && sp == region->entry_sp + op_arch.call_push)
		return true;
	if (op_sites_have(sites, OP_SITE_SETJMP, address) && !is_inner_buffer)
		op_vector_push(&region->inner_jump_buffers, buffer);
	if (op_sites_have(sites, OP_SITE_LONGJMP, address))
		return !is_inner_buffer;
	if (op_sites_have(sites, OP_SITE_CATCH, address))
		return sp >= region->entry_sp;
	return op_sites_have(sites, OP_SITE_STOP, address);
}

int op_region_hit(struct op_region *region, struct op_traced_space *space, pid_t tid,
		  const struct op_registers *registers, bool repeats, struct op_error *err)
{
	if (region->phase == OP_BEFORE_REGION &&
	    op_sites_have(&space->sites, OP_SITE_START, op_arch_pc(registers)))
		return enter(region, space, tid, registers, err);
	if (region->phase != OP_IN_REGION || !ends_region(region, &space->sites, registers))
		return 0;
	op_region_unwatch(region, space);
	region->phase = repeats ? OP_BEFORE_REGION : OP_AFTER_REGION;
	return op_region_watch(region, space, err);
}
