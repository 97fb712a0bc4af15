#include "libutil/nearest.h"

#include <ctype.h>
#include <stdint.h>

#include "libutil/text.h"

size_t op_edit_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	auto_free size_t *row = op_alloc(length + 1, sizeof(*row));

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			bool same = tolower((unsigned char)*a) == tolower((unsigned char)b[j - 1]);
			size_t replaced = diagonal + !same;
			size_t gap = OP_MIN(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = OP_MIN(replaced, gap);
		}
	}
	return row[length];
}

enum { LONGEST_COMPARED = 200, SHORTEST_PART = 3, LONGEST_SHOWN = 400 };

/*
 * Lower is closer. A name that is one edit away ranks first, then names that contain the wanted one
 * (shortest first), then names that need more edits.
 */
static size_t distance_to(const char *wanted, const char *name)
{
	enum { STEP = 1000 };
	size_t wanted_length = strlen(wanted);
	size_t length = strlen(name);
	size_t allowed = wanted_length / 3 + 1;
	size_t distance = SIZE_MAX;

	if (OP_MAX(length, wanted_length) < LONGEST_COMPARED &&
	    OP_MAX(length, wanted_length) - OP_MIN(length, wanted_length) <= allowed) {
		size_t edits = op_edit_distance(wanted, name);

		distance = edits <= allowed ? edits * STEP : SIZE_MAX;
	}
	if (wanted_length >= SHORTEST_PART && strcasestr(name, wanted))
		distance = OP_MIN(distance, STEP + OP_MIN(length, (size_t)STEP - 1));
	return distance;
}

void op_nearest_offer(struct op_nearest *nearest, const char *name)
{
	size_t distance = distance_to(nearest->wanted, name);
	size_t place = 0;

	for (size_t i = 0; i < nearest->count; i++) {
		if (strcmp(nearest->found[i].name, name) == 0)
			return;
		place += nearest->found[i].distance <= distance;
	}
	if (distance == SIZE_MAX || place == OP_NEAREST_KEPT)
		return;
	if (nearest->count == OP_NEAREST_KEPT)
		free(nearest->found[--nearest->count].name);
	for (size_t i = nearest->count++; i > place; i--)
		nearest->found[i] = nearest->found[i - 1];
	nearest->found[place].name = op_strdup(name);
	nearest->found[place].distance = distance;
}

void op_nearest_suggest(const struct op_nearest *nearest, struct op_error *err)
{
	for (size_t i = 0; i < nearest->count; i++) {
		const char *name = nearest->found[i].name;
		const char *joint = i + 1 == nearest->count ? " or " : ", ";

		op_error_append(err, "%s%.*s%s", i ? joint : " (did you mean ", LONGEST_SHOWN, name,
				strlen(name) > LONGEST_SHOWN ? "..." : "");
	}
	if (nearest->count)
		op_error_append(err, "?)");
}

void op_nearest_deinit(struct op_nearest *nearest)
{
	while (nearest->count)
		free(nearest->found[--nearest->count].name);
}
