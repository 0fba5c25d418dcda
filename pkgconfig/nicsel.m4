# nicsel.m4: find nicsel from configure.
# serial 1

# NICSEL_CHECK([MINIMUM-VERSION], [ACTION-IF-FOUND], [ACTION-IF-NOT])
#
#   --with-nicsel       configure fails unless pkg-config finds nicsel
#   --with-nicsel=DIR   the same, but only the nicsel under the prefix DIR will do
#   --without-nicsel    nicsel is not looked for
#   none of these       nicsel is used if it is found
#
# Substitutes NICSEL_CFLAGS and NICSEL_LIBS, which are empty without nicsel, and defines
# HAVE_NICSEL as 1 or 0. It needs the pkg-config program, but not pkg.m4.
AC_DEFUN([NICSEL_CHECK], [
AC_ARG_WITH([nicsel],
    [AS_HELP_STRING([--with-nicsel@<:@=DIR@:>@],
        [choose NICs with nicsel, installed under DIR (default: if pkg-config finds it)])],
    [], [with_nicsel=check])
AC_ARG_VAR([PKG_CONFIG], [path to pkg-config utility])

nicsel_found=0
NICSEL_CFLAGS=
NICSEL_LIBS=
AS_IF([test "x$with_nicsel" != xno], [_NICSEL_FIND(m4_default([$1], [1.0]))])

AC_SUBST([NICSEL_CFLAGS])
AC_SUBST([NICSEL_LIBS])
AC_DEFINE_UNQUOTED([HAVE_NICSEL], [$nicsel_found], [Define to 1 if nicsel is used, and to 0 if not.])
AS_IF([test $nicsel_found = 1], [$2], [$3])
])

# _NICSEL_FIND(MINIMUM-VERSION)
AC_DEFUN([_NICSEL_FIND], [
AS_IF([test -z "$PKG_CONFIG"], [AC_PATH_TOOL([PKG_CONFIG], [pkg-config])])

nicsel_pkg_config () (
    case $with_nicsel in
    yes | check) ;;
    *)
        PKG_CONFIG_PATH=
        PKG_CONFIG_LIBDIR=$with_nicsel/lib/pkgconfig:$with_nicsel/lib64/pkgconfig
        for nicsel_dir in "$with_nicsel"/lib/*/pkgconfig; do
            PKG_CONFIG_LIBDIR=$PKG_CONFIG_LIBDIR:$nicsel_dir
        done
        export PKG_CONFIG_PATH PKG_CONFIG_LIBDIR
        ;;
    esac
    $PKG_CONFIG "$[]@" nicsel 2>&AS_MESSAGE_LOG_FD
)

AC_MSG_CHECKING([for nicsel $1 or later])
if test -z "$PKG_CONFIG"; then
    nicsel_why="there is no pkg-config"
elif ! nicsel_version=`nicsel_pkg_config --modversion`; then
    nicsel_why="pkg-config finds no nicsel.pc"
elif ! nicsel_pkg_config --atleast-version=$1; then
    nicsel_why="found $nicsel_version"
else
    nicsel_found=1
    NICSEL_CFLAGS=`nicsel_pkg_config --cflags`
    NICSEL_LIBS=`nicsel_pkg_config --libs`
fi

if test $nicsel_found = 1; then
    AC_MSG_RESULT([$nicsel_version])
else
    AC_MSG_RESULT([no ($nicsel_why)])
    test "x$with_nicsel" = xcheck ||
        AC_MSG_ERROR([--with-nicsel=$with_nicsel needs nicsel $1 or later: $nicsel_why])
fi
])
