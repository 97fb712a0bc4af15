#include "daemon/notices.h"

#include "libutil/log.h"

enum { MAX_NOTICES = 100 };

void op_notices_deinit(struct op_notices *notices)
{
	op_notice_list_deinit(&notices->list);
}

static bool was_given(const struct op_notice_list *list, const char *text)
{
	op_each (notice, list) {
		if (strcmp(notice->text, text) == 0)
			return true;
	}
	return false;
}

void op_notify(struct op_notices *notices, enum op_notice_level level, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	pthread_mutex_lock(&notices->lock);
	if (notices->list.count == MAX_NOTICES - 1)
		op_replace_string(&text, "there were more notices than these");
	if (notices->list.count < MAX_NOTICES && !was_given(&notices->list, text)) {
		op_vector_push(&notices->list, ((struct op_notice){ level, op_strdup(text) }));
		op_log("%s", text);
	}
	pthread_mutex_unlock(&notices->lock);
}

bool op_notices_catch_up(struct op_notices *notices, struct op_notice_list *copy)
{
	size_t had = copy->count;

	pthread_mutex_lock(&notices->lock);
	while (copy->count < notices->list.count) {
		struct op_notice notice = notices->list.items[copy->count];

		notice.text = op_strdup(notice.text);
		op_vector_push(copy, notice);
	}
	pthread_mutex_unlock(&notices->lock);
	return copy->count > had;
}
