pkg_check_modules(NCURSESW REQUIRED IMPORTED_TARGET ncursesw)

jobmeter_layer(top
  jm_analysis
  jm_input
  jm_monitor
  jm_report
  PkgConfig::NCURSESW
  PkgConfig::SMARTCOLS
  Threads::Threads
)
