/* memtrace boost: runs a program with the boost library. */
#include "tools/memtrace/command.h"
#include "tools/memtrace/launch.h"
#include "tools/memtrace/remedy.h"

#include <stdlib.h>

static int boost(const mt_arguments *arguments)
{
    const char *given = mt_option_text(arguments, "with");
    const char *list = given ? given : getenv(MT_BOOST_SETTING);
    mt_error error;
    mt_remedy_set set = 0;
    if (!mt_remedies_parse(list && *list ? list : MT_BOOST_DEFAULT,
                           given ? "--with" : MT_BOOST_SETTING, MT_LIBRARY_REMEDIES, &set, &error))
        return mt_usage_error(arguments, "%s", error.text);
    if (!mt_remedies_apply(set, &(mt_program){.words = arguments->operands}, &error))
        return mt_print_error(&error);
    int status = mt_become((char *const *)arguments->operands, &error);
    mt_print_error(&error);
    return status;
}

#define DESCRIBE(identifier, name, description) "\n" name ": " description

const mt_command mt_command_boost = {
    .name = "boost",
    .group = MT_GROUP_START,
    .operands = "-- PROGRAM [ARGUMENT...]",
    .min_operands = 1,
    .max_operands = MT_ANY_NUMBER,
    .runs_program = true,
    .summary = "Run a program with faster copies and allocations, without rebuilding it",
    .description =
        "Becomes PROGRAM, with the boost library in it and in every process it starts. "
        "'memtrace try' measures which of these remedies pay." MT_BOOST_REMEDIES(DESCRIBE),
    .options =
        (const mt_option[]){
            {"with", 0, MT_OPTION_TEXT, "LIST",
             "The remedies, with commas between them; by default those of " MT_BOOST_SETTING
             ", or else " MT_BOOST_DEFAULT "."},
            {0}},
    .examples =
        (const mt_example[]){
            {"memtrace boost -- ./app input.dat", "Speed up large pageable copies."},
            {"memtrace boost --with staging,device-cache -- python train.py",
             "Also keep freed device memory."},
            {0}},
    .run = boost,
};
