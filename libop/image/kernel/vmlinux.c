#include "libop/image/kernel/vmlinux.h"

#include "libop/image/elf/elf_file.h"
#include "libutil/file.h"

/* Boot images: x86's bzImage, EFI stubs, arm64's Image, ARM's zImage, U-Boot's, and plain gzip. */
static bool is_boot_image(int fd)
{
	static const struct {
		uint64_t offset;
		const char *magic;
	} marks[] = { { 0x202, "HdrS" },	 { 0, "MZ" },
		      { 0x38, "ARMd" },		 { 0x24, "\x18\x28\x6f\x01" },
		      { 0, "\x27\x05\x19\x56" }, { 0, "\x1f\x8b" } };
	char bytes[4];

	for (size_t i = 0; i < OP_COUNT_OF(marks); i++) {
		if (op_read_at(fd, bytes, sizeof(bytes), marks[i].offset) == 0 &&
		    memcmp(bytes, marks[i].magic, strlen(marks[i].magic)) == 0)
			return true;
	}
	return false;
}

int op_vmlinux_open(const char *path, const struct op_image_id *kernel, struct op_error *err)
{
	auto_close int fd = op_open_regular(AT_FDCWD, path, 0, NULL);

	if (fd < 0)
		return op_fail_os(err, errno, "cannot open %s", path);

	auto_elf Elf *elf = op_elf_open(fd, err);

	if (!elf && is_boot_image(fd))
		return op_fail(err,
			       "%s is a compressed boot image (vmlinuz), not the vmlinux that the "
			       "kernel's debug package has",
			       path);
	if (!elf)
		return op_fail(err, "%s is not an ELF file", path);
	if (kernel->kind != OP_ID_BUILD_ID)
		return op_fail(err, "%s cannot be checked, because the kernel shows no build-id",
			       path);

	struct op_image_id id = op_elf_build_id(elf);

	if (!op_image_id_equal(&id, kernel))
		return op_fail(err, "%s does not match the kernel (its build-id is %s, not %s)",
			       path, id.kind ? op_image_id_show(&id).text : "missing",
			       op_image_id_show(kernel).text);
	return op_take_fd(&fd);
}

void op_vmlinux_candidates(const char *root, const char *release, struct op_words *paths)
{
	static const char *const places[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/usr/lib/debug/usr/lib/modules/", "/vmlinux.debug" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};

	for (size_t i = 0; i < OP_COUNT_OF(places); i++)
		op_vector_push(paths,
			       op_format("%s%s%s%s", root, places[i][0], release, places[i][1]));
}
