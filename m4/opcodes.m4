dnl Finds binutils' disassemblers and sets OPCODES_LIBS. The shared libraries change their ABI with
dnl each release, so the archives are preferred.
AC_DEFUN([OP_FIND_OPCODES], [
AC_MSG_CHECKING([how to link libopcodes])
saved_libs=$LIBS
OPCODES_LIBS=
for candidate in "-l:libopcodes.a -l:libbfd.a -l:libsframe.a" "-l:libopcodes.a -l:libbfd.a" \
	"-lopcodes -lbfd"; do
	LIBS="$candidate -liberty $BASE_LIBS $saved_libs"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <dis-asm.h>]],
		[[disassemble_free_target(0);
		  return !disassembler(bfd_scan_arch("")->arch, 0, 0, 0);]])],
		[OPCODES_LIBS=$candidate; break])
done
LIBS=$saved_libs
AC_MSG_RESULT([${OPCODES_LIBS:-no}])
AS_IF([test -z "$OPCODES_LIBS"],
	[OP_MISSING([libopcodes 2.34 or later], [binutils-dev], [binutils-devel], [binutils],
		[binutils-dev])])
AC_SUBST([OPCODES_LIBS])

AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <dis-asm.h>]], [[return dis_style_text;]])],
	[AC_DEFINE([HAVE_STYLED_OPCODES], [1], [libopcodes is 2.39 or later.])])

dnl Debian has the other architectures in a shared library. Only that of this very release will do.
shared=$(readlink "$($CC -print-file-name=libopcodes.so)")
AS_CASE([$shared], [*-system.so],
	[AC_DEFINE_UNQUOTED([OP_MULTIARCH_OPCODES], ["${shared%-system.so}-multiarch.so"],
		[The library that disassembles other architectures.])])
])
