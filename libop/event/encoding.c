#include "libop/event/encoding.h"

#include "libutil/text.h"

struct op_encoding *op_encodings_add(struct op_encodings *list, const struct op_encoding *encoding)
{
	struct op_encoding copy = *encoding;

	copy.cpus = (struct op_cpu_list){ 0 };
	op_each (cpu, &encoding->cpus)
		op_vector_push(&copy.cpus, *cpu);
	op_vector_push(list, copy);
	return &list->items[list->count - 1];
}

void op_encodings_deinit(struct op_encodings *list)
{
	op_each (encoding, list)
		op_vector_deinit(&encoding->cpus);
	op_vector_deinit(list);
}

const struct op_encoding *op_encoding_for_cpu(const struct op_encodings *list, int cpu)
{
	op_each (encoding, list) {
		if (encoding->scope == OP_ALL_CORES || op_cpu_list_contains(&encoding->cpus, cpu))
			return encoding;
	}
	return NULL;
}

char *op_encodings_describe_cores(const struct op_encodings *list)
{
	auto_words struct op_words kinds = { 0 };

	op_each (encoding, list) {
		auto_free char *cpus = op_cpu_list_show(&encoding->cpus);

		if (encoding->scope != OP_ALL_CORES)
			op_vector_push(&kinds, op_format("%s (CPUs %s)", encoding->pmu, cpus));
	}
	return op_words_join(&kinds, " and ");
}
