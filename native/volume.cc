// The fact about a file system that Node 20 does not give.
#include <errno.h>
#include <sys/statvfs.h>

#include "calls.h"

// file. The unit in which its file system counts blocks.
int64_t BlockBytes(const int64_t* arguments) {
  struct statvfs volume;
  return fstatvfs(static_cast<int>(arguments[0]), &volume) == 0 ? static_cast<int64_t>(volume.f_frsize) : -errno;
}
