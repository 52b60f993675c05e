// The socket calls that Node lacks, or makes only through its streams.
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/types.h>

#ifdef __linux__
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#else
#include <sys/uio.h>
#endif

#include "calls.h"

// socket. Node ignores SIGPIPE, and its sockets do not block.
int64_t Send(const uint8_t* bytes, size_t length, const int64_t* arguments) {
  const ssize_t sent = send(static_cast<int>(arguments[0]), bytes, length, 0);
  return sent < 0 ? -errno : sent;
}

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
