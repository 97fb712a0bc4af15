/* What the keys of daemonrc mean: as opcontrol's options, in --status, and to oprofiled. */
#ifndef DAEMON_OPCONTROL_SETUP_H
#define DAEMON_OPCONTROL_SETUP_H

#include "daemon/common/settings.h"
#include "libutil/key_file.h"

/* The options that change settings have ids from this one up. */
enum { OP_OPTION_FIRST_SETTING = 100 };

extern const struct poptOption op_setup_options[];

/* The settings given on a command line. */
struct op_setup_changes {
	struct op_key_file values;
	struct op_words events;
};

/* Checks the value, and notes it in changes. */
int op_setup_option(struct op_setup_changes *changes, int id, const char *value,
		    struct op_error *err);
int op_setup_apply(struct op_key_file *rc, const struct op_setup_changes *changes,
		   struct op_error *err);
void op_setup_changes_deinit(struct op_setup_changes *changes);

/* Checks every key. An error names the file and the line. */
int op_setup_to_settings(const struct op_key_file *rc, struct op_settings *settings,
			 struct op_error *err);

/* Adds the options that make oprofiled use these settings. */
void op_setup_to_arguments(const struct op_key_file *rc, struct op_words *arguments);

void op_setup_print(const struct op_key_file *rc, FILE *out);

#define OP_KEY_SESSION_DIR "SESSION_DIR"

bool op_setup_starts_paused(const struct op_key_file *rc);

#endif
