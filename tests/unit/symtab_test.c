#include "libop/image/kernel/kallsyms.h"
#include "libop/image/short_types.h"
#include "libop/store/image_store.h"
#include "tests/unit/unit.h"

static const char *name_at(const struct op_symtab *symtab, uint64_t address)
{
	const struct op_symbol_range *range = op_symtab_find(symtab, address);

	return range ? op_symtab_name(symtab, range) : "-";
}

/* A size of 0 makes it sizeless, in a section that ends at 1000. */
static void add(struct op_symtab *symtab, struct op_raw_symbols *symbols, const char *name,
		uint64_t address, uint64_t size, enum op_binding binding)
{
	struct op_raw_symbol raw = { address, size ? address + size : 1000,
				     op_symtab_add_name(symtab, name, strlen(name)), binding,
				     !size };

	op_vector_push(symbols, raw);
}

TEST(symbols_own_their_size_and_no_more)
{
	auto_symtab struct op_symtab symtab = { 0 };
	auto_vector struct op_raw_symbols symbols = { 0 };

	add(&symtab, &symbols, "inner", 120, 10, OP_BIND_LOCAL);
	add(&symtab, &symbols, "outer", 100, 50, OP_BIND_GLOBAL);
	add(&symtab, &symbols, "label", 140, 0, OP_BIND_MARKER);
	add(&symtab, &symbols, "assembly", 200, 0, OP_BIND_GLOBAL);
	add(&symtab, &symbols, "__libc_malloc", 300, 10, OP_BIND_GLOBAL);
	add(&symtab, &symbols, "malloc", 300, 10, OP_BIND_WEAK);
	add(&symtab, &symbols, "local", 300, 10, OP_BIND_LOCAL);
	op_symtab_build(&symtab, &symbols);

	assert_string_equal(name_at(&symtab, 99), "-");
	assert_string_equal(name_at(&symtab, 119), "outer");
	assert_string_equal(name_at(&symtab, 120), "inner");
	assert_string_equal(name_at(&symtab, 145), "outer");
	assert_int_equal(op_symtab_find(&symtab, 145)->entry, 100);
	assert_string_equal(name_at(&symtab, 150), "-");
	assert_string_equal(name_at(&symtab, 299), "assembly");
	assert_string_equal(name_at(&symtab, 300), "malloc");
	assert_string_equal(name_at(&symtab, 310), "-");
}

TEST(kallsyms_may_be_unsorted_and_have_bad_lines)
{
	auto_symtab struct op_symtab symtab = { 0 };
	struct op_error err;

	write_text("proc/kallsyms", "0000000000000000 A fixed_percpu_data\n"
				    "ffffffff81000200 t later\n"
				    "ffffffff81000000 T _stext\n"
				    "nonsense\n"
				    "ffffffff81000180 t\n"
				    "ffffffff81000100 T __sched_text_start\n"
				    "ffffffff81000100 t __schedule\n"
				    "ffffffff81000300 T _etext\n"
				    "ffffffff81000400 t init_only\n"
				    "ffffffff81000280 t intruder\t[module]\n");
	assert_ok(op_kallsyms_read_kernel(".", OP_PLAINEST_ALIAS, &symtab, &err));
	assert_string_equal(name_at(&symtab, 0x1ff), "__schedule");
	assert_string_equal(name_at(&symtab, 0x2ff), "later");
	assert_string_equal(name_at(&symtab, 0x400), "-");
}

TEST(hidden_kallsyms_give_no_symbols_and_the_fix)
{
	auto_symtab struct op_symtab symtab = { 0 };
	struct op_error err;

	write_text("proc/kallsyms", "0000000000000000 T _stext\n0000000000000000 T _etext\n");
	write_text("proc/sys/kernel/kptr_restrict", "2\n");
	assert_fails(op_kallsyms_read_kernel(".", OP_PLAINEST_ALIAS, &symtab, &err),
		     "sysctl kernel.kptr_restrict=1");
}

TEST(the_store_gives_back_the_symbols_asked_for_and_few_others)
{
	auto_symtab struct op_symtab symtab = { .source = OP_SYMBOLS_FULL };
	auto_symtab struct op_symtab loaded = { 0 };
	auto_vector struct op_raw_symbols symbols = { 0 };
	struct op_image_id id = op_image_id_of_bytes("x", 1);
	struct op_ownership ownership = op_own_files();
	const uint64_t offsets[] = { 16 * 4999, 16 * 128 + 3, 1 << 30 };
	auto_close int here = open(".", O_RDONLY);
	struct op_error err;

	op_vector_push(&symtab.segments, ((struct op_code_segment){ 0, 80000, 0x400000 }));
	for (unsigned i = 0; i < 5000; i++) {
		auto_free char *name = op_format("f%u", i);

		add(&symtab, &symbols, name, 0x400000 + 16 * i, 8, OP_BIND_GLOBAL);
	}
	op_symtab_build(&symtab, &symbols);
	assert_ok(op_image_store_keep_symbols(here, &id, &symtab, &ownership, NULL, &err));
	assert_ok(op_image_store_load_symbols(here, &id, offsets, 3, &loaded, &err));
	assert_string_equal(name_at(&loaded, 0x400000 + offsets[0]), "f4999");
	assert_string_equal(name_at(&loaded, 0x400000 + offsets[1]), "f128");
	assert_in_range(loaded.ranges.count, 2, 500);
}

TEST(smart_names_drop_only_what_goes_without_saying)
{
	static const char *const cases[][2] = {
		{ "f(std::vector<int, std::allocator<int> >&, int)", "f(vector<int>&, int)" },
		{ "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> "
		  ">::size()",
		  "string::size()" },
		{ "std::map<int, long, std::less<int>, std::allocator<std::pair<int const, long> > "
		  ">",
		  "map<int, long>" },
		{ "std::set<int, std::less<int>, Arena<int> >", "set<int, less<int>, Arena<int>>" },
		{ "Own<int, std::less<int> >", "Own<int, less<int>>" },
		{ "mystd::f<void (int, char)>(A<1>)", "mystd::f<void (int, char)>(A<1>)" },
		{ "bool std::operator< <int>(A, B)", "bool operator< <int>(A, B)" },
		{ "cut<short, ", "cut<short, " },
	};

	for (size_t i = 0; i < OP_COUNT_OF(cases); i++) {
		auto_free char *name = op_shorten_types(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
	}
}
