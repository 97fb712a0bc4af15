/*
 * This is loaded into other programs, so it uses nothing else of opscope's and never aborts.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */
#include "libop/agent/opagent.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "libop/agent/jitdump_format.h"

struct code_place {
	const void *code;
	uint64_t vma;
};

static struct {
	pthread_mutex_t lock;
	pid_t pid; /* the file's owner; a forked child opens a file of its own */
	FILE *file;
	unsigned handles;
	uint64_t loads;

	/* Two trees of the same struct code_place. */
	void *by_code;
	void *by_vma;
} dump = { .lock = PTHREAD_MUTEX_INITIALIZER };

static int fail(int code)
{
	errno = code;
	return -1;
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* This library's own ELF header, which the linker provides. */
extern const uint16_t __ehdr_start[] __attribute__((visibility("hidden")));
enum { ELF_MACHINE_INDEX = 9 };

/* The file is never closed, so that a handle opened later appends to it and does not replace it. */
static int open_dump(void)
{
	struct op_jitdump_header header = { OP_JITDUMP_MAGIC,
					    OP_JITDUMP_VERSION,
					    sizeof(header),
					    __ehdr_start[ELF_MACHINE_INDEX],
					    0,
					    (uint32_t)getpid(),
					    now(),
					    0 };
	char path[PATH_MAX];

	if (dump.pid == getpid())
		return 0;
	snprintf(path, sizeof(path), "%s/jit-%d.dump", secure_getenv("JITDUMPDIR") ?: "/tmp",
		 getpid());
	unlink(path);

	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file) {
		if (fd >= 0)
			close(fd);
		return -1;
	}
	if (dump.file)
		fclose(dump.file);
	dump.file = file;
	dump.pid = getpid();
	fwrite(&header, sizeof(header), 1, file);

	/*
	 * Profilers find the file through the mmap record of this executable mapping. If mmap
	 * fails, opscope looks in /tmp.
	 */
	(void)mmap(NULL, (size_t)getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	return fflush(file) == 0 ? 0 : -1;
}

/* On success the lock is held until end_record. */
static int begin_record(op_agent_t agent, enum op_jitdump_type type, uint64_t size)
{
	if (agent != &dump || size > UINT32_MAX - sizeof(struct op_jitdump_record))
		return fail(EINVAL);
	pthread_mutex_lock(&dump.lock);
	if ((dump.handles ? open_dump() : fail(EINVAL)) < 0) {
		pthread_mutex_unlock(&dump.lock);
		return -1;
	}

	struct op_jitdump_record record = { type, (uint32_t)(sizeof(record) + size), now() };

	fwrite(&record, sizeof(record), 1, dump.file);
	return 0;
}

static int end_record(void)
{
	bool failed = fflush(dump.file) != 0 || ferror(dump.file);

	pthread_mutex_unlock(&dump.lock);
	return failed ? -1 : 0;
}

op_agent_t op_open_agent(void)
{
	pthread_mutex_lock(&dump.lock);

	bool is_open = open_dump() == 0;

	dump.handles += is_open;
	pthread_mutex_unlock(&dump.lock);
	return is_open ? &dump : NULL;
}

static void leave_place(void *place)
{
	(void)place;
}

int op_close_agent(op_agent_t agent)
{
	pthread_mutex_lock(&dump.lock);

	bool is_open = agent == &dump && dump.handles;

	if (is_open && --dump.handles == 0) {
		tdestroy(dump.by_vma, leave_place);
		tdestroy(dump.by_code, free);
		dump.by_code = NULL;
		dump.by_vma = NULL;
	}
	pthread_mutex_unlock(&dump.lock);
	return is_open ? 0 : fail(EINVAL);
}

static int compare_code(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t)((const struct code_place *)left)->code;
	uintptr_t b = (uintptr_t)((const struct code_place *)right)->code;

	return (a > b) - (a < b);
}

static int compare_vmas(const void *left, const void *right)
{
	uint64_t a = ((const struct code_place *)left)->vma;
	uint64_t b = ((const struct code_place *)right)->vma;

	return (a > b) - (a < b);
}

/* Takes a result of tfind. */
static void forget_place(struct code_place *const *found)
{
	struct code_place *place = found ? *found : NULL;

	if (!place)
		return;
	tdelete(place, &dump.by_code, compare_code);
	tdelete(place, &dump.by_vma, compare_vmas);
	free(place);
}

static void forget_code_at(uint64_t vma)
{
	forget_place(tfind(&(struct code_place){ NULL, vma }, &dump.by_vma, compare_vmas));
}

/*
 * op_write_debug_line_info identifies code by its pointer, so remember the address it runs at. That
 * is needed only if the two differ, and only until the code is unloaded or replaced.
 */
static void remember_place(const void *code, uint64_t vma)
{
	const struct code_place wanted = { code, vma };
	struct code_place *place = (uintptr_t)code == vma ? NULL : malloc(sizeof(*place));

	forget_place(tfind(&wanted, &dump.by_code, compare_code));
	forget_code_at(vma);
	if (!place)
		return;
	*place = wanted;
	if (!tsearch(place, &dump.by_code, compare_code) ||
	    !tsearch(place, &dump.by_vma, compare_vmas))
		forget_place(&place);
}

int op_write_native_code(op_agent_t agent, char const *name, uint64_t vma, void const *code,
			 unsigned int size)
{
	struct op_jitdump_load load = {
		(uint32_t)getpid(), (uint32_t)syscall(SYS_gettid), vma, vma, size, 0
	};
	size_t code_size = code ? size : 0;

	if (!name)
		return fail(EINVAL);
	if (begin_record(agent, OP_JITDUMP_LOAD,
			 (uint64_t)sizeof(load) + strlen(name) + 1 + code_size) < 0)
		return -1;
	load.index = dump.loads++;
	remember_place(code, vma);
	fwrite(&load, sizeof(load), 1, dump.file);
	fwrite(name, strlen(name) + 1, 1, dump.file);
	if (code)
		fwrite(code, 1, code_size, dump.file);
	return end_record();
}

int op_write_debug_line_info(op_agent_t agent, void const *code, size_t count,
			     struct debug_line_info const *lines)
{
	struct op_jitdump_lines header = { (uintptr_t)code, count };
	uint64_t size = sizeof(header);

	if (count && !lines)
		return fail(EINVAL);
	for (size_t i = 0; i < count; i++)
		size += sizeof(struct op_jitdump_line) + strlen(lines[i].filename ?: "") + 1;
	if (begin_record(agent, OP_JITDUMP_LATE_LINES, size) < 0)
		return -1;

	struct code_place **known =
		tfind(&(struct code_place){ code, 0 }, &dump.by_code, compare_code);

	if (known)
		header.address = (*known)->vma;
	fwrite(&header, sizeof(header), 1, dump.file);
	for (size_t i = 0; i < count; i++) {
		struct op_jitdump_line line = { lines[i].vma, lines[i].lineno, 0 };
		const char *file = lines[i].filename ?: "";

		fwrite(&line, sizeof(line), 1, dump.file);
		fwrite(file, strlen(file) + 1, 1, dump.file);
	}
	return end_record();
}

int op_unload_native_code(op_agent_t agent, uint64_t vma)
{
	if (begin_record(agent, OP_JITDUMP_UNLOAD, sizeof(vma)) < 0)
		return -1;
	forget_code_at(vma);
	fwrite(&vma, sizeof(vma), 1, dump.file);
	return end_record();
}

int op_major_version(void)
{
	return 1;
}

int op_minor_version(void)
{
	return 0;
}
