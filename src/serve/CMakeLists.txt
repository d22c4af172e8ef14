# The two parts that are used, without the library that repeats them both.
pkg_check_modules(LIBEVENT REQUIRED libevent_core libevent_extra)
list(FILTER LIBEVENT_LINK_LIBRARIES EXCLUDE REGEX "/libevent\\.[^/]*$")

jobmeter_layer(serve jm_analysis jm_export jm_monitor ${LIBEVENT_LINK_LIBRARIES})
target_include_directories(jm_serve SYSTEM PUBLIC ${LIBEVENT_INCLUDE_DIRS})
