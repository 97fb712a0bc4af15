/* What the unit tests share: cmocka, a list that tests register in, and a scratch directory. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libutil/file.h"

void register_test(const char *name, CMUnitTestFunction function);

/* Each test runs in an empty directory of its own. */
#define TEST(name)                                                     \
	static void name(void **state);                                \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		register_test(#name, name);                            \
	}                                                              \
	static void name(__attribute__((unused)) void **state)

#define assert_contains(text, part)                                      \
	do {                                                             \
		if (!strstr(text, part))                                 \
			fail_msg("\"%s\" is not in \"%s\"", part, text); \
	} while (0)

/* These need a "struct op_error err" in scope. */
#define assert_ok(call)                              \
	do {                                         \
		if ((call) < 0)                      \
			fail_msg("%s", err.message); \
	} while (0)

#define assert_fails(call, part)                    \
	do {                                        \
		assert_true((call) < 0);            \
		assert_contains(err.message, part); \
	} while (0)

/* Both create the directories on the way. */
void write_text(const char *path, const char *text);
void write_link(const char *path, const char *target);

/* The same sequence on every run. */
uint64_t next_random(void);

#endif
