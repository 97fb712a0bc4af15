/*
 * Takes page faults in one hot function and in 24 small ones, each of which has about 0.4% of them.
 * Counting faults gives the same shares in every run.
 */
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HOT_PAGES = 1800, SMALL_PAGES = 8, ALL_PAGES = HOT_PAGES + 24 * SMALL_PAGES };

static volatile char *next_page;
static size_t page_size;

#define TOUCHER(name, pages)                             \
	__attribute__((noinline)) static void name(void) \
	{                                                \
		for (int i = 0; i < (pages); i++) {      \
			*next_page = 1;                  \
			next_page += page_size;          \
		}                                        \
	}

#define FOUR(each, name) each(name##0) each(name##1) each(name##2) each(name##3)
#define EACH_SMALL(each) \
	FOUR(each, a) FOUR(each, b) FOUR(each, c) FOUR(each, d) FOUR(each, e) FOUR(each, f)
#define DEFINE(name) TOUCHER(name, SMALL_PAGES)
#define CALL(name) name();

TOUCHER(hot, HOT_PAGES)
EACH_SMALL(DEFINE)

int main(void)
{
	page_size = (size_t)sysconf(_SC_PAGESIZE);

	void *pages = mmap(NULL, ALL_PAGES * page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	madvise(pages, ALL_PAGES * page_size, MADV_NOHUGEPAGE);
	next_page = pages;
	hot();
	EACH_SMALL(CALL)
	return 0;
}
