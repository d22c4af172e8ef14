pkg_check_modules(CAIRO REQUIRED IMPORTED_TARGET cairo cairo-svg fontconfig libpng)
jobmeter_layer(plot jm_report PkgConfig::CAIRO)
jobmeter_program(plot ${JOBMETER_HELPER_DIR} jm_plot)
