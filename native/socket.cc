// The three socket calls that Node lacks. Each returns a count, or a negated errno.
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <node_api.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#ifdef __linux__
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#else
#include <sys/uio.h>
#endif

namespace {

// socket, file, position, length. A file that ends early gives 0, a full socket -EAGAIN.
int64_t SendFile(const int64_t* arguments) {
  const int socket = static_cast<int>(arguments[0]);
  const int file = static_cast<int>(arguments[1]);
  off_t position = arguments[2];
#ifdef __linux__
  const ssize_t sent = sendfile(socket, file, &position, static_cast<size_t>(arguments[3]));
  return sent < 0 ? -errno : sent;
#else
  off_t sent = arguments[3];
  if (sendfile(file, socket, position, &sent, nullptr, 0) == 0) return sent;
  return (errno == EAGAIN || errno == EINTR) && sent > 0 ? sent : -errno;
#endif
}

// socket
int64_t UnacknowledgedBytes(const int64_t* arguments) {
  const int socket = static_cast<int>(arguments[0]);
  int count = 0;
#ifdef __linux__
  return ioctl(socket, SIOCOUTQ, &count) < 0 ? -errno : count;
#else
  socklen_t size = sizeof count;
  return getsockopt(socket, SOL_SOCKET, SO_NWRITE, &count, &size) < 0 ? -errno : count;
#endif
}

// socket, 1 or 0. Clearing macOS's TCP_NOPUSH does not send what waits, so there this does nothing.
int64_t Cork([[maybe_unused]] const int64_t* arguments) {
#ifdef __linux__
  const int on = static_cast<int>(arguments[1]);
  if (setsockopt(static_cast<int>(arguments[0]), IPPROTO_TCP, TCP_CORK, &on, sizeof on) < 0) return -errno;
#endif
  return 0;
}

template <size_t kCount, int64_t (*kCall)(const int64_t*)>
napi_value WithIntegers(napi_env env, napi_callback_info info) {
  size_t count = kCount;
  napi_value values[kCount];
  int64_t arguments[kCount];
  if (napi_get_cb_info(env, info, &count, values, nullptr, nullptr) != napi_ok) return nullptr;
  for (size_t i = 0; i < kCount; i++) {
    if (napi_get_value_int64(env, values[i], &arguments[i]) != napi_ok || arguments[i] < 0) {
      napi_throw_type_error(env, nullptr, "every argument must be a number, and not negative");
      return nullptr;
    }
  }
  napi_value result = nullptr;
  napi_create_int64(env, kCall(arguments), &result);
  return result;
}

napi_property_descriptor Method(const char* name, napi_callback call) {
  return {name, nullptr, call, nullptr, nullptr, nullptr, napi_enumerable, nullptr};
}

}  // namespace

NAPI_MODULE_INIT() {
  const napi_property_descriptor methods[] = {
      Method("sendFile", WithIntegers<4, SendFile>),
      Method("unacknowledgedBytes", WithIntegers<1, UnacknowledgedBytes>),
      Method("cork", WithIntegers<2, Cork>),
  };
  napi_define_properties(env, exports, sizeof methods / sizeof methods[0], methods);
  return exports;
}
