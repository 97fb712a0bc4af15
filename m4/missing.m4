dnl OP_MISSING(WHAT, DEBIAN, FEDORA, ARCH, ALPINE) fails, and names the packages that have it.
AC_DEFUN([OP_MISSING], [AC_MSG_ERROR([$1 is missing; install
  on Debian or Ubuntu: $2
  on Fedora or RHEL:   $3
  on Arch:             $4
  on Alpine:           $5])])
