/* cmocka with the headers that must precede it, and what most unit tests need. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka 1.1 compares floats only, and lets NaN pass. */
#define assert_near(actual, expected, tolerance)                                                   \
    check_near((actual), (expected), (tolerance), #actual, __FILE__, __LINE__)

void check_near(double actual, double expected, double tolerance, const char *what,
                const char *file, int line);

/* A seeded generator, the same on every machine. Returns a number below `bound`. */
uint64_t next_random(uint64_t *seed, uint64_t bound);

#endif
