/*
 * Reading the ELF file behind a sampled image. Its file system may never answer, so each step is an
 * errand, and all that the steps touch belongs to this object.
 */
#ifndef DAEMON_STORE_SAMPLED_FILE_H
#define DAEMON_STORE_SAMPLED_FILE_H

#include "daemon/machine/images/live_image.h"
#include "libop/image/elf/elf_file.h"

/* A file as fstat sees it. While this stays the same, so does its content. */
struct op_file_stamp {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	uint64_t changed;
};

/* The binary itself, or its separate debug file. */
struct op_elf_part {
	int fd; /* -1 if there is none */
	Elf *elf;
	struct op_file_stamp stamp;
	struct op_digest fingerprint;
	bool has_dwarf;
	bool is_packaged; /* a report can find it again, or its package */
};

struct op_sampled_file {
	const struct op_host *host;
	struct op_live_image *image;
	struct op_image_user user;

	struct op_elf_part binary; /* opened by op_sampled_file_open */
	struct op_elf_part debug; /* this and the id are set by op_sampled_file_identify */
	struct op_image_id id;
	struct op_symtab symtab; /* set by op_sampled_file_read_symbols */

	/* The arguments and the result of the errand that is running. */
	bool by_content;
	bool with_debug_file;
	const struct op_elf_part *copied;
	int copy_fd;
	int result;
	struct op_error err;
};

struct op_sampled_file *op_sampled_file_create(const struct op_host *host,
					       struct op_live_image *image,
					       const struct op_image_user *user);

/* These all take the address of the pointer, and make it NULL if a step had to be left behind. */
void op_sampled_file_close(struct op_sampled_file **file);
int op_sampled_file_open(struct op_sampled_file **file, struct op_error *err);

/* By its build-id if it has one, unless by_content. Also looks for its debug file. */
int op_sampled_file_identify(struct op_sampled_file **file, bool by_content, struct op_error *err);

int op_sampled_file_read_symbols(struct op_sampled_file **file, bool with_debug_file,
				 struct op_error *err);

/* Copies one of its parts into an empty file. */
int op_sampled_file_copy(struct op_sampled_file **file, const struct op_elf_part *part, int to_fd,
			 struct op_error *err);

#endif
