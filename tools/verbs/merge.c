/* `spillscope merge`: joins recordings into one file. */
#include "schema/merge.h"

#include <limits.h>
#include <stdlib.h>

#include "tools/recording/output.h"

static int run(const struct invocation *invocation) {
    struct output output;
    struct reason why;
    sqlite3 *database = NULL;
    bool merged = output_claim(&output, invocation, verb_flag(invocation, "output"), &why) &&
                  (database = database_create(&why));
    for (int i = 0; merged && i < invocation->operand_count; i++)
        merged = merge_file(database, invocation->operands[i], MERGE_RUNS, &why);
    merged = merged && output_save(&output, database, &why);
    sqlite3_close(database);
    free(output.path);
    return merged ? STATUS_FINE : verb_refuse(&why);
}

const struct verb merge_verb = {
    .name = "merge",
    .operands = "RECORDING...",
    .summary = "join recordings into one, keeping their runs apart",
    .details = "Writes the runs of all the recordings to the file that -o names.\n"
               "A run that several of them hold is kept once.",
    .flags = (const struct flag[]){FLAG_OUTPUT("where to write"), FLAG_FORCE, {0}},
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = run,
};
