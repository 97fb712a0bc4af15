dnl Allows for the ways in which musl differs from glibc. See also libutil/libc_compat.h.
AC_DEFUN([OP_CHECK_LIBC], [
AC_CHECK_HEADER([sys/queue.h], [],
	[OP_MISSING([sys/queue.h], [libc6-dev], [glibc-devel], [glibc], [bsd-compat-headers])])
AC_CHECK_FUNC([qsort_r], [], [AC_MSG_ERROR([qsort_r is missing; musl has it from version 1.2.3])])

dnl musl gives a thread 128 KB of stack unless the program asks for more. libiberty's demangler and
dnl libdw keep large arrays there, so ask for what glibc usually gives.
AC_CHECK_DECL([__GLIBC__], [], [LDFLAGS="$LDFLAGS -Wl,-z,stack-size=8388608"], [#include <stdlib.h>])
])
