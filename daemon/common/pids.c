#include "daemon/common/pids.h"

#include "libutil/text.h"
#include "libutil/units.h"

int op_pids_add_list(struct op_pids *pids, const char *list, struct op_error *err)
{
	auto_words struct op_words words = { 0 };

	op_words_add_list(&words, list);
	op_each (word, &words) {
		uint64_t id;

		if (op_parse_number(*word, 1, INT32_MAX, &id, err) < 0)
			return -1;
		op_vector_push(pids, (int32_t)id);
	}
	return words.count ? 0 :
			     op_fail(err, "the list is empty; give ids with commas between them");
}
