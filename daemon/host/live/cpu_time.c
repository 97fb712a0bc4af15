#include "daemon/host/live/cpu_time.h"

#include "libutil/file.h"
#include "libutil/units.h"

#define MAX_FILE_SIZE (16 * OP_MIB)

uint64_t op_cpu_time_tick_ns(void)
{
	return OP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

/* Takes the next words as numbers. False if there are too few. */
static bool read_numbers(char *text, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *word = text ? op_next_word(&text) : NULL;

		if (!word)
			return false;
		numbers[i] = strtoull(word, NULL, 10);
	}
	return true;
}

bool op_cpu_time_of_system(struct op_cpu_time *time)
{
	enum { USER = 1, NICE, SYSTEM, GUEST = 9, GUEST_NICE, FIELDS };
	auto_buffer struct op_buffer text = { 0 };
	uint64_t ticks[FIELDS];

	if (op_read_file(AT_FDCWD, "/proc/stat", MAX_FILE_SIZE, &text) < 0 ||
	    !read_numbers(op_buffer_text(&text), ticks, FIELDS))
		return false;

	/* A guest's time is counted as user time too. */
	uint64_t user = ticks[USER] + ticks[NICE];

	user -= OP_MIN(user, ticks[GUEST] + ticks[GUEST_NICE]);
	*time = (struct op_cpu_time){ user * op_cpu_time_tick_ns(),
				      ticks[SYSTEM] * op_cpu_time_tick_ns() };
	return true;
}

bool op_cpu_time_of_process(int32_t pid, struct op_cpu_time *time)
{
	/* Counted from the bracket that ends the name. */
	enum { USER = 12, SYSTEM, GUEST = 41, FIELDS };
	auto_free char *path = op_format("/proc/%d/stat", pid);
	auto_free char *text = op_read_setting("", path);
	uint64_t ticks[FIELDS];

	if (!text || !read_numbers(strrchr(text, ')'), ticks, FIELDS))
		return false;
	ticks[USER] -= OP_MIN(ticks[USER], ticks[GUEST]);
	*time = (struct op_cpu_time){ ticks[USER] * op_cpu_time_tick_ns(),
				      ticks[SYSTEM] * op_cpu_time_tick_ns() };
	return true;
}

bool op_cpu_time_of_cgroup(int cgroup_fd, struct op_cpu_time *time)
{
	auto_buffer struct op_buffer text = { 0 };

	if (op_read_file(cgroup_fd, "cpu.stat", MAX_FILE_SIZE, &text) < 0)
		return false;

	const char *user = strstr(op_buffer_text(&text), "user_usec ");
	const char *system = strstr(op_buffer_text(&text), "system_usec ");

	if (!user || !system)
		return false;
	*time = (struct op_cpu_time){ strtoull(strchr(user, ' '), NULL, 10) * OP_MICROSECOND,
				      strtoull(strchr(system, ' '), NULL, 10) * OP_MICROSECOND };
	return true;
}
