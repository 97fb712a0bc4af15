/* Looks like a HotSpot of a version that does not exist, and runs code that it has made. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

struct field {
	const char *type;
	const char *name;
	int32_t is_static;
	const void *address;
};

static const int version = 99;
static const struct field fields[] = { { "Abstract_VM_Version", "_vm_major_version", 1, &version },
				       { 0 } };

const struct field *gHotSpotVMStructs = fields;
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct field);
uint64_t gHotSpotVMStructEntryTypeNameOffset = offsetof(struct field, type);
uint64_t gHotSpotVMStructEntryFieldNameOffset = offsetof(struct field, name);
uint64_t gHotSpotVMStructEntryIsStaticOffset = offsetof(struct field, is_static);
uint64_t gHotSpotVMStructEntryOffsetOffset;
uint64_t gHotSpotVMStructEntryAddressOffset = offsetof(struct field, address);
const struct field *gHotSpotVMTypes = &fields[1];
uint64_t gHotSpotVMTypeEntryArrayStride;
uint64_t gHotSpotVMTypeEntryTypeNameOffset;
uint64_t gHotSpotVMTypeEntrySizeOffset;

int main(void)
{
	/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return 1;
	memcpy(page, code, sizeof(code));
	while (clock() < CLOCKS_PER_SEC / 3)
		((void (*)(long))page)(1000000);
	return 0;
}
