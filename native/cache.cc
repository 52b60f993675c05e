// The page cache call that Node lacks.
#include <errno.h>
#include <fcntl.h>

#include "calls.h"

// file, length. Pages that are not yet on the disk, or are being sent, stay.
int64_t Uncache([[maybe_unused]] const int64_t* arguments) {
#ifdef __linux__
  if (arguments[1] > 0) return -posix_fadvise(static_cast<int>(arguments[0]), 0, arguments[1], POSIX_FADV_DONTNEED);
#endif
  return 0;
}
