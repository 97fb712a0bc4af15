#include "daemon/host/live/threads.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include "libutil/file.h"

bool op_read_schedstat(int32_t pid, int32_t tid, struct op_schedstat *counts)
{
	char text[96];

	snprintf(text, sizeof(text), "/proc/%d/task/%d/schedstat", pid, tid);

	auto_close int fd = open(text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	char *rest = text;

	if (size <= 0)
		return false;
	text[size] = '\0';
	counts->running_ns = strtoull(rest, &rest, 10);
	counts->runnable_ns = strtoull(rest, &rest, 10);
	counts->serial = strtoull(rest, &rest, 10) + 1;
	return true;
}

size_t op_read_spans(int32_t tid, const struct op_memory_span *spans, size_t count, void *bytes)
{
	struct iovec local = { .iov_base = bytes };
	struct iovec remote[OP_MOST_GATHERED_SPANS];

	count = OP_MIN(count, OP_MOST_GATHERED_SPANS);
	for (size_t i = 0; i < count; i++) {
		// NOLINTNEXTLINE(performance-no-int-to-ptr)
		remote[i] = (struct iovec){ (void *)(uintptr_t)spans[i].address,
					    (size_t)spans[i].size };
		local.iov_len += remote[i].iov_len;
	}
	return (size_t)OP_MAX(process_vm_readv(tid, &local, 1, remote, count, 0), 0);
}

/*
 * The stack may end within the range. process_vm_readv returns only whole spans, so use one for
 * each page.
 */
size_t op_read_pages(int32_t tid, uint64_t address, void *bytes, size_t size)
{
	enum { PAGE = 4096, MOST_PAGES = 17 };
	struct op_memory_span pages[MOST_PAGES];
	size_t count = 0;

	for (uint64_t at = address; at - address < size && count < MOST_PAGES; count++) {
		pages[count] = (struct op_memory_span){ at, OP_MIN(PAGE - at % PAGE,
								   size - (at - address)) };
		at += pages[count].size;
	}
	return op_read_spans(tid, pages, count, bytes);
}

/*
 * glibc registers a robust futex list that lies in each thread's struct pthread. Its address gives
 * us the struct's.
 */
uint64_t op_find_thread_pointer(int32_t tid)
{
#ifdef __x86_64__
	enum { LIST_OFFSET = 0x2e0 };
#else
	enum { LIST_OFFSET = 0 };
#endif
	uintptr_t list = 0;
	size_t size;

	if (syscall(SYS_get_robust_list, tid, &list, &size) < 0 || !list)
		return 0;
	return list - LIST_OFFSET;
}
