    NICSEL_CHECK([1.2],
                 [common_ofi_CPPFLAGS="$common_ofi_CPPFLAGS $NICSEL_CFLAGS"
                  common_ofi_LIBS="$common_ofi_LIBS $NICSEL_LIBS"])
