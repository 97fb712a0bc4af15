#include "daemon/source/perf/build_id_leak.h"

#include <elf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "daemon/source/perf/open.h"
#include "daemon/source/perf/ring.h"
#include "libutil/file.h"

/* The smallest ELF file in which the kernel finds a build-id. */
struct tiny_elf {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Nhdr note;
	char owner[sizeof(ELF_NOTE_GNU)];
	uint8_t build_id[20];
	uint8_t padding[12]; /* some kernels overlook a note that ends with its segment */
};

/* An event that gets records of this thread's mappings. */
struct listener {
	int fd;
	struct op_ring ring;
};

static int create_tiny_elf(void)
{
	const struct tiny_elf elf = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
			    .e_type = ET_DYN,
			    .e_phoff = offsetof(struct tiny_elf, segment),
			    .e_phentsize = sizeof(elf.segment),
			    .e_phnum = 1 },
		.segment = { .p_type = PT_NOTE,
			     .p_offset = offsetof(struct tiny_elf, note),
			     .p_filesz = sizeof(elf) - offsetof(struct tiny_elf, note) },
		.note = { sizeof(elf.owner), sizeof(elf.build_id), NT_GNU_BUILD_ID },
		.owner = ELF_NOTE_GNU,
		.build_id = { 1 },
	};
	auto_close int fd = memfd_create("opscope-probe", MFD_CLOEXEC);

	return fd < 0 || op_write_all(fd, &elf, sizeof(elf)) < 0 ? -1 : op_take_fd(&fd);
}

static bool listener_init(struct listener *listener, bool wants_build_ids)
{
	struct perf_event_attr attr = op_ring_owner_attr(0);

	attr.mmap_data = 1;
	attr.mmap2 = 1;
	attr.build_id = wants_build_ids;
	listener->fd = op_open_event(&attr, 0, -1, -1);
	return listener->fd >= 0 &&
	       op_ring_map(&listener->ring, listener->fd, (size_t)getpagesize(), 0) == 0;
}

static void listener_deinit(struct listener *listener)
{
	op_ring_unmap(&listener->ring);
	op_close(&listener->fd);
}

/* The header of its first record, or zeros. */
static struct perf_event_header first_header(struct listener *listener)
{
	struct perf_event_header header = { 0 };
	uint64_t time;

	op_ring_refresh(&listener->ring);
	if (op_ring_peek(&listener->ring, &time))
		memcpy(&header, listener->ring.data, sizeof(header));
	return header;
}

/*
 * The trial must not do the harm that it looks for. Its events are on this thread, so those on
 * whole CPUs are served before them. The file is mapped as data, which few profilers listen for.
 * One that does sees a memfd, whose major device number of 0 reads as an empty build-id.
 */
bool op_build_ids_are_harmless(void)
{
	op_auto(listener_deinit) struct listener bystander = { .fd = -1 };
	op_auto(listener_deinit) struct listener asker = { .fd = -1 };
	auto_close int file = create_tiny_elf();

	/* The kernel serves a thread's newest event first. */
	if (file < 0 || !listener_init(&bystander, false) || !listener_init(&asker, true))
		return false;
	ioctl(bystander.fd, PERF_EVENT_IOC_ENABLE, 0);
	ioctl(asker.fd, PERF_EVENT_IOC_ENABLE, 0);

	void *mapped = mmap(NULL, sizeof(struct tiny_elf), PROT_READ, MAP_PRIVATE, file, 0);

	ioctl(asker.fd, PERF_EVENT_IOC_DISABLE, 0);
	if (mapped == MAP_FAILED)
		return false;
	munmap(mapped, sizeof(struct tiny_elf));

	struct perf_event_header asked = first_header(&asker);
	struct perf_event_header overheard = first_header(&bystander);

	return (asked.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) &&
	       overheard.type == PERF_RECORD_MMAP2 &&
	       !(overheard.misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
}
