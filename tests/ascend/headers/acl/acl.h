// Stands in for CANN's header where there is none. It is the project's own, from ACL's documented
// interface, and has only what check.cpp reads.
#pragma once

#include <stddef.h>
#include <stdint.h>

using aclError = int;
using aclrtContext = void*;
using aclrtStream = void*;
using aclrtEvent = void*;
using aclrtBinHandle = void*;
using aclrtFuncHandle = void*;
using aclmdlRI = void*;
using aclrtCallback = void (*)(void*);
using aclrtHostFunc = void (*)(void*);

enum aclrtDevAttr { ACL_DEV_ATTR_VECTOR_CORE_NUM = 201 };
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST = 0 };
enum aclrtHostRegisterType { ACL_HOST_REGISTER_MAPPED = 0 };
enum aclrtMemcpyKind { ACL_MEMCPY_HOST_TO_DEVICE = 1, ACL_MEMCPY_DEFAULT = 4 };
enum aclrtStreamStatus { ACL_STREAM_STATUS_COMPLETE = 0 };
enum aclrtEventRecordedStatus { ACL_EVENT_RECORDED_STATUS_COMPLETE = 1 };
enum aclmdlRICaptureMode { ACL_MODEL_RI_CAPTURE_MODE_RELAXED = 2 };
enum aclmdlRICaptureStatus { ACL_MODEL_RI_CAPTURE_STATUS_NONE = 0 };
enum aclrtBinaryLoadOptionType {
  ACL_RT_BINARY_LOAD_OPT_MAGIC = 2,
  ACL_RT_BINARY_LOAD_OPT_CPU_KERNEL_MODE = 3
};
enum : uint32_t { ACL_EVENT_SYNC = 1, ACL_RT_BINARY_MAGIC_ELF_AICORE = 0x43554245 };

enum : aclError {
  ACL_ERROR_INVALID_PARAM = 100000,
  ACL_ERROR_REPEAT_INITIALIZE = 100002,
  ACL_ERROR_RT_PARAM_INVALID = 107000,
  ACL_ERROR_RT_INVALID_DEVICEID = 107001,
  ACL_ERROR_RT_STREAM_CONTEXT = 107003,
  ACL_ERROR_RT_INVALID_HANDLE = 107017,
  ACL_ERROR_RT_WAIT_TIMEOUT = 107019,
  ACL_ERROR_RT_TASK_TIMEOUT = 107020,
  ACL_ERROR_RT_CAPTURE_DEPENDENCY = 107024,
  ACL_ERROR_RT_STREAM_UNJOINED = 107025,
  ACL_ERROR_RT_STREAM_CAPTURED = 107027,
  ACL_ERROR_RT_EVENT_CAPTURED = 107028,
  ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT = 107030,
  ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT = 107031,
  ACL_ERROR_STREAM_CAPTURE_CONFLICT = 107032,
  ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED = 107036,
  ACL_ERROR_RT_FEATURE_NOT_SUPPORT = 207000,
  ACL_ERROR_RT_MEMORY_ALLOCATION = 207001,
  ACL_ERROR_RT_NO_DEVICE = 207004,
  ACL_ERROR_RT_NO_EVENT_RESOURCE = 207007,
  ACL_ERROR_RT_NO_STREAM_RESOURCE = 207008,
  ACL_ERROR_RT_AICORE_TIMEOUT = 507014,
  ACL_ERROR_RT_AICORE_EXCEPTION = 507015,
  ACL_ERROR_RT_AICPU_TIMEOUT = 507017,
  ACL_ERROR_RT_AICPU_EXCEPTION = 507018,
  ACL_ERROR_RT_VECTOR_CORE_TIMEOUT = 507034,
  ACL_ERROR_RT_VECTOR_CORE_EXCEPTION = 507035,
  ACL_ERROR_RT_STREAM_SYNC_TIMEOUT = 507046,
  ACL_ERROR_RT_DRV_INTERNAL_ERROR = 507899,
  ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED = 507903,
};

struct aclrtPlaceHolderInfo {
  uint32_t addrOffset;
  uint32_t dataOffset;
};
struct aclrtBinaryLoadOption {
  aclrtBinaryLoadOptionType type;
  uint32_t value[4];
};
struct aclrtBinaryLoadOptions {
  aclrtBinaryLoadOption* options;
  size_t numOpt;
};
struct aclrtLaunchKernelCfg;

extern "C" {
aclError aclInit(const char*);
aclError aclsysGetVersionStr(char*, char*);
const char* aclrtGetSocName();
aclError aclrtGetDeviceCount(uint32_t*);
aclError aclrtSetDevice(int32_t);
aclError aclrtGetDevice(int32_t*);
aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr, int64_t*);
aclError aclrtGetCurrentContext(aclrtContext*);
aclError aclrtSetCurrentContext(aclrtContext);
aclError aclrtCtxGetCurrentDefaultStream(aclrtStream*);

aclError aclrtMalloc(void**, size_t, aclrtMemMallocPolicy);
aclError aclrtFree(void*);
aclError aclrtMallocHost(void**, size_t);
aclError aclrtHostRegister(void*, uint64_t, aclrtHostRegisterType, void**);
aclError aclrtMemset(void*, size_t, int32_t, size_t);
aclError aclrtMemsetAsync(void*, size_t, int32_t, size_t, aclrtStream);
aclError aclrtMemcpy(void*, size_t, const void*, size_t, aclrtMemcpyKind);
aclError aclrtMemcpyAsync(void*, size_t, const void*, size_t, aclrtMemcpyKind, aclrtStream);

aclError aclrtCreateStream(aclrtStream*);
aclError aclrtDestroyStream(aclrtStream);
aclError aclrtStreamQuery(aclrtStream, aclrtStreamStatus*);
aclError aclrtSynchronizeStream(aclrtStream);
aclError aclrtStreamWaitEvent(aclrtStream, aclrtEvent);
aclError aclrtLaunchHostFunc(aclrtStream, aclrtHostFunc, void*);

aclError aclrtCreateEventExWithFlag(aclrtEvent*, uint32_t);
aclError aclrtDestroyEvent(aclrtEvent);
aclError aclrtRecordEvent(aclrtEvent, aclrtStream);
aclError aclrtQueryEventStatus(aclrtEvent, aclrtEventRecordedStatus*);

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode*);
aclError aclmdlRICaptureBegin(aclrtStream, aclmdlRICaptureMode);
aclError aclmdlRICaptureEnd(aclrtStream, aclmdlRI*);
aclError aclmdlRICaptureGetInfo(aclrtStream, aclmdlRICaptureStatus*, aclmdlRI*);
aclError aclmdlRIExecuteAsync(aclmdlRI, aclrtStream);
aclError aclmdlRIDestroy(aclmdlRI);
aclError aclmdlRIDestroyRegisterCallback(aclmdlRI, aclrtCallback, void*);

aclError aclrtBinaryLoadFromData(const void*, size_t, const aclrtBinaryLoadOptions*,
                                 aclrtBinHandle*);
aclError aclrtBinaryUnLoad(aclrtBinHandle);
aclError aclrtBinaryGetFunction(aclrtBinHandle, const char*, aclrtFuncHandle*);
aclError aclrtRegisterCpuFunc(aclrtBinHandle, const char*, const char*, aclrtFuncHandle*);
aclError aclrtLaunchKernelWithHostArgs(aclrtFuncHandle, uint32_t, aclrtStream,
                                       aclrtLaunchKernelCfg*, void*, size_t, aclrtPlaceHolderInfo*,
                                       size_t);
}
