/*
 * Turns the ids in a fleet's rows into a profile's locations and stacks. A place is what such an id
 * refers to: a whole stack, or one function.
 */
#ifndef PP_SOURCE_FLEET_PLACES_H
#define PP_SOURCE_FLEET_PLACES_H

#include "pp/model/profile.h"
#include "pp/source/fleet/server.h"

struct op_fleet_place {
	uint64_t key; /* a stack's id; a function's if the query wants no stacks */
	bool is_known;
	uint32_t location;
	uint32_t callers;
};

struct op_fleet_places {
	OP_TABLE(struct op_fleet_place) table;
};

/* Fills in the places, whose keys must be set. days is the SQL condition for the days to search. */
int op_fleet_name_places(struct op_server *server, const char *days, const struct op_query *query,
			 struct op_fleet_places *places, struct op_profile *profile,
			 struct op_error *err);

#endif
