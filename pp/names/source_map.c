#include "pp/names/source_map.h"

#include "pp/names/go_lines.h"

/* Go's table comes first, so that a program has the same lines whether or not it is stripped. */
struct op_source_map {
	struct op_go_lines *go;
	struct op_debug_info *dwarf;
	char *why_only_go; /* NULL if there is DWARF */
	bool lacked_a_line;
	bool lost_go_calls;
};

struct op_source_map *op_source_map_open(int dwarf_fd, int code_fd, bool with_lines,
					 struct op_error *err)
{
	struct op_source_map *map = op_new(struct op_source_map);

	if (code_fd >= 0)
		map->go = op_go_lines_open(code_fd);
	if (dwarf_fd >= 0)
		map->dwarf = op_debug_info_open(dwarf_fd, with_lines, err);
	else
		op_error_set(err, 0, "build it without -s and -w, or install its debug package");
	if (map->dwarf)
		return map;
	if (!map->go) {
		op_source_map_close(map);
		return NULL;
	}
	map->why_only_go = op_format("only its Go code has lines: %s", err->message);
	return map;
}

void op_source_map_close(struct op_source_map *map)
{
	if (!map)
		return;
	op_debug_info_close(map->dwarf);
	op_go_lines_close(map->go);
	free(map->why_only_go);
	free(map);
}

struct op_debug_info *op_source_map_dwarf(const struct op_source_map *map)
{
	return map->dwarf;
}

struct op_source_frame op_source_map_line(struct op_source_map *map, uint64_t address)
{
	struct op_source_frame frame = { 0 };

	if (map->go && op_go_lines_line(map->go, address, &frame))
		return frame;
	if (map->dwarf)
		return op_debug_info_line(map->dwarf, address);
	map->lacked_a_line = true;
	return (struct op_source_frame){ 0 };
}

void op_source_map_frames(struct op_source_map *map, uint64_t address,
			  struct op_source_frames *frames)
{
	struct op_source_frame frame = { 0 };

	if (map->go && op_go_lines_frames(map->go, address, frames))
		return;
	if (map->dwarf) {
		op_debug_info_frames(map->dwarf, address, frames);
		return;
	}
	if (map->go && op_go_lines_line(map->go, address, &frame))
		map->lost_go_calls = true;
	frames->count = 0;
	op_vector_push(frames, frame);
}

const char *op_source_map_shortcoming(const struct op_source_map *map)
{
	if (map->lost_go_calls)
		return "its Go function table is damaged, or is from a version after 1.26";
	return map->dwarf ? op_debug_info_shortcoming(map->dwarf) : NULL;
}

const char *op_source_map_why_only_go(const struct op_source_map *map)
{
	return map->lacked_a_line ? map->why_only_go : NULL;
}
