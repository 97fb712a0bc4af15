/* maze SECONDS: walks at random among sixteen functions, so that nearly every stack is new. */
#include <stdlib.h>

#include "spin.h"

enum { DEPTH = 14, LEAF_ROUNDS = 3000 };

typedef uint64_t room(uint64_t path, int depth);

static room *const rooms[16];

SPIN_FUNCTION(leaf, 1)

#define ROOM(name, seed)                                                                      \
	static uint64_t name(uint64_t path, int depth)                                        \
	{                                                                                     \
		return (depth ? rooms[path % 16](path / 16, depth - 1) : leaf(LEAF_ROUNDS)) * \
		       (seed);                                                                \
	}
#define FOUR_ROOMS(name, seed)   \
	ROOM(name##_north, seed) \
	ROOM(name##_east, (seed) + 2) ROOM(name##_south, (seed) + 4) ROOM(name##_west, (seed) + 6)
#define FOUR_NAMES(name) name##_north, name##_east, name##_south, name##_west

FOUR_ROOMS(hall, 3)
FOUR_ROOMS(cellar, 13)
FOUR_ROOMS(attic, 23)
FOUR_ROOMS(tower, 33)

static room *const rooms[16] = { FOUR_NAMES(hall), FOUR_NAMES(cellar), FOUR_NAMES(attic),
				 FOUR_NAMES(tower) };

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
	uint64_t path = 1;

	while (thread_seconds() < seconds) {
		for (int i = 0; i < 1000; i++) {
			path = path * 6364136223846793005ULL + 1442695040888963407ULL;
			hall_north(path >> 8, DEPTH);
		}
	}
	return 0;
}
