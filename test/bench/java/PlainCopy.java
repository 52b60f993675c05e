import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The physical limit: each of `copies` threads moves the same bytes from a socket to a file, and does nothing else. */
class PlainCopy {
  private static final int CHUNK_BYTES = 128 * 1024;

  static Map<String, Object> measure(JsonNode order) throws Exception {
    List<SocketChannel> sockets = new ArrayList<>();
    List<CompletableFuture<Long>> receivers = new ArrayList<>();
    try (var server = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
      while (sockets.size() < order.get("copies").asInt()) {
        sockets.add(SocketChannel.open(server.getLocalAddress()));
        var accepted = server.accept();
        receivers.add(CompletableFuture.supplyAsync(() -> receive(accepted), Consume.OWN_THREAD));
      }
    }
    var chunk = ByteBuffer.allocateDirect(CHUNK_BYTES);
    long bytes = 0;
    long start = System.nanoTime();
    for (; System.nanoTime() - start < order.get("seconds").asDouble() * 1e9; bytes += CHUNK_BYTES) {
      for (var socket : sockets) socket.write(chunk.clear());
    }
    double seconds = (System.nanoTime() - start) / 1e9;
    for (var socket : sockets) socket.close();
    double cpuSeconds = receivers.stream().mapToLong(CompletableFuture::join).sum() / 1e9;
    return Map.of("bytes", bytes, "seconds", seconds, "receiverCpuSeconds", cpuSeconds);
  }

  /** Gives its CPU time in nanoseconds, without that of removing the file. */
  private static long receive(SocketChannel socket) {
    var buffer = ByteBuffer.allocateDirect(8 * CHUNK_BYTES);
    try (socket; var file = FileChannel.open(Files.createTempFile("plain-copy-", null), StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE)) {
      while (socket.read(buffer.clear()) >= 0) {
        for (buffer.flip(); buffer.hasRemaining(); ) file.write(buffer);
      }
      return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
