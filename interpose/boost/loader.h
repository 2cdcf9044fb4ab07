/* The dlsym that ours hides. Any thread, even before constructors have run. */
#ifndef MEMTRACE_INTERPOSE_BOOST_LOADER_H
#define MEMTRACE_INTERPOSE_BOOST_LOADER_H

typedef void *boost_dlsym(void *handle, const char *name);

boost_dlsym *boost_next_dlsym(void);

/* That dlsym, called from this library. It leaves no error for the program's next dlerror. */
void *boost_find_symbol(void *handle, const char *name);

#endif
