#include "pp/push/admin.h"

#include "libutil/log.h"
#include "libutil/units.h"
#include "pp/source/fleet/schema.h"

int op_fleet_init(const struct op_words *urls, const char *cluster, struct op_error *err)
{
	if (urls->count > 1 && !cluster)
		return op_fail(err, "several servers make one fleet only with --cluster=NAME");
	for (size_t i = 0; i < urls->count; i++) {
		auto_server struct op_server *server = op_server_open(urls->items[i], err);
		struct op_fleet fleet;

		if (!server || op_fleet_create_tables(server, cluster, err) < 0)
			return -1;
		op_log("%s has the tables, in the database %s", op_server_url(server),
		       op_server_database(server));
		if (i + 1 == urls->count && op_fleet_connect(&fleet, server, err) < 0)
			op_log("the cluster is not ready yet: %s", err->message);
	}
	return 0;
}

int op_fleet_prune(const struct op_words *urls, uint64_t keep_ns, struct op_error *err)
{
	uint64_t now = op_clock_ns(CLOCK_REALTIME);
	uint64_t left = 0;

	op_each (url, urls) {
		auto_server struct op_server *server = op_server_open(*url, err);
		struct op_fleet fleet;
		size_t days;

		if (!server || op_fleet_connect(&fleet, server, err) < 0 ||
		    op_fleet_move_horizon(&fleet, now - OP_MIN(keep_ns, now), err) < 0 ||
		    op_fleet_drop_days(&fleet, &days, err) < 0 ||
		    op_fleet_count_undropped(&fleet, &left, err) < 0)
			return -1;
		op_log("%s: nothing before %s counts any more; whole days freed: %zu",
		       op_server_url(server), op_show_date(fleet.horizon_ns).text, days);
	}
	if (left)
		op_log("other shards still hold %s old windows; give each server's URL to free "
		       "them",
		       op_show_count(left).text);
	return 0;
}
