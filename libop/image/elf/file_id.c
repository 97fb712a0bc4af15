#include "libop/image/elf/file_id.h"

#include <sys/stat.h>

#include "libop/image/elf/elf_file.h"
#include "libutil/units.h"

/* Without a limit, any user could keep the collector busy hashing a huge file. */
#define MAX_HASHED_SIZE (2 * OP_GIB)

int op_image_id_of_content(int fd, struct op_image_id *id)
{
	struct op_digest digest;
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -1;
	if ((uint64_t)status.st_size > MAX_HASHED_SIZE) {
		errno = EFBIG;
		return -1;
	}
	if (op_digest_file(fd, (uint64_t)status.st_size, &digest) < 0)
		return -1;
	*id = op_image_id_of_digest(digest);
	return 0;
}

int op_image_id_of_file(int fd, struct op_image_id *id)
{
	*id = op_elf_build_id_of_fd(fd);
	return id->kind == OP_ID_NONE ? op_image_id_of_content(fd, id) : 0;
}

int op_image_id_like(int fd, const struct op_image_id *model, struct op_image_id *id)
{
	return model->kind == OP_ID_HASH ? op_image_id_of_content(fd, id) :
					   op_image_id_of_file(fd, id);
}
