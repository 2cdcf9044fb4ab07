/* Stream capture. While any stream is captured, many calls fail or spoil the capture, depending on
 * its mode and thread. The remedies then stand aside, so the driver decides. Any thread. */
#ifndef MEMTRACE_INTERPOSE_BOOST_CAPTURE_H
#define MEMTRACE_INTERPOSE_BOOST_CAPTURE_H

#include "interpose/boost/driver.h"

void boost_capture_began(void);
void boost_capture_ended(void);
bool boost_any_capture(void);

/* Also true if the driver cannot say. */
bool boost_is_captured(CUstream stream);

/* Between these two, this thread's calls cannot spoil a capture that another thread begins. */
CUstreamCaptureMode boost_relax_capture(void);
void boost_restore_capture(CUstreamCaptureMode mode);

#endif
