AC_PREREQ([2.69])
AC_INIT([opscope], [0.1.0])
AC_CONFIG_SRCDIR([daemon/collect/collector.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_CONFIG_MACRO_DIRS([build-aux/m4])
m4_include([m4/libc.m4])
m4_include([m4/libiberty.m4])
m4_include([m4/missing.m4])
m4_include([m4/opcodes.m4])
LT_INIT([disable-static])
AC_PROG_LN_S
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([static-collector],
	[AS_HELP_STRING([--enable-static-collector],
		[link operf, opcontrol and oprofiled statically, to copy onto another system])])

libraries="libdw libelf popt zlib"
PKG_CHECK_EXISTS([liblzma], [libraries="$libraries liblzma"
	AC_DEFINE([HAVE_LZMA], [1], [MiniDebugInfo and .ko.xz can be read.])])
PKG_CHECK_EXISTS([libzstd], [libraries="$libraries libzstd"
	AC_DEFINE([HAVE_ZSTD], [1], [.ko.zst and DWARF compressed with zstd can be read.])])
PKG_CHECK_EXISTS([jansson], [libraries="$libraries jansson"
	AC_DEFINE([HAVE_JANSSON], [1], [The vendors' JSON lists of events can be read.])])
PKG_CHECK_MODULES([BASE], [$libraries], [],
	[AC_MSG_NOTICE([$BASE_PKG_ERRORS])
	 OP_MISSING([one of libdw, libelf, popt and zlib], [libdw-dev libpopt-dev zlib1g-dev],
		[elfutils-devel popt-devel zlib-devel], [libelf popt zlib],
		[elfutils-dev popt-dev zlib-dev])])
AC_CHECK_HEADERS([elfutils/debuginfod.h curl/curl.h])
AC_SEARCH_LIBS([dlopen], [dl])

PKG_CHECK_MODULES([NCURSES], [ncursesw], [have_ncurses=yes],
	[have_ncurses=no
	 AC_MSG_WARN([without ncursesw, optop is left out])])
AM_CONDITIONAL([HAVE_NCURSES], [test "$have_ncurses" = yes])

AC_ARG_WITH([bpf],
	[AS_HELP_STRING([--without-bpf], [do without libbpf and clang; --wall then polls /proc])])
AC_ARG_VAR([BPF_CC], [a clang that compiles for BPF])
have_bpf=no
AS_IF([test "$with_bpf" != no],
	[AC_PATH_PROG([BPF_CC], [clang])
	 PKG_CHECK_MODULES([BPF], [libbpf >= 1.0], [test -z "$BPF_CC" || have_bpf=yes], [:])
	 AS_IF([test "$have_bpf" = no],
		[AC_MSG_WARN([without libbpf 1.0 and clang, --wall sees less: it polls /proc])])])
AS_IF([test "$have_bpf" = yes],
	[libraries="libbpf $libraries"
	 AC_DEFINE([HAVE_BPF], [1], [--wall can follow every switch.])],
	[BPF_LIBS=])
AM_CONDITIONAL([HAVE_BPF], [test "$have_bpf" = yes])

AS_IF([test "$enable_static_collector" = yes],
	[COLLECTOR_LDFLAGS=-all-static
	 COLLECTOR_LIBS=$($PKG_CONFIG --static --libs $libraries)],
	[COLLECTOR_LIBS="$BPF_LIBS $BASE_LIBS"])
AC_SUBST([COLLECTOR_LDFLAGS])
AC_SUBST([COLLECTOR_LIBS])

AC_ARG_WITH([libpfm],
	[AS_HELP_STRING([--without-libpfm], [do without the vendors' full lists of events])])
AS_IF([test "$with_libpfm" != no],
	[AC_CHECK_HEADER([perfmon/pfmlib.h],
		[AC_DEFINE([HAVE_LIBPFM], [1], [libpfm4 lists the vendors' events.])
		 AS_IF([test "$enable_static_collector" = yes],
			[LIBS="-lpfm $LIBS"
			 AC_DEFINE([LIBPFM_IS_LINKED], [1], [Otherwise it is loaded on demand.])])])])

AC_CHECK_DECL([XXH3_128bits], [],
	[OP_MISSING([xxhash.h 0.8 or later], [libxxhash-dev], [xxhash-devel], [xxhash], [xxhash-dev])],
	[#include <xxhash.h>])
OP_CHECK_LIBC
OP_FIND_LIBIBERTY
OP_FIND_OPCODES
dnl Only building needs headers this recent. The tools run on Linux 4.1.
AC_CHECK_DECL([PERF_RECORD_MISC_MMAP_BUILD_ID], [],
	[OP_MISSING([linux/perf_event.h of Linux 5.12 or later], [linux-libc-dev], [kernel-headers],
		[linux-api-headers], [linux-headers])],
	[#include <linux/perf_event.h>])

dnl Fedora and Arch have no static archives of most of these libraries.
AS_IF([test "$enable_static_collector" = yes],
	[saved_libs=$LIBS
	 LIBS="-static $COLLECTOR_LIBS -liberty $LIBS"
	 AC_LINK_IFELSE([AC_LANG_PROGRAM()], [],
		[AC_MSG_ERROR([--enable-static-collector needs a static archive of each of: $LIBS])])
	 LIBS=$saved_libs])

AC_ARG_WITH([unitdir],
	[AS_HELP_STRING([--with-unitdir=DIR], [where systemd's units go @<:@PREFIX/lib/systemd/system@:>@])],
	[unitdir=$withval], [unitdir='${prefix}/lib/systemd/system'])
AC_SUBST([unitdir])

dnl help2man runs the tools, which a cross build cannot.
AS_IF([test "$cross_compiling" = no], [AC_PATH_PROG([HELP2MAN], [help2man])])
AC_PATH_PROG([LOWDOWN], [lowdown])
AM_CONDITIONAL([HAVE_HELP2MAN], [test -n "$HELP2MAN"])
AM_CONDITIONAL([HAVE_LOWDOWN], [test -n "$LOWDOWN"])
AS_IF([test "$cross_compiling" = no && { test -z "$HELP2MAN" || test -z "$LOWDOWN"; }],
	[AC_MSG_WARN([without help2man and lowdown, some man pages are left out])])

dnl For the tests only. Debian's pytest belongs to the system's Python, whatever is first on PATH.
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
AC_PATH_PROGS([PYTEST], [pytest-3 pytest], [pytest])

dnl The tools look for events/ beside themselves, so they run from the build tree.
AC_CONFIG_COMMANDS([events-link], [test -e events || $LN_S "$srcdir/events" events], [LN_S='$LN_S'])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
