#pragma once

// What a test controls in the fake ACL. All are exported by its libacl_rt.so.
//
// It also reads these, when it starts: FAKE_ASCEND_CHIP (Ascend910B3), FAKE_ASCEND_CORES (3),
// FAKE_ASCEND_QUERIES ("any" starts it as `fake_ascend_refuse_every_query(1)` would),
// FAKE_ASCEND_AICPU (a "blind" AICPU never sees the cores' writes), and FAKE_ASCEND_RELEASE.
//
// For what stands in for a framework, it has these beyond Lanewise's table: aclrtCreateEvent,
// aclrtSynchronizeEvent and aclrtSynchronizeDevice.
extern "C" {

/// The nth call from now of this ACL or aclrtc function gives `code` and does nothing. 1 is the
/// next call, and 0 is every call.
void fake_ascend_fail(const char* name, long nth, int code);
/// Calls of this function since the last reset, with those that failed.
long fake_ascend_count(const char* name);
/// The second gives the name of each call that this thread has made since the first, in order.
void fake_ascend_listen();
const char* fake_ascend_heard();
/// The AICPU's clock, and so its watchdog's, gains this much for each part that it hands out, and
/// for each look at the cores.
void fake_ascend_age_aicpu(int seconds_per_part, int milliseconds_per_poll);
/// Nothing that is put on the stream from now on runs until it is released. Null is the default
/// stream of this thread's device.
void fake_ascend_hold(void* stream);
void fake_ascend_release(void* stream);
/// Which event queries give 107028. With 0, those of an event in a capture that is going on. With
/// 1, also any by a thread that is capturing, or that a capture's mode binds.
void fake_ascend_refuse_every_query(int every);
/// Forgets the counts, the failures to come, the AICPU's ageing, and the devices' sticky errors.
void fake_ascend_reset();
}
