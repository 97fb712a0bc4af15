#include "pp/source/fleet/settings.h"

#include "pp/source/fleet/row_binary.h"

static const struct setting {
	const char *name;
	const char *value;
} settings[] = {
	/* Without it, an asynchronous insert is acknowledged while it is only in memory. */
	{ "wait_for_async_insert", "1" },

	/* A replica that is this many seconds behind is passed over, or else the query fails. */
	{ "max_replica_delay_for_distributed_queries", "30" },
	{ "fallback_to_stale_replicas_for_distributed_queries", "0" },

	/* In their other modes, a query that reaches a limit gives part of its answer. */
	{ "distinct_overflow_mode", "throw" },
	{ "group_by_overflow_mode", "throw" },
	{ "join_overflow_mode", "throw" },
	{ "read_overflow_mode", "throw" },
	{ "read_overflow_mode_leaf", "throw" },
	{ "result_overflow_mode", "throw" },
	{ "set_overflow_mode", "throw" },
	{ "sort_overflow_mode", "throw" },
	{ "timeout_overflow_mode", "throw" },
	{ "timeout_overflow_mode_leaf", "throw" },
	{ "transfer_overflow_mode", "throw" },

	/* These would cut answers short, or give old ones. */
	{ "limit", "0" },
	{ "offset", "0" },
	{ "use_query_cache", "0" },

	/* These would make columns nullable, which changes their RowBinary encoding. */
	{ "aggregate_functions_null_for_empty", "0" },
	{ "data_type_default_nullable", "0" },
};

/* The answer is one row, so that a limit on rows cannot leave a name out. */
void op_fleet_settings_question(struct op_buffer *sql)
{
	op_buffer_printf(sql, "SELECT groupArray(name) FROM system.settings WHERE ");
	for (size_t i = 0; i < OP_COUNT_OF(settings); i++)
		op_buffer_printf(sql, "%sname = '%s'", i ? " OR " : "", settings[i].name);
	op_buffer_printf(sql, " FORMAT RowBinary");
}

static void add_setting(struct op_buffer *query, const char *name)
{
	for (size_t i = 0; i < OP_COUNT_OF(settings); i++) {
		if (strcmp(settings[i].name, name) == 0)
			op_buffer_printf(query, "&%s=%s", name, settings[i].value);
	}
}

char *op_fleet_settings_choose(const struct op_buffer *reply, struct op_error *err)
{
	op_auto(op_string_pool_deinit) struct op_string_pool names = { 0 };
	auto_buffer struct op_buffer query = { 0 };
	struct op_cursor row = op_buffer_cursor(reply);

	op_buffer_printf(&query, OP_FLEET_BASIC_SETTINGS);
	for (uint32_t left = op_cursor_count(&row); left && !row.failed; left--)
		add_setting(&query, op_fleet_take_string(&row, &names));
	return op_fleet_check_reply(&row, err) < 0 ? NULL : op_strdup(op_buffer_text(&query));
}
