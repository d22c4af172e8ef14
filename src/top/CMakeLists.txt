pkg_check_modules(NCURSESW REQUIRED IMPORTED_TARGET ncursesw)

jobmeter_layer(top
  jm_analysis
  jm_collect
  jm_formats
  jm_report
  PkgConfig::NCURSESW
  PkgConfig::SMARTCOLS
  Threads::Threads
)
