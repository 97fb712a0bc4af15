#include "pp/code/bodies.h"

struct ranking {
	const struct op_profile *profile;
	struct op_amount *by_image;
};

static int compare_owners(const struct op_location *a, const struct op_location *b)
{
	return OP_COMPARE(a->symbol, b->symbol) ?: OP_COMPARE(a->key.variant, b->key.variant);
}

static int compare_spots(const void *left, const void *right, void *context)
{
	const struct op_location *locations = context;
	const struct op_sampled_address *a = left;
	const struct op_sampled_address *b = right;

	return compare_owners(&locations[a->location], &locations[b->location]) ?:
		       OP_COMPARE(a->address, b->address);
}

static int compare_bodies(const void *left, const void *right, void *context)
{
	const struct ranking *ranking = context;
	size_t columns = ranking->profile->columns.count;
	const struct op_body *a = left;
	const struct op_body *b = right;

	if (a->image != b->image)
		return op_amounts_order(ranking->by_image + a->image * columns, ranking->by_image + b->image * columns, columns) ?:
			       OP_COMPARE(a->image, b->image);
	return op_amounts_order(a->amounts, b->amounts, columns) ?:
		       OP_COMPARE(a->spots.items[0].address, b->spots.items[0].address);
}

/* Returns the number of spots. Their amounts go into the first half of the storage, by location. */
static size_t find_spots(struct op_bodies *bodies, const struct op_profile *profile)
{
	size_t columns = profile->columns.count;
	auto_free bool *is_sampled = op_alloc(profile->locations.count, sizeof(*is_sampled));
	size_t count = 0;

	op_each (sample, &profile->samples) {
		uint32_t location = sample->key.location;
		uint32_t column = op_sample_origin(profile, sample)->column;
		struct op_amount *amounts = bodies->storage + location * columns;

		if (column >= columns)
			continue;
		op_amount_add(&amounts[column], sample->amount);
		if (!is_sampled[location])
			bodies->spots[count++] = (struct op_sampled_address){
				profile->locations.items[location].address, location, amounts
			};
		is_sampled[location] = true;
	}
	qsort_r(bodies->spots, count, sizeof(*bodies->spots), compare_spots,
		profile->locations.items);
	return count;
}

void op_bodies_build(struct op_bodies *bodies, const struct op_profile *profile)
{
	const struct op_location *locations = profile->locations.items;
	size_t columns = profile->columns.count;
	auto_free struct op_amount *by_image =
		op_alloc(profile->images.count, columns * sizeof(*by_image));
	const struct ranking ranking = { profile, by_image };

	bodies->spots = op_alloc(profile->locations.count, sizeof(*bodies->spots));
	bodies->storage =
		op_alloc(2 * profile->locations.count, columns * sizeof(*bodies->storage));

	size_t count = find_spots(bodies, profile);

	for (struct op_sampled_address *spot = bodies->spots; spot < bodies->spots + count;
	     spot++) {
		const struct op_location *location = &locations[spot->location];

		if (!bodies->count || compare_owners(location, &locations[spot[-1].location]) != 0)
			op_vector_push(bodies,
				       ((struct op_body){
					       .image = location->key.image,
					       .symbol = location->symbol,
					       .load = location->key.variant,
					       .amounts = spot->amounts +
							  profile->locations.count * columns,
					       .spots.items = spot,
				       }));

		struct op_body *body = &bodies->items[bodies->count - 1];

		body->spots.count++;
		op_amounts_add(body->amounts, spot->amounts, columns);
		op_amounts_add(by_image + body->image * columns, spot->amounts, columns);
	}
	op_vector_sort_with(bodies, compare_bodies, &ranking);
}

void op_bodies_deinit(struct op_bodies *bodies)
{
	free(bodies->spots);
	free(bodies->storage);
	op_vector_deinit(bodies);
}
