/* Usage: make-random-trace FILE SEED
 * Writes the trace of a random program, and the model's reference.json. The seed also decides how
 * much of the run is recorded. */
#include "tests/unit/random_program.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint64_t seed = strtoull(argv[2], NULL, 10);
    save_reference(managed_reference());
    write_random_program(argv[1], (program_options){seed, .recording = seed % RECORDING_COUNT});
    return 0;
}
