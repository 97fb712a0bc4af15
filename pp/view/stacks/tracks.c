#include "pp/view/stacks/tracks.h"

#include "libutil/path.h"
#include "libutil/text.h"
#include "pp/analysis/thread_ranks.h"
#include "pp/model/columns.h"
#include "pp/model/labels.h"

/*
 * These limits apply to each event. Further threads get a track for each pool, and further pools
 * share one.
 */
enum { MOST_OWN_TRACKS = 200, MOST_TRACKS = 300 };

struct pool_key {
	uint32_t program;
	uint32_t id; /* a string id, or with --merge a pid */
};

struct pool {
	struct pool_key key;
	uint32_t track;
};

struct builder {
	const struct op_profile *profile;
	struct op_tracks *tracks;
	unsigned merge;
	OP_TABLE(struct pool) pools; /* of the current event */
	size_t first_track; /* of the current event */
};

/* Describes a track that has only this thread. Its name is left out. */
static struct op_track describe(const struct op_profile *profile, const struct op_origin *origin)
{
	struct op_track track = {
		.program =
			op_base_name(op_string_pool_text(&profile->strings, origin->key.program)),
		.column = origin->column,
		.threads = 1,
	};

	if (origin->key.thread != OP_NO_THREAD) {
		track.pid = profile->tasks.threads.items[origin->key.thread - 1].key.pid;
		track.tid = profile->tasks.threads.items[origin->key.thread - 1].key.tid;
	}
	return track;
}

static uint32_t start_track(struct builder *builder, const struct op_origin *origin)
{
	struct op_track track = describe(builder->profile, origin);
	const char *comm = op_string_pool_text(&builder->profile->strings, origin->key.comm);

	/* OProfile's recordings have no names of threads. */
	if (!*comm)
		comm = *track.program ? track.program : OP_UNKNOWN_NAME;
	track.name = op_strdup(comm);
	op_vector_push(builder->tracks, track);
	return (uint32_t)builder->tracks->count - 1;
}

static uint32_t join_track(struct builder *builder, uint32_t index, const struct op_origin *origin,
			   const char *shared_name)
{
	struct op_track *track = &builder->tracks->items[index];
	struct op_track joining = describe(builder->profile, origin);

	track->threads++;
	track->tid = 0;
	if (track->pid != joining.pid)
		track->pid = 0;
	if (track->program != joining.program)
		track->program = NULL;
	free(track->name);
	track->name = op_format("%s (%zu threads)", shared_name, track->threads);
	return index;
}

/* With --merge, a pool is a process or all threads. */
static struct pool_key pool_of(const struct builder *builder, const struct op_origin *origin,
			       const char **name)
{
	if (builder->merge & OP_MERGE_TGID) {
		*name = "[all]";
		return (struct pool_key){ 0 };
	}
	if (builder->merge & OP_MERGE_TID) {
		struct op_track alone = describe(builder->profile, origin);

		*name = alone.program;
		return (struct pool_key){ origin->key.program, (uint32_t)alone.pid };
	}
	*name = op_string_pool_text(&builder->profile->strings, origin->pool);
	return (struct pool_key){ origin->key.program, origin->pool };
}

static uint32_t choose_track(struct builder *builder, const struct op_origin *origin)
{
	size_t used = builder->tracks->count - builder->first_track;

	if (used < MOST_OWN_TRACKS && !(builder->merge & (OP_MERGE_TID | OP_MERGE_TGID)))
		return start_track(builder, origin);

	const char *pool_name;
	struct pool_key key = pool_of(builder, origin, &pool_name);
	const struct pool *pool = op_table_find(&builder->pools, &key);

	if (pool)
		return join_track(builder, pool->track, origin, pool_name);
	if (used > MOST_TRACKS)
		return join_track(builder, (uint32_t)builder->tracks->count - 1, origin,
				  "[others]");

	uint32_t track = start_track(builder, origin);

	if (used < MOST_TRACKS)
		op_table_get(&builder->pools, &key)->track = track;
	return track;
}

static void choose_tracks(struct builder *builder, const bool *is_wanted)
{
	op_auto(op_thread_ranks_deinit) struct op_thread_ranks ranks =
		op_rank_threads(builder->profile, is_wanted, OP_THREADS_BY_EVENT_AND_PROGRAM);
	auto_free uint32_t *by_rank = op_alloc(ranks.threads.count, sizeof(*by_rank));
	uint32_t column = 0;

	for (size_t rank = 0; rank < ranks.threads.count; rank++) {
		const struct op_origin *origin = ranks.threads.items[rank];

		if (origin->column != column) {
			column = origin->column;
			builder->first_track = builder->tracks->count;
			op_table_deinit(&builder->pools);
		}
		by_rank[rank] = choose_track(builder, origin);
	}
	builder->tracks->by_origin = op_thread_ranks_spread(&ranks, builder->profile, by_rank);
}

static void add_events_to_names(struct op_tracks *tracks, const struct op_profile *profile)
{
	auto_words struct op_words events = { 0 };

	op_name_event_columns(profile, &events);
	op_each (track, tracks) {
		auto_free char *plain = track->name;

		track->name = op_format("%s [%s]", plain, events.items[track->column]);
	}
}

void op_tracks_init(struct op_tracks *tracks, const struct op_profile *profile,
		    const bool *is_wanted, unsigned merge)
{
	struct builder builder = { .profile = profile, .tracks = tracks, .merge = merge };

	*tracks = (struct op_tracks){ 0 };
	choose_tracks(&builder, is_wanted);

	/* A viewer shows the unit of time, but cannot tell what other weights count. */
	if (profile->columns.count > 1 ||
	    !op_event_is_clock(&profile->events.items[profile->columns.items[0].event].event))
		add_events_to_names(tracks, profile);
	op_table_deinit(&builder.pools);
}

void op_tracks_deinit(struct op_tracks *tracks)
{
	op_each (track, tracks)
		free(track->name);
	free(tracks->by_origin);
	op_vector_deinit(tracks);
}
