/* Stands in for libFuzzer in the ordinary build: gives the target each file that is named. */
#include <sys/stat.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        puts(argv[i]);
        fflush(stdout);
        struct stat status;
        FILE *file = fopen(argv[i], "rb");
        REQUIRE(file && fstat(fileno(file), &status) == 0 && status.st_size > 0);
        size_t size = (size_t)status.st_size;
        uint8_t *data = malloc(size);
        REQUIRE(data && fread(data, 1, size, file) == size);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return 0;
}
