// Stands in for the header of CANN's run-time compiler, as acl.h does for ACL's.
#pragma once

#include "acl.h"

using aclrtcProg = void*;

extern "C" {
aclError aclrtcCreateProg(aclrtcProg*, const char*, const char*, int, const char**, const char**);
aclError aclrtcCompileProg(aclrtcProg, int, const char**);
aclError aclrtcGetBinDataSize(aclrtcProg, size_t*);
aclError aclrtcGetBinData(aclrtcProg, char*);
aclError aclrtcGetCompileLogSize(aclrtcProg, size_t*);
aclError aclrtcGetCompileLog(aclrtcProg, char*);
aclError aclrtcDestroyProg(aclrtcProg*);
}
