/* Numbers, times and sizes, read from and written for people. */
#ifndef LIBUTIL_UNITS_H
#define LIBUTIL_UNITS_H

#include <stdint.h>
#include <time.h>

#include "libutil/error.h"

#define OP_MICROSECOND UINT64_C(1000)
#define OP_MILLISECOND (1000 * OP_MICROSECOND)
#define OP_SECOND (1000 * OP_MILLISECOND)
#define OP_MINUTE (60 * OP_SECOND)
#define OP_HOUR (60 * OP_MINUTE)
#define OP_DAY (24 * OP_HOUR)

#define OP_KIB UINT64_C(1024)
#define OP_MIB (1024 * OP_KIB)
#define OP_GIB (1024 * OP_MIB)

static inline uint64_t op_timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * OP_SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec op_ns_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / OP_SECOND), (long)(ns % OP_SECOND) };
}

static inline uint64_t op_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return op_timespec_ns(now);
}

/* A whole number in C notation, from min to max. */
int op_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value,
		    struct op_error *err);

/* Parses a number from 0 to 100, with an optional "%". */
int op_parse_percent(const char *text, double *percent, struct op_error *err);
int op_parse_percent_up_to(const char *text, unsigned most, double *percent, struct op_error *err);

/* "500ms", "1.5s", "10m", "1h30m", "7 days". A bare number is seconds. */
int op_parse_time(const char *text, uint64_t *ns, struct op_error *err);

/* The same, but it refuses a time of 0. */
int op_parse_duration(const char *text, uint64_t *ns, struct op_error *err);

/* "64K", "200M", "1G", in powers of 1024. A bare number is bytes. */
int op_parse_size(const char *text, uint64_t *bytes, struct op_error *err);

/* Returned by value, so that a call can stand in an argument list as op_show_time(t).text. */
struct op_shown {
	char text[40];
};

struct op_shown op_show_time(uint64_t ns);

/* As a plain number with three decimals, for columns. */
struct op_shown op_show_seconds(uint64_t ns);

struct op_shown op_show_size(uint64_t bytes);

/* With commas between thousands. */
struct op_shown op_show_count(uint64_t count);

/* Chooses the singular or the plural for a count. */
static inline const char *op_plural(uint64_t count, const char *one, const char *many)
{
	return count == 1 ? one : many;
}

/* "1 sample", "1,234 samples". */
struct op_shown op_show_samples(uint64_t count);

/* Local date and time. */
struct op_shown op_show_date(uint64_t ns_since_epoch);

static inline double op_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * ((double)part / (double)whole) : 0;
}

#endif
