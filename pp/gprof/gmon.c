#include "pp/gprof/gmon.h"

enum { GMON_VERSION = 1, TAG_HISTOGRAM = 0, TAG_ARC = 1, SPARE_BYTES = 12, UNIT_NAME_SIZE = 15 };

/* gprof takes no smaller bins, and gives each a 16-bit count. */
enum { BIN_SIZE = 2, FULL_BIN = UINT16_MAX };

void op_gmon_deinit(struct op_gmon *gmon)
{
	op_table_deinit(&gmon->hits);
	op_table_deinit(&gmon->arcs);
}

static void put_number(const struct op_gmon *gmon, uint64_t value, size_t size, FILE *out)
{
	for (size_t i = 0; i < size; i++)
		putc_unlocked((uint8_t)(value >> 8 * (gmon->is_big_endian ? size - 1 - i : i)),
			      out);
}

static uint64_t rounded(double samples)
{
	return (uint64_t)(samples + 0.5);
}

/*
 * gprof adds up histograms that have the same range, so a bin that overflows is continued in
 * another one. Returns whether another is needed.
 */
static bool put_histogram(const struct op_gmon *gmon, uint64_t written, FILE *out)
{
	static const char unit[UNIT_NAME_SIZE] = "samples";
	uint64_t low = gmon->low / BIN_SIZE * BIN_SIZE;
	uint64_t bins = (gmon->high - low + BIN_SIZE - 1) / BIN_SIZE;
	bool has_more = false;
	size_t next = 0;

	fputc(TAG_HISTOGRAM, out);
	put_number(gmon, low, gmon->address_size, out);
	put_number(gmon, low + bins * BIN_SIZE, gmon->address_size, out);
	put_number(gmon, bins, sizeof(uint32_t), out);
	put_number(gmon, 1, sizeof(uint32_t), out); /* the rate */
	fwrite(unit, 1, sizeof(unit), out);
	fputc('1', out);
	for (uint64_t bin = 1; bin <= bins; bin++) {
		double samples = 0;

		for (; next < gmon->hits.count && gmon->hits.items[next].key < low + bin * BIN_SIZE;
		     next++)
			samples += gmon->hits.items[next].samples;

		uint64_t left = rounded(samples) - OP_MIN(rounded(samples), written);

		has_more |= left > FULL_BIN;
		put_number(gmon, OP_MIN(left, (uint64_t)FULL_BIN), sizeof(uint16_t), out);
	}
	return has_more;
}

static int compare_hits(const void *a, const void *b)
{
	return OP_COMPARE(((const struct op_gmon_hit *)a)->key,
			  ((const struct op_gmon_hit *)b)->key);
}

void op_gmon_write(struct op_gmon *gmon, FILE *out)
{
	static const char spare[SPARE_BYTES];
	uint64_t written = 0;

	op_vector_sort(&gmon->hits, compare_hits);
	fputs("gmon", out);
	put_number(gmon, GMON_VERSION, sizeof(uint32_t), out);
	fwrite(spare, 1, sizeof(spare), out);
	while (put_histogram(gmon, written, out))
		written += FULL_BIN;
	op_each (arc, &gmon->arcs) {
		for (uint64_t left = rounded(arc->samples); left;
		     left -= OP_MIN(left, UINT32_MAX)) {
			fputc(TAG_ARC, out);
			put_number(gmon, arc->key.from, gmon->address_size, out);
			put_number(gmon, arc->key.to, gmon->address_size, out);
			put_number(gmon, OP_MIN(left, UINT32_MAX), sizeof(uint32_t), out);
		}
	}
}
