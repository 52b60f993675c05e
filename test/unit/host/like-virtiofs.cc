// Preloaded, it makes every volume answer as virtiofs does: the size for transfers is 256 of the blocks that are counted.
#include <dlfcn.h>
#include <sys/vfs.h>

extern "C" int statfs64(const char* path, struct statfs64* volume) {
  const int result = reinterpret_cast<decltype(&statfs64)>(dlsym(RTLD_NEXT, "statfs64"))(path, volume);
  if (result == 0) volume->f_bsize = 256 * volume->f_frsize;
  return result;
}

extern "C" int statfs(const char* path, struct statfs* volume) {
  return statfs64(path, reinterpret_cast<struct statfs64*>(volume));
}
