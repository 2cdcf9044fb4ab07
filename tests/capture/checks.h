/* Questions and assertions about a run and its traces. */
#ifndef MEMTRACE_TESTS_CAPTURE_CHECKS_H
#define MEMTRACE_TESTS_CAPTURE_CHECKS_H

#include "tests/capture/harness.h"

#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Visits the events of one type, as `it`: EACH(trace, CALL, call) sum += it->bytes; */
#define EACH(trace, TYPE, member)                                                                  \
    for (const recording *of_ = (trace); of_; of_ = NULL)                                          \
        for (const mt_event *at_ = of_->events; at_ < of_->events + of_->event_count; at_++)       \
            for (const mt_##member *it = &at_->member; it && at_->type == MT_EVENT_##TYPE;         \
                 it = NULL)

#define COUNT(trace, TYPE, member, condition)                                                      \
    __extension__({                                                                                \
        size_t count_ = 0;                                                                         \
        EACH (trace, TYPE, member)                                                                 \
            count_ += (condition) != 0;                                                            \
        count_;                                                                                    \
    })

/* The one event that meets the condition; the test fails if there are more, or none. */
#define ONLY(trace, TYPE, member, condition)                                                       \
    __extension__({                                                                                \
        static const mt_##member none_;                                                            \
        const mt_##member *found_ = &none_;                                                        \
        assert_int_equal(COUNT(trace, TYPE, member, (condition) && (found_ = it)), 1);             \
        found_;                                                                                    \
    })

/* Calls that copied something, and GPU records of copies with their times. */
size_t copy_calls(const recording *trace);
size_t timed_copies(const recording *trace);

/* The nth call of a class, counted from 0. */
const mt_call *nth_call(const recording *trace, mt_call_class call_class, size_t n);

/* What was being collected when the run ended. */
uint64_t sees_at_end(const recording *trace);

/* Whether the stack has a frame in the test program, at this offset. */
bool stack_has(const recording *trace, uint64_t stack, uint64_t offset);

/* Whether the stack has a frame in a module with this in its path. */
bool stack_enters(const recording *trace, uint64_t stack, const char *module);

void assert_contains(const char *text, const char *part);
void assert_status(const outcome *run, int status);

/* The program reached its end, and exited with 0. */
void assert_undisturbed(const outcome *run);

/* Stderr holds this many lines from memtrace besides closing lines, and nothing else. */
void assert_warnings(const outcome *run, size_t count);

const recording *only_trace(const outcome *run);

/* The one trace of an undisturbed run that had no warning, lost nothing and ended cleanly. */
const recording *clean_trace(const outcome *run);

/* The trace's calls are those that the program noted in the file, each once and in order. */
void assert_expected_calls(const recording *trace, const char *expectations_path);

/* The interpreter, in the tests that CMake gives one; "" if there is none. */
#define PYTHON (getenv("MEMTRACE_TEST_PYTHON") ?: DEFAULT_PYTHON)

#endif
