AC_INIT([first_nic], [1.0])
AM_INIT_AUTOMAKE([foreign -Wall -Werror])
AC_PROG_CC
NICSEL_CHECK([1.1], [first_nic=first_nic$EXEEXT], [AC_MSG_NOTICE([going on without nicsel])])
AC_SUBST([first_nic])
AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
