#include "daemon/common/notices.h"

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

static void leave_one_out(struct op_notices *notices)
{
	struct op_notice_list *list = &notices->list;
	size_t chosen = notices->lasting;

	while (chosen < list->count && list->items[chosen].level != OP_NOTE)
		chosen++;
	if (chosen == list->count)
		chosen = notices->lasting;
	free(list->items[chosen].text);
	list->count--;
	memmove(&list->items[chosen], &list->items[chosen + 1],
		(list->count - chosen) * sizeof(*list->items));
	notices->left_out++;
}

void op_notify(struct op_notices *notices, enum op_notice_level level, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	pthread_mutex_lock(&notices->lock);
	if (!was_given(&notices->list, text)) {
		op_vector_push(&notices->list, ((struct op_notice){ level, op_strdup(text) }));
		if (notices->list.count > notices->lasting + MAX_NOTICES)
			leave_one_out(notices);
		op_log("%s", text);
	}
	pthread_mutex_unlock(&notices->lock);
}

void op_notices_make_lasting(struct op_notices *notices)
{
	pthread_mutex_lock(&notices->lock);
	notices->lasting = notices->list.count;
	pthread_mutex_unlock(&notices->lock);
}

void op_notices_clear(struct op_notices *notices)
{
	pthread_mutex_lock(&notices->lock);
	while (notices->list.count > notices->lasting)
		free(notices->list.items[--notices->list.count].text);
	notices->left_out = 0;
	notices->clears++;
	pthread_mutex_unlock(&notices->lock);
}

static bool are_equal(const struct op_notice_list *a, const struct op_notice_list *b)
{
	for (size_t i = 0; i < OP_MIN(a->count, b->count); i++) {
		if (strcmp(a->items[i].text, b->items[i].text) != 0)
			return false;
	}
	return a->count == b->count;
}

bool op_notices_catch_up(struct op_notices *notices, struct op_notice_list *copy)
{
	op_auto(op_notice_list_deinit) struct op_notice_list before = *copy;

	*copy = (struct op_notice_list){ 0 };
	pthread_mutex_lock(&notices->lock);
	op_each (notice, &notices->list)
		op_vector_push(copy,
			       ((struct op_notice){ notice->level, op_strdup(notice->text) }));
	if (notices->left_out) {
		char *text = op_format("the log has earlier notices that are left out here (%zu)",
				       notices->left_out);

		op_vector_push(copy, ((struct op_notice){ OP_NOTE, text }));
	}
	pthread_mutex_unlock(&notices->lock);
	return !are_equal(&before, copy);
}
