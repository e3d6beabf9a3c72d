AC_PREREQ([2.69])
AC_INIT([cdbx], [0.1.0])
AC_CONFIG_SRCDIR([common/error.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])

AC_DEFUN([CDBX_MISSING], [AC_MSG_ERROR([$1 is missing; on Debian, install $2])])

dnl CDBX_PROGRAM(COMMAND, DEBIAN PACKAGE)
AC_DEFUN([CDBX_PROGRAM], [AS_IF([command -v $1 >/dev/null], [], [CDBX_MISSING([$1], [$2])])])

CDBX_PROGRAM([${MAKE:-make}], [make])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux*], [], [AC_MSG_ERROR([cdbx runs on x86-64 Linux only])])
AM_CONDITIONAL([ARCH_X86_64], [test "$host_cpu" = x86_64])

AS_IF([test -n "$CC" || command -v cc >/dev/null], [], [CDBX_PROGRAM([gcc], [gcc])])
AC_PROG_CC
AM_PROG_AS
AM_PROG_AR
m4_ifndef([LT_INIT], [m4_fatal([Libtool is missing; on Debian, install libtool])])
LT_INIT([disable-static])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg.m4 is missing; on Debian, install pkg-config])])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
WARNING_CFLAGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

dnl The libraries that run inside a target are never sanitized: the target brings no runtime.
AC_ARG_ENABLE([sanitizers],
    AS_HELP_STRING([--enable-sanitizers], [build the programs with ASan and UBSan]))
AS_IF([test "$enable_sanitizers" = yes],
    [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_SUBST([SANITIZER_FLAGS])

dnl CDBX_PACKAGE(PKG-CONFIG NAME, DEBIAN PACKAGE)
AC_DEFUN([CDBX_PACKAGE], [
    AC_MSG_CHECKING([for $1])
    PKG_CHECK_EXISTS([$1], [AC_MSG_RESULT([yes])], [CDBX_MISSING([$1], [$2])])
    PROGRAM_CPPFLAGS="$PROGRAM_CPPFLAGS $($PKG_CONFIG --cflags-only-I $1 | sed 's/-I/-isystem /g')"
    PROGRAM_LIBS="$PROGRAM_LIBS $($PKG_CONFIG --libs $1)"])

dnl CDBX_LIBRARY(LIBRARY, FUNCTION, DEBIAN PACKAGE, [VERSION]), for those without a pkg-config file
AC_DEFUN([CDBX_LIBRARY], [AC_CHECK_LIB([$1], [$2], [PROGRAM_LIBS="$PROGRAM_LIBS -l$1"],
    [CDBX_MISSING([lib$1[]m4_ifval([$4], [ $4 or later])], [$3])])])

AC_CHECK_FUNC([_dl_find_object], [], [AC_MSG_ERROR([cdbx needs glibc 2.35 or later])])
AS_IF([test -z "$PKG_CONFIG"], [CDBX_MISSING([pkg-config], [pkg-config])])
CDBX_PACKAGE([libedit], [libedit-dev])
CDBX_PACKAGE([libelf], [libelf-dev])
CDBX_PACKAGE([libdw], [libdw-dev])
CDBX_PACKAGE([libzstd], [libzstd-dev])
CDBX_PACKAGE([zlib], [zlib1g-dev])
CDBX_PACKAGE([libdeflate], [libdeflate-dev])
CDBX_PACKAGE([expat], [libexpat1-dev])
CDBX_PACKAGE([jansson], [libjansson-dev])
CDBX_PACKAGE([libprotobuf-c], [libprotobuf-c-dev])
CDBX_PACKAGE([libtraceevent], [libtraceevent-dev])
CDBX_LIBRARY([Zydis], [ZydisDecoderDecodeFull], [libzydis-dev], [4])
CDBX_LIBRARY([iberty], [cplus_demangle], [libiberty-dev])
CDBX_LIBRARY([pfm], [pfm_initialize], [libpfm4-dev])
AC_CHECK_HEADER([uthash.h], [], [CDBX_MISSING([uthash.h], [uthash-dev])])
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [CDBX_MISSING([protoc-c], [protobuf-c-compiler])])
AC_SUBST([PROGRAM_CPPFLAGS])
AC_SUBST([PROGRAM_LIBS], ["$PROGRAM_LIBS -lm -lresolv"])

AC_ARG_WITH([mpi], AS_HELP_STRING([--without-mpi], [build no MPI wrappers, even if MPI is found]))

dnl CDBX_MPI(NAME, PKG-CONFIG NAME, DEBIAN PACKAGE)
dnl Takes only paths and libraries: MPICH's file also lists the flags that it was built with.
AC_DEFUN([CDBX_MPI], [
    have_$1=0
    AC_MSG_CHECKING([for $2])
    AS_IF([test "$with_mpi" != no && $PKG_CONFIG --exists $2], [
        have_$1=1
        AC_SUBST([$1_CFLAGS], [$($PKG_CONFIG --cflags-only-I $2)])
        AC_SUBST([$1_LIBS], [$($PKG_CONFIG --libs-only-L --libs-only-l $2)])
        AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no; to trace programs that use it, install $3 (on Debian)])])
    AC_DEFINE_UNQUOTED([HAVE_$1], [$have_$1], [Whether the wrappers for $2 are built.])
    AM_CONDITIONAL([HAVE_$1], [test $have_$1 = 1])])

CDBX_MPI([OPENMPI], [ompi-c], [libopenmpi-dev])
CDBX_MPI([MPICH], [mpich], [libmpich-dev])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes],
    [AC_MSG_NOTICE([Check is missing, so make check skips the unit tests; on Debian, install check])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
