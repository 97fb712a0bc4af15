#include "pp/load/sources.h"

#include "pp/source/fleet/fleet.h"
#include "pp/source/session/source.h"

/* The first that the query chooses is used. The last is the default. */
static const struct op_profile_source *const sources[] = {
	&op_fleet_source,
	&op_session_source,
};

const struct op_profile_source *op_profile_source_for(const struct op_query *query)
{
	size_t i = 0;

	while (i + 1 < OP_COUNT_OF(sources) && !sources[i]->is_chosen_by(query))
		i++;
	return sources[i];
}
