/* The symbols are from g++ 12, rustc 1.95, gdc 12 and Free Pascal 3.2.2, or are damaged ones. */
#include "libop/image/demangle.h"
#include "tests/unit/unit.h"

struct example {
	const char *symbol;
	const char *shown; /* NULL if the symbol is shown as it is */
};

static void expect_names(enum op_name_style style, const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		auto_free char *name = op_styled_name(examples[i].symbol, style);

		assert_string_equal(name ?: examples[i].symbol,
				    examples[i].shown ?: examples[i].symbol);
	}
}

static const struct example rust[] = {
	{ "_ZN1r13gr$uf6$$udf$e17h681a46c05f68c07dE", "r::größe" },
	{ "_ZN1r13gr$uf6$$udf$e17h681a46c05f68c07dE.llvm.123@plt", "r::größe@plt" },
	{ "_ZN1r22Gr$uf6$$udf$e$LT$T$GT$22_$u65b0$$u3057$$u3044$17h01fbe445080c3caeE",
	  "r::Größe<T>::新しい" },
	{ "_ZN1r10_$u10437$x28_$u7b$$u7b$closure$u7d$$u7d$17hc3084ace7270a76eE",
	  "r::𐐷x::{{closure}}" },
	{ "_ZN123_$LT$$LP$u8$C$$RF$$u5b$u16$u3b$$u20$3$u5d$$C$$BP$const$u20$i8$C$fn$LP$u8$RP$$u20$."
	  "$GT$$u20$u8$RP$$u20$as$u20$r..Ma$udf$$GT$4wert17hb7d92118b4256353E",
	  "<(u8,&[u16; 3],*const i8,fn(u8) -> u8) as r::Maß>::wert" },
	{ "_RNvCs6GmmlP4bgsG_1ru9gre_6ka8i", "r::größe" },
	{ "_RNvMs_Cs6GmmlP4bgsG_1rINtB4_u9Gre_6ka8imEu10n8jub8830aB4_", "<r::Größe<u32>>::新しい" },

	/* Escapes for a control character, a surrogate or no character at all are not decoded. */
	{ "_ZN6a$u1b$17h681a46c05f68c07dE", "a$u1b$::h681a46c05f68c07d" },
	{ "_ZN8a$ud800$17h681a46c05f68c07dE", "a$ud800$::h681a46c05f68c07d" },
	{ "_ZN10a$u110000$17h681a46c05f68c07dE", "a$u110000$::h681a46c05f68c07d" },
	{ "_ZN99999999999999999999a17h681a46c05f68c07dE", NULL },
};

static const struct example d[] = {
	{ "_Dmain", "D main" },
	{ "_D3app7größe1C1fMFiAyaZi", "app.größe.C.f(int, immutable(char)[])" },
	{ "_D3app7größe__T3BoxTiZQh3getMxFNaNbNiNfZi", "app.größe.Box!(int).Box.get() const" },
	{ "_D2rt3aaA7hasDtorFxC8TypeInfoZb.localalias",
	  "rt.aaA.hasDtor(const(TypeInfo)) [clone .localalias]" },
	{ "_D2rt8lifetime12__arrayStartFNaNbNkMS4core6memory8BlkInfo_ZPv",
	  "rt.lifetime.__arrayStart(return scope core.memory.BlkInfo_)" },
	{ "_DTi16_D3app1C1fMFiZi", "thunk to app.C.f(int)" },
	{ "_D3NkM1fFNkMPiZv", NULL },
	{ "_DYNAMIC", NULL },
};

static const struct example pascal[] = {
	{ "P$DEMO_$$_SPIN$LONGINT", "DEMO.SPIN(LONGINT)" },
	{ "A.B_$$_P", "A.B.P()" },
	{ "MY_UNIT_$$_OVER$ANSISTRING$array_of_BYTE$$LONGINT",
	  "MY_UNIT.OVER(ANSISTRING, array of BYTE)" },
	{ "MY_UNIT_$$_UNTYPED$formal$formal", "MY_UNIT.UNTYPED(untyped, untyped)" },
	{ "MY_UNIT_$$_LONGONE$crcEC9D9769", "MY_UNIT.LONGONE(#EC9D9769)" },
	{ "MY_UNIT$_$TSHAPE_$__$$__UNDER_", "MY_UNIT.TSHAPE._UNDER_()" },
	{ "MY_UNIT$_$TSHAPE_$_TINNER_$__$$_DEEP$BYTE", "MY_UNIT.TSHAPE.TINNER.DEEP(BYTE)" },
	{ "MY_UNIT$_$TSHAPE_$_AREA$LONGINT$LONGINT$$DOUBLE_$$_HALF$LONGINT$$LONGINT",
	  "MY_UNIT.TSHAPE.AREA.HALF(LONGINT)" },
	{ "MY_UNIT$_$TSTACK$1$CRC9F312717_$__$$_PUSH$LONGINT",
	  "MY_UNIT.TSTACK<#9F312717>.PUSH(LONGINT)" },
	{ "MY_UNIT$_$TVEC_$__$$_$plus$TVEC$TVEC$$TVEC", "MY_UNIT.TVEC.operator+(TVEC, TVEC)" },
	{ "U$_$TMAP$2$CRCCAF8AEC2_$__$$_SET$TFPGMap$2$crcCAF8AEC2.TFUNC",
	  "U.TMAP<#CAF8AEC2>.SET(...)" },
	{ "MY_UNIT_$$_init$", "MY_UNIT.initialization" },
	{ "FINALIZE$_$MY_UNIT", "MY_UNIT.finalization" },

	/* DOUBLE_HALF may be a type, or a type and a routine. */
	{ "MY_UNIT$_$TSHAPE_$_AREA$LONGINT$$DOUBLE_HALF$LONGINT$$LONGINT_$$_DEEPER", NULL },
	{ "CLASSES$_$$CRC6543510B_$$_PROCESSBINARY", NULL },
	{ "WRPR_$U_$$_TLIST_$_ILIST_$_7_$_U$_$TLIST_$__$$_INSERT$ITEM", NULL },
};

static const struct example brief[] = {
	{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<>::push_back" },
	{ "_ZNSt6vectorIiSaIiEE9push_backERKi@plt", "std::vector<>::push_back@plt" },
	{ "_Z1fv.cold", "f [cold]" },
	{ "_Z1fv.constprop.0.cold", "f [cold]" },
	{ "_Z1fv.isra.0", "f" },
	{ "_ZN1AIiElsEi", "A<>::operator<<" },
	{ "_ZN1AIiElsIiEEiT_", "A<>::operator<< <>" },
	{ "_ZN1AIiEptEv", "A<>::operator->" },
	{ "_ZltIiEbT_S0_", "operator< <>" },
	{ "_ZgtIiEbT_S0_", "operator><>" },
	{ "_ZeqIiEbT_S0_", "operator==<>" },
	{ "_ZN1AIiEssEi", "A<>::operator<=>" },
	{ "_ZN1AIiEcvPFviEEv", "A<>::operator void (*)(int)" },
	{ "_ZN1AcvSt6vectorIiSaIiEEEv", "A::operator std::vector<>" },
	{ "_ZZ10cooperatorILc62ELb1EEiiEN1L1gEl", "cooperator<>::L::g" },
	{ "_ZN1A4nameB5cxx11Ei", "A::name" },
	{ "_ZThn8_NK1D1gEi", "non-virtual thunk to D::g" },
	{ "_ZZNKR12_GLOBAL__N_11AIiEclEiENKUlT_E_clIiEEDaS2_",
	  "(anonymous namespace)::A<>::operator()::{lambda#1}::operator()<>" },
	{ "_ZZNK1AcvPKcEvENKUlvE_clEv", "A::operator char const*::{lambda#1}::operator()" },

	/* These are DWARF's names of inlined functions, and then names that runtimes give. */
	{ "__invoke_impl<void, main()::<lambda(int)>&>", "__invoke_impl<>" },
	{ "operator()<int>", "operator()<>" },
	{ "operator->", NULL },
	{ "~<lambda>", NULL },
	{ "java.lang.String.<init>", NULL },
	{ "JS:*<anonymous>", NULL },

	{ "_RNvXCs1_1aNtB2_1SNtB2_1T1f", "<a::S as a::T>::f" },
	{ "_RINvCs6GmmlP4bgsG_1ru9b1agh1afpKj3_yEB2_", "r::привет<>" },
	{ "_RINvCs1_1a1fKc3e_E", "a::f<>" },
	{ "_ZN56_$LT$r..Gr$uf6$$udf$e$LT$T$GT$$u20$as$u20$r..Ma$udf$$GT$4wert17h1f8d0b4e5f103130E",
	  "<r::Größe<> as r::Maß>::wert" },
	{ "_ZN4core5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$4iter17h1f8d0b4e5f103130E",
	  "core::slice::<impl [T]>::iter" },
	{ "_ZN32_$LT$a..cold..S$u20$as$u20$T$GT$1f17h1f8d0b4e5f103130E", "<a::cold::S as T>::f" },
	{ "_D3app7größe__T3BoxTiZQh3getMxFNaNbNiNfZi", "app.größe.Box!().Box.get" },
	{ "_D3app__T2opVAyaa1_29ZQnFiZi", "app.op!().op" },
	{ "_D3app7größe1C1fMFiAyaZ5innerMFNaNbNiNfiZi", "app.größe.C.f.inner" },
	{ "U$_$TSTACK$1$CRC9F312717_$__$$_$not_equal$LONGINT", "U.TSTACK<>.operator<>" },
};

TEST(rust_names_are_decoded_beyond_ascii)
{
	expect_names(OP_NAMES_DEMANGLED, rust, OP_COUNT_OF(rust));
}

TEST(d_names_are_demangled)
{
	expect_names(OP_NAMES_DEMANGLED, d, OP_COUNT_OF(d));
}

TEST(pascal_names_are_demangled_unless_they_are_ambiguous)
{
	expect_names(OP_NAMES_DEMANGLED, pascal, OP_COUNT_OF(pascal));
}

TEST(brief_names_keep_what_tells_a_member_from_the_next)
{
	expect_names(OP_NAMES_BRIEF, brief, OP_COUNT_OF(brief));
}

/* The sanitizers do the checking here. */
static void damage_each(const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t at = 0; examples[i].symbol[at]; at++) {
			auto_free char *cut = op_strndup(examples[i].symbol, at);
			auto_free char *changed = op_strdup(examples[i].symbol);

			changed[at] = "$_.<>('\"9Q"[next_random() % 10];
			free(op_styled_name(cut, OP_NAMES_BRIEF));
			free(op_styled_name(changed, OP_NAMES_BRIEF));
			free(op_demangle(cut));
			free(op_demangle(changed));
		}
	}
}

TEST(damaged_symbols_do_no_harm)
{
	damage_each(rust, OP_COUNT_OF(rust));
	damage_each(d, OP_COUNT_OF(d));
	damage_each(pascal, OP_COUNT_OF(pascal));
	damage_each(brief, OP_COUNT_OF(brief));
}

/* Each parameter's type holds the one before it twice. */
TEST(a_symbol_that_stands_for_gigabytes_stays_mangled)
{
	auto_buffer struct op_buffer in_cxx = { 0 };
	auto_buffer struct op_buffer in_d = { 0 };

	op_buffer_printf(&in_cxx, "_Z1f1aIiiE");
	op_buffer_printf(&in_d, "_D1fFHPiPi");
	for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++) {
		op_buffer_printf(&in_cxx, "S_IS%c_S%c_E", *id, *id);
		op_buffer_printf(&in_d, "HQgQi");
	}
	op_buffer_printf(&in_d, "Zv");
	assert_null(op_demangle(op_buffer_text(&in_cxx)));
	assert_null(op_demangle(op_buffer_text(&in_d)));
}
