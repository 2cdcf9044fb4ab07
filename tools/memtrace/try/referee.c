#include "tools/memtrace/try/referee.h"

#include "tools/memtrace/command.h"

#include <stdlib.h>
#include <sys/wait.h>

static bool run_once(mt_referee *referee, mt_remedy_set remedies)
{
    for (size_t i = 0; i < referee->files.count; i++)
        mt_written_prepare(&referee->files.items[i]);
    referee->last_was_plain = !remedies;
    return mt_trial_run(referee->trial, remedies, referee->error);
}

static bool files_are_same(mt_referee *referee, mt_error *difference)
{
    for (size_t i = 0; i < referee->files.count; i++) {
        if (!mt_written_check(&referee->files.items[i], difference))
            return false;
    }
    return true;
}

static bool keep_output(mt_referee *referee, mt_remedy_set remedies)
{
    return !referee->printed ||
           mt_printed_add(referee->printed, remedies, referee->trial->streams[1], referee->error);
}

bool mt_referee_run_plainly(mt_referee *referee)
{
    if (!run_once(referee, 0))
        return false;
    const mt_trial *trial = referee->trial;
    if (trial->wait_status != 0) {
        mt_trial_show_last_words(trial, stderr);
        char *ending = mt_trial_ending(trial);
        mt_fail(referee->error,
                "%s fails by itself: with no remedy it %s, so nothing can be compared",
                trial->program.words[0], ending);
        free(ending);
        return false;
    }
    mt_error difference;
    if (!files_are_same(referee, &difference))
        return mt_fail(referee->error,
                       "with no remedy, %.800s; --same needs a file that every run writes alike",
                       difference.text);
    return keep_output(referee, 0);
}

static void reject(mt_entry *entry, mt_verdict verdict, char *reason)
{
    entry->verdict = verdict;
    entry->reason = reason;
}

static bool run_entry(mt_referee *referee, mt_entry *entry)
{
    const mt_trial *trial = referee->trial;
    mt_error difference;
    if (!run_once(referee, entry->remedies)) {
        if (mt_trial_stop_signal())
            return false;
        reject(entry, MT_VERDICT_FAILED, mt_format("%s", referee->error->text));
    } else if (trial->wait_status != 0) {
        mt_trial_show_last_words(trial, stderr);
        char *ending = mt_trial_ending(trial);
        reject(entry, WIFSIGNALED(trial->wait_status) ? MT_VERDICT_FAILED : MT_VERDICT_DIFFERS,
               mt_format("the program %s", ending));
        free(ending);
    } else if (!files_are_same(referee, &difference)) {
        reject(entry, MT_VERDICT_DIFFERS, mt_format("%s", difference.text));
    } else {
        return keep_output(referee, entry->remedies);
    }
    return true;
}

static bool run(void *context, mt_entry *entry, size_t turn, double *wall_ns)
{
    mt_referee *referee = context;
    if (turn != referee->turn_shown)
        mt_say("turn %zu of at most %zu", turn, referee->max_turns);
    referee->turn_shown = turn;
    bool ok = entry ? run_entry(referee, entry) : mt_referee_run_plainly(referee);
    *wall_ns = referee->trial->wall_ns;
    return ok;
}

/* Output is not judged run by run, because it takes several plain runs to know what is steady. */
static void inspect(void *context, mt_entry *entry)
{
    const mt_referee *referee = context;
    char *change = referee->printed ? mt_printed_change(referee->printed, entry->remedies) : NULL;
    if (change)
        reject(entry, MT_VERDICT_DIFFERS, change);
}

static void announce(void *context, const mt_entry *entry)
{
    (void)context;
    char *name = mt_remedies_text(entry->remedies);
    mt_say("%s: %s%s%s", name, mt_verdict_name(entry->verdict), entry->reason ? ": " : "",
           entry->reason ? entry->reason : "");
    free(name);
}

bool mt_referee_hold(mt_referee *referee, mt_contest *contest)
{
    referee->turn_shown = 0;
    return mt_contest_hold(contest, &(mt_runner){referee, run, inspect, announce});
}
