dnl Finds libiberty's demangler. Red Hat's systems have its header directly in /usr/include.
AC_DEFUN([OP_FIND_LIBIBERTY], [
have_libiberty=no
AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [have_libiberty=yes; break], [],
	[#define HAVE_DECL_BASENAME 1])
AC_CHECK_LIB([iberty], [cplus_demangle], [:], [have_libiberty=no])
AS_IF([test "$have_libiberty" = no],
	[OP_MISSING([libiberty], [libiberty-dev], [binutils-devel], [binutils], [binutils-dev])])
])
