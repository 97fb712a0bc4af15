/*
 * symbolize FILE: for each address on stdin, prints the function and FILE:LINE of each frame, and
 * then a blank line.
 */
#include <fcntl.h>

#include "pp/names/source_map.h"

int main(int argc, char **argv)
{
	auto_close int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	auto_vector struct op_source_frames frames = { 0 };
	struct op_error err;
	struct op_source_map *map = op_source_map_open(fd, fd, true, &err);
	char line[32];

	if (!map) {
		fprintf(stderr, "%s\n", err.message);
		return EXIT_FAILURE;
	}
	while (fgets(line, sizeof(line), stdin)) {
		op_source_map_frames(map, strtoull(line, NULL, 16), &frames);
		op_each (frame, &frames)
			printf("%s\n%s:%u\n", frame->function ?: "??", frame->file ?: "??",
			       frame->line);
		putchar('\n');
	}
	if (op_source_map_shortcoming(map))
		fprintf(stderr, "%s\n", op_source_map_shortcoming(map));
	op_source_map_close(map);
	return EXIT_SUCCESS;
}
