#include "pp/push/destination.h"

#include "libutil/io_fault.h"
#include "libutil/log.h"

int op_window_range_check_read(const struct op_window_range *range, struct op_error *err)
{
	if (op_session_has_retired(range->session, range->info))
		return op_fail_as_changing(range->session, err);
	return op_check_io_faults(err);
}

void op_destination_destroy(struct op_destination *destination)
{
	if (!destination)
		return;
	op_string_pool_deinit(&destination->logged_warnings);
	destination->destroy(destination);
}

void op_destination_log_warnings(struct op_destination *destination,
				 const struct op_words *warnings)
{
	enum { MOST_LOGGED = 1000 };
	struct op_string_pool *logged = &destination->logged_warnings;

	op_each (warning, warnings) {
		size_t known = logged->table.count;

		if (known < MOST_LOGGED && op_string_pool_add(logged, *warning) == known)
			op_log("warning: %s", *warning);
	}
}

uint64_t op_fleet_session_id(const struct op_manifest *manifest)
{
	return op_digest_bytes(manifest->uuid, OP_UUID_SIZE).low;
}

uint64_t op_fleet_run_id(const struct op_run *run)
{
	auto_buffer struct op_buffer identity = { 0 };

	op_buffer_put_varint(&identity, run->number);
	op_buffer_put_varint(&identity, run->start_ns);
	op_buffer_put_string(&identity, run->host);
	op_buffer_put_string(&identity, run->boot_id);
	return op_digest_bytes(identity.items, identity.count).low ?: 1;
}
