/* Lines for the user, on standard error. Any thread. */
#ifndef MEMTRACE_INTERPOSE_BOOST_MESSAGE_H
#define MEMTRACE_INTERPOSE_BOOST_MESSAGE_H

/* Says nothing if descriptor 2 is no longer the file that the process started with. */
__attribute__((format(printf, 1, 2))) void boost_say(const char *format, ...);

#endif
