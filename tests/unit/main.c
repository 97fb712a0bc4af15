/* Runs all unit tests, or those whose names match the glob given. */
#include "libutil/directory.h"
#include "libutil/path.h"
#include "tests/unit/unit.h"

static OP_VECTOR(struct CMUnitTest) tests;
static uint64_t random_state;

static int enter_scratch(void **state)
{
	char *path = op_format("%s/opscope-unit-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	*state = path;
	setenv("OPROFILE_EVENTS_DIR", OP_SOURCE_DIR "/events", true);
	random_state = 88172645463325252ULL;
	return mkdtemp(path) ? chdir(path) : -1;
}

static int leave_scratch(void **state)
{
	auto_free char *path = *state;

	return chdir("/") < 0 ? -1 : op_remove_tree(AT_FDCWD, path);
}

void register_test(const char *name, CMUnitTestFunction function)
{
	op_vector_push(&tests,
		       ((struct CMUnitTest){ name, function, enter_scratch, leave_scratch, NULL }));
}

static void make_parents(const char *path)
{
	auto_free char *parent = op_format("./%.*s", (int)(op_base_name(path) - path), path);

	assert_return_code(op_make_directories(parent, 0700), errno);
}

void write_text(const char *path, const char *text)
{
	make_parents(path);

	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_return_code(op_write_all(fd, text, strlen(text)), errno);
}

void write_link(const char *path, const char *target)
{
	make_parents(path);
	unlink(path);
	assert_return_code(symlink(target, path), errno);
}

uint64_t next_random(void)
{
	random_state ^= random_state << 13;
	random_state ^= random_state >> 7;
	random_state ^= random_state << 17;
	return random_state;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("unit", tests.items, tests.count, NULL, NULL) != 0;
}
