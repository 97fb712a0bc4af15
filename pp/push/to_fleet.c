/* ClickHouse as the destination. No progress is stored on the host; the server is asked for it. */
#include <inttypes.h>

#include "pp/push/upload.h"
#include "pp/source/fleet/row_binary.h"

struct to_fleet {
	struct op_destination destination;
	struct op_server *server;
	struct op_fleet fleet;
	struct op_uploader uploader;
};

static int read_progress(struct op_server *server, const char *condition,
			 struct op_push_progress *progress, struct op_error *err)
{
	auto_buffer struct op_buffer reply = { 0 };

	if (op_server_ask(server, &reply, err,
			  "SELECT run, toUInt64(any(run_number)), max(first_sequence + sequences), "
			  "max(end_ns) FROM @windows WHERE %s GROUP BY run",
			  condition) < 0)
		return -1;

	struct op_cursor rows = op_buffer_cursor(&reply);

	while (rows.left) {
		struct op_run_progress *run =
			op_table_get(&progress->runs, &(uint64_t){ op_fleet_take_number(&rows) });

		run->number = (uint32_t)op_fleet_take_number(&rows);
		run->next_sequence = op_fleet_take_number(&rows);

		uint64_t end_ns = op_fleet_take_number(&rows);

		progress->sent_until_ns = OP_MAX(progress->sent_until_ns, end_ns);
	}
	return op_fleet_check_reply(&rows, err);
}

static int ask_progress(struct op_destination *destination, const struct op_manifest *manifest,
			struct op_push_progress *progress, struct op_error *err)
{
	struct to_fleet *self = (struct to_fleet *)destination;
	auto_buffer struct op_buffer own_runs = { 0 };
	auto_free char *earlier_runs =
		op_format("session = %" PRIu64, op_fleet_session_id(manifest));

	op_buffer_printf(&own_runs, "run IN (0");
	op_each (run, &manifest->runs)
		op_buffer_printf(&own_runs, ", %" PRIu64, op_fleet_run_id(run));
	op_buffer_printf(&own_runs, ")");
	if (op_fleet_connect(&self->fleet, self->server, err) < 0 ||
	    read_progress(self->server, op_buffer_text(&own_runs), progress, err) < 0)
		return -1;
	destination->horizon_ns = self->fleet.horizon_ns;

	/* This query is slower. It is needed only to tell how much of the dropped data was sent. */
	if (!progress->runs.count && manifest->dropped_until_ns)
		return read_progress(self->server, earlier_runs, progress, err);
	return 0;
}

static int send_windows(struct op_destination *destination, const struct op_window_range *range,
			struct op_error *err)
{
	return op_upload_windows(&((struct to_fleet *)destination)->uploader, range, err);
}

static int record_gap(struct op_destination *destination, const struct op_push_gap *gap,
		      struct op_error *err)
{
	const struct to_fleet *self = (struct to_fleet *)destination;
	auto_buffer struct op_buffer row = { 0 };

	op_fleet_put_date(&row, gap->end_ns);
	op_fleet_put_number(&row, gap->session);
	op_fleet_put_number(&row, gap->first_sequence);
	op_fleet_put_number(&row, gap->sequences);
	op_fleet_put_number(&row, gap->start_ns);
	op_fleet_put_number(&row, gap->end_ns);
	op_fleet_put_string(&row, gap->run->host);
	op_fleet_put_strings(&row, self->uploader.labels);
	return op_server_insert(self->server, "gaps", &row, err);
}

static void destroy(struct op_destination *destination)
{
	auto_free struct to_fleet *self = (struct to_fleet *)destination;

	op_uploader_deinit(&self->uploader);
	op_server_close(self->server);
}

struct op_destination *op_fleet_destination(const char *url, const struct op_query *query,
					    const struct op_words *labels, struct op_error *err)
{
	struct op_server *server = op_server_open(url, err);

	if (!server)
		return NULL;

	struct to_fleet *self = op_new(struct to_fleet);

	self->destination = (struct op_destination){ ask_progress, send_windows, record_gap,
						     .destroy = destroy };
	self->server = server;
	self->uploader =
		(struct op_uploader){ &self->destination, &self->fleet, query, .labels = labels };
	return &self->destination;
}
