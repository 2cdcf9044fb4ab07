/* What the tracer sees of libmemtrace-boost.so. */
__attribute__((visibility("default"))) const char *memtrace_boost_remedies(void);

const char *memtrace_boost_remedies(void)
{
    return "staging,pool-keep";
}
