#include "pp/source/fleet/schema.h"

#include <inttypes.h>

#include "pp/source/fleet/row_binary.h"
#include "pp/source/fleet/sql.h"

#define SHARD "_shard"

enum { SCHEMA_VERSION = 1 };

/* push/upload.c and push/to_fleet.c write the columns in this order. */
static const struct table {
	const char *name;
	const char *columns;
	const char *engine;
	const char *keys;
	const char *sharded_by;
	bool has_days;
} tables[] = {
	{ "windows",
	  "day Date, start DateTime, session UInt64, run UInt64, run_number UInt32, upload UInt64, "
	  "first_sequence UInt64, sequences UInt32, start_ns UInt64, end_ns UInt64, host String, "
	  "labels Array(String), cpu String, architecture String, kernel String, "
	  "ledger Array(UInt64), warnings Array(String), event_ids Array(UInt64), "
	  "event_descriptions Array(String), enabled_ns Array(UInt64), running_ns Array(UInt64)",
	  "MergeTree", "PARTITION BY day ORDER BY (day, run, start)", "run", true },
	{ "samples",
	  "day Date, hour DateTime, start DateTime, run UInt64, upload UInt64, host String, "
	  "event String, event_id UInt64, application String, comm String, cgroup String, "
	  "image String, is_separate UInt8, is_idle UInt8, function UInt64, stack UInt64, "
	  "samples UInt64, weight UInt64",
	  "MergeTree", "PARTITION BY day ORDER BY (hour, function, stack, upload)", "run", true },
	{ "stacks", "day Date, id UInt64, root UInt8, frames Array(UInt64)", "ReplacingMergeTree",
	  "PARTITION BY day ORDER BY id", "id", true },
	{ "functions",
	  "day Date, id UInt64, kind UInt8, image_kind UInt8, image String, raw_name String, "
	  "name String",
	  "ReplacingMergeTree", "PARTITION BY day ORDER BY id", "id", true },
	{ "gaps",
	  "day Date, session UInt64, first_sequence UInt64, sequences UInt64, start_ns UInt64, "
	  "end_ns UInt64, host String, labels Array(String)",
	  "MergeTree", "PARTITION BY day ORDER BY session", "session", true },
	{ "horizon", "start_ns UInt64", "MergeTree", "ORDER BY start_ns", "start_ns", false },
};

struct layout {
	const char *cluster; /* or NULL */
	bool is_replicated;
};

char *op_counted_uploads_sql(const char *shard_suffix, const char *condition)
{
	return op_format("SELECT argMax(upload, (sequences, upload)) AS winner FROM @windows%s "
			 "ARRAY JOIN range(sequences) AS step WHERE %s "
			 "GROUP BY run, first_sequence + step",
			 shard_suffix, condition);
}

static int read_about(struct op_server *server, struct op_string_pool *strings,
		      const char **cluster, struct op_error *err)
{
	auto_buffer struct op_buffer reply = { 0 };

	if (op_server_ask(server, &reply, err, "SELECT toUInt64(version), cluster FROM @about") < 0)
		return -1;

	struct op_cursor row = op_buffer_cursor(&reply);
	uint64_t version = op_fleet_take_number(&row);

	*cluster = op_fleet_take_string(&row, strings);
	if (op_fleet_check_reply(&row, err) < 0)
		return op_fail_within(err, "%s", op_server_url(server));
	if (version != SCHEMA_VERSION)
		return op_fail(err,
			       "the tables at %s are of version %" PRIu64 "; use a later opscope",
			       op_server_url(server), version);
	return 0;
}

static int ask_number(struct op_server *server, const char *sql, uint64_t *number,
		      struct op_error *err)
{
	auto_buffer struct op_buffer reply = { 0 };

	if (op_server_ask(server, &reply, err, "%s", sql) < 0)
		return -1;

	struct op_cursor row = op_buffer_cursor(&reply);

	*number = row.left ? op_fleet_take_number(&row) : 0;
	return op_fleet_check_reply(&row, err);
}

int op_fleet_connect(struct op_fleet *fleet, struct op_server *server, struct op_error *err)
{
	op_auto(op_string_pool_deinit) struct op_string_pool strings = { 0 };
	const char *cluster;

	if (read_about(server, &strings, &cluster, err) < 0)
		return -1;
	*fleet = (struct op_fleet){ server, *cluster ? SHARD : "", 0 };
	return ask_number(server, "SELECT max(start_ns) FROM @horizon", &fleet->horizon_ns, err);
}

/* Replicas find each other by their macros, so each server has to have its own. */
static int check_macros(struct op_server *server, const char *cluster, struct op_error *err)
{
	uint64_t macros;

	if (ask_number(server,
		       "SELECT count() FROM system.macros WHERE macro IN ('shard', 'replica')",
		       &macros, err) < 0)
		return -1;
	if (macros != 2)
		return op_fail(
			err,
			"the cluster %s has replicas, so %s needs the macros \"shard\" and "
			"\"replica\" in its configuration, and ClickHouse Keeper or ZooKeeper",
			cluster, op_server_url(server));
	return 0;
}

static int check_cluster(struct op_server *server, struct layout *layout, struct op_error *err)
{
	auto_free char *sql = NULL;
	uint64_t replicas;

	if (!op_sql_is_plain_name(layout->cluster))
		return op_fail(err,
			       "a cluster's name can have letters, digits, \"_\", \"-\" and \".\"");
	sql = op_format(
		"SELECT toUInt64(max(replica_num)) FROM system.clusters WHERE cluster = '%s'",
		layout->cluster);
	if (ask_number(server, sql, &replicas, err) < 0)
		return -1;
	if (!replicas)
		return op_fail(err, "%s has no cluster %s; define it under remote_servers",
			       op_server_url(server), layout->cluster);
	layout->is_replicated = replicas > 1;
	return layout->is_replicated ? check_macros(server, layout->cluster, err) : 0;
}

/* Tables that were made before the cluster got replicas would each hold a part of the rows. */
static int check_replication(struct op_server *server, struct op_error *err)
{
	auto_free char *sql =
		op_format("SELECT count() FROM system.tables WHERE database = '%s' AND "
			  "engine IN ('MergeTree', 'ReplacingMergeTree') AND "
			  "name LIKE '%%" SHARD "'",
			  op_server_database(server));
	uint64_t plain_tables;

	if (ask_number(server, sql, &plain_tables, err) < 0)
		return -1;
	if (plain_tables)
		return op_fail(err,
			       "the cluster has replicas, but the tables of %s are not replicated; "
			       "convert them, or add ?database=NAME to the URL for new ones",
			       op_server_url(server));
	return 0;
}

static int check_existing(struct op_server *server, const char *wanted, struct op_error *err)
{
	op_auto(op_string_pool_deinit) struct op_string_pool strings = { 0 };
	const char *cluster;

	if (read_about(server, &strings, &cluster, err) < 0)
		return err->kind == OP_ERROR_NOT_FOUND ? 0 : -1;
	if (strcmp(cluster, wanted) != 0)
		return op_fail(err,
			       "%s already has tables for %s%s; give the same, or add "
			       "?database=NAME to the URL",
			       op_server_url(server), *cluster ? "--cluster=" : "one server",
			       cluster);
	return 0;
}

static char *engine_of(const struct op_server *server, const struct table *table,
		       const struct layout *layout)
{
	if (!layout->is_replicated)
		return op_strdup(table->engine);
	return op_format("Replicated%s('/clickhouse/tables/{shard}/%s/%s/%s', '{replica}')",
			 table->engine, layout->cluster, op_server_database(server), table->name);
}

static int create_table(struct op_server *server, const struct table *table,
			const struct layout *layout, struct op_error *err)
{
	const char *cluster = layout->cluster;
	auto_free char *engine = engine_of(server, table, layout);

	if (op_server_ask(server, NULL, err, "CREATE TABLE IF NOT EXISTS @%s%s (%s) ENGINE = %s %s",
			  table->name, cluster ? SHARD : "", table->columns, engine,
			  table->keys) < 0)
		return -1;
	if (!cluster)
		return 0;
	return op_server_ask(server, NULL, err,
			     "CREATE TABLE IF NOT EXISTS @%s (%s) "
			     "ENGINE = Distributed('%s', '%s', '%s" SHARD "', %s)",
			     table->name, table->columns, cluster, op_server_database(server),
			     table->name, table->sharded_by);
}

int op_fleet_create_tables(struct op_server *server, const char *cluster, struct op_error *err)
{
	auto_free char *counted = op_counted_uploads_sql(cluster ? SHARD : "", "1");
	struct layout layout = { .cluster = cluster };

	if ((cluster && check_cluster(server, &layout, err) < 0) ||
	    (layout.is_replicated && check_replication(server, err) < 0) ||
	    check_existing(server, cluster ?: "", err) < 0 ||
	    op_server_ask(server, NULL, err, "CREATE DATABASE IF NOT EXISTS `%s`",
			  op_server_database(server)) < 0)
		return -1;
	for (size_t i = 0; i < OP_COUNT_OF(tables); i++) {
		if (create_table(server, &tables[i], &layout, err) < 0)
			return -1;
	}
	if (op_server_ask(server, NULL, err, "CREATE VIEW IF NOT EXISTS @counted AS %s", counted) <
	    0)
		return -1;

	/* This view is created last, so its presence shows that all the tables exist. */
	return op_server_ask(
		server, NULL, err,
		"CREATE VIEW IF NOT EXISTS @about AS SELECT %d AS version, '%s' AS cluster",
		SCHEMA_VERSION, cluster ?: "");
}

int op_fleet_move_horizon(struct op_fleet *fleet, uint64_t horizon_ns, struct op_error *err)
{
	auto_buffer struct op_buffer row = { 0 };

	if (horizon_ns <= fleet->horizon_ns)
		return 0;
	op_fleet_put_number(&row, horizon_ns);
	fleet->horizon_ns = horizon_ns;
	return op_server_insert(fleet->server, "horizon", &row, err);
}

static int drop_day(struct op_fleet *fleet, uint64_t day, struct op_error *err)
{
	for (size_t i = 0; i < OP_COUNT_OF(tables); i++) {
		if (tables[i].has_days &&
		    op_server_ask(fleet->server, NULL, err,
				  "ALTER TABLE @%s%s DROP PARTITION ID '%" PRIu64 "'",
				  tables[i].name, fleet->shard_suffix, day) < 0)
			return -1;
	}
	return 0;
}

int op_fleet_drop_days(struct op_fleet *fleet, size_t *days, struct op_error *err)
{
	auto_buffer struct op_buffer each_table = { 0 };
	auto_buffer struct op_buffer reply = { 0 };

	for (size_t i = 0; i < OP_COUNT_OF(tables); i++) {
		if (tables[i].has_days)
			op_buffer_printf(&each_table,
					 "%sSELECT DISTINCT day FROM @%s%s WHERE day < %s",
					 each_table.count ? " UNION ALL " : "", tables[i].name,
					 fleet->shard_suffix, op_sql_date(fleet->horizon_ns).text);
	}
	if (op_server_ask(fleet->server, &reply, err,
			  "SELECT DISTINCT toUInt64(toYYYYMMDD(day)) FROM (%s)",
			  op_buffer_text(&each_table)) < 0)
		return -1;

	struct op_cursor rows = op_buffer_cursor(&reply);

	for (*days = 0; rows.left >= sizeof(uint64_t); ++*days) {
		if (drop_day(fleet, op_fleet_take_number(&rows), err) < 0)
			return -1;
	}
	return op_fleet_check_reply(&rows, err);
}

int op_fleet_count_undropped(struct op_fleet *fleet, uint64_t *windows, struct op_error *err)
{
	auto_free char *sql = op_format("SELECT count() FROM @windows WHERE day < %s",
					op_sql_date(fleet->horizon_ns).text);

	return ask_number(fleet->server, sql, windows, err);
}
