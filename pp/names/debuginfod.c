#include "pp/names/debuginfod.h"

#include <dlfcn.h>
#ifdef HAVE_ELFUTILS_DEBUGINFOD_H
#include <elfutils/debuginfod.h>
#endif

#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

static char *find_in_cache(const struct op_image_id *id)
{
	const char *home = getenv("HOME") ?: "";
	auto_free char *user_cache = op_format("%s/.cache", home);
	auto_free char *usual =
		op_format("%s/debuginfod_client", getenv("XDG_CACHE_HOME") ?: user_cache);
	auto_free char *path =
		op_format("%s/%s/debuginfo", getenv("DEBUGINFOD_CACHE_PATH") ?: usual,
			  op_image_id_show(id).text);
	struct stat status;

	/* An empty file stands for a download that failed. */
	return stat(path, &status) == 0 && status.st_size ? op_take(&path) : NULL;
}

#ifdef HAVE_ELFUTILS_DEBUGINFOD_H

/* The download under way. The library calls back on our own thread. */
static struct {
	const char *label;
	bool is_announced;
} download;

static int show_progress(debuginfod_client *client, long done, long total)
{
	(void)client;
	if (!download.is_announced)
		op_log("asking debuginfod for the debug file of %s", download.label);
	download.is_announced = true;
	if (isatty(STDERR_FILENO) && total > 0)
		fprintf(stderr, "\r%s of %s\033[K", op_show_size((uint64_t)done).text,
			op_show_size((uint64_t)total).text);
	return 0;
}

#define LOOK_UP(library, name) ((typeof(name) *)dlsym(library, #name))

/* The library is loaded on demand, since its dozens of dependencies would slow every report. */
static char *fetch(const struct op_image_id *id, const char *label)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	debuginfod_client *client = library ? LOOK_UP(library, debuginfod_begin)() : NULL;
	char *path = NULL;

	if (!client) {
		op_log("DEBUGINFOD_URLS is not used for %s: libdebuginfod is not installed", label);
		return NULL;
	}
	download.label = label;
	download.is_announced = false;
	LOOK_UP(library, debuginfod_set_progressfn)(client, show_progress);

	int fd = LOOK_UP(library, debuginfod_find_debuginfo)(client, id->bytes, id->size, &path);

	if (download.is_announced && isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
	if (fd >= 0)
		op_log("downloaded the debug file of %s", label);
	else if (fd != -ENOENT)
		op_log("debuginfod failed for %s: %s", label, strerror(-fd));
	op_close(&fd);
	LOOK_UP(library, debuginfod_end)(client);
	return path;
}

#else

static char *fetch(const struct op_image_id *id, const char *label)
{
	(void)id;
	op_log("DEBUGINFOD_URLS is not used for %s: opscope was built without libdebuginfod",
	       label);
	return NULL;
}

#endif

char *op_debuginfod_find(const struct op_image_id *id, const char *label)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (id->kind != OP_ID_BUILD_ID)
		return NULL;
	return find_in_cache(id) ?: (servers && *servers ? fetch(id, label) : NULL);
}
