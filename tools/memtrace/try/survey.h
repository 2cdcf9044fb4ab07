/* The one traced run, from which the candidates come. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_SURVEY_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_SURVEY_H

#include "tools/memtrace/command.h"
#include "tools/memtrace/try/trial.h"

#include <jansson.h>

/* Traces the program into a temporary folder, and removes that again. If the program ends well, it
 * gives the candidates, completes the trial's program, and adds to the notes of `summary` what
 * could not be seen or tried. If not, the trial's wait status says so. */
bool mt_survey(const mt_arguments *arguments, mt_trial *trial, mt_remedy_set *candidates,
               json_t *summary, mt_error *error);

#endif
