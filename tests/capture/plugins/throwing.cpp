// C++ that a program loads after the tracer has started.
#include <stdexcept>

extern "C" __attribute__((visibility("default"))) void throw_around(void (*work)(void *),
                                                                    void *argument)
{
    try {
        work(argument);
        throw std::runtime_error("thrown on purpose");
    } catch (const std::runtime_error &) {
        return;
    }
}
