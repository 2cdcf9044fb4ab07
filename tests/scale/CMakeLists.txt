# For tools/bench-scale; no test runs it.
add_executable(live_allocations live_allocations.c)
target_link_libraries(live_allocations PRIVATE mt_trace)
