#include "pp/packages/control.h"

#include "libutil/text.h"

static void take_field(char *line, const char *label, char **field)
{
	if (*line == *label && op_after_prefix(line, label))
		op_replace_string(field, op_trim(line + strlen(label)));
}

static void finish_stanza(struct op_stanza *stanza, op_stanza_visitor *visit, void *context)
{
	struct op_os_package *package = &stanza->package;

	if (package->name) {
		/*
		 * The source is left out if it has the same name, and may have a version after it.
		 */
		package->source = package->source ?: op_strdup(package->name);
		*strchrnul(package->source, ' ') = '\0';
		visit(stanza, context);
	}
	op_os_package_deinit(package);
	free(op_take(&stanza->build_ids));
}

void op_visit_stanzas(FILE *file, op_stanza_visitor *visit, void *context)
{
	struct op_stanza stanza = { 0 };
	auto_free char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, file) > 0) {
		/*
		 * The name comes first. Files that were joined may lack the blank line before it.
		 */
		if (*line == 'P' && op_after_prefix(line, "Package:"))
			finish_stanza(&stanza, visit, context);
		take_field(line, "Package:", &stanza.package.name);
		take_field(line, "Version:", &stanza.package.version);
		take_field(line, "Architecture:", &stanza.package.architecture);
		take_field(line, "Source:", &stanza.package.source);
		take_field(line, "Build-Ids:", &stanza.build_ids);
	}
	finish_stanza(&stanza, visit, context);
}
