// logmill makes up a web server's log, indexes it and archives it, in three threads joined by pipes.
//
//   logmill SEGMENTS [PREFIX]    PREFIX starts each request's id; a long one makes indexing slow
#include "codec.h"
#include "index.h"

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

namespace logmill {

constexpr size_t kSegmentSize = 32 * 1024;
constexpr size_t kLongestLine = 256;

struct Segment {
  size_t size;
  char text[kSegmentSize];

  void append(const char *s) {
    while (*s)
      text[size++] = *s++;
  }
  void append(uint64_t number) {
    char digits[20];
    int n = 0;
    do
      digits[n++] = '0' + number % 10;
    while (number /= 10);
    while (n)
      text[size++] = digits[--n];
  }
};

class Channel {
public:
  Channel() {
    if (pipe(ends) != 0)
      abort();
  }
  [[gnu::noinline]] void send(const Segment &segment) {
    if (write(ends[1], &segment, sizeof segment) != sizeof segment)
      abort();
  }
  [[gnu::noinline]] bool receive(Segment &segment) {
    for (size_t done = 0; done < sizeof segment;) {
      ssize_t n = read(ends[0], reinterpret_cast<char *>(&segment) + done, sizeof segment - done);
      if (n <= 0)
        return false;
      done += n;
    }
    return true;
  }
  void finish() { close(ends[1]); }

private:
  int ends[2];
};

struct Pipeline {
  int segments;
  const char *prefix;
  Channel to_index, to_archive;
};

inline uint64_t microseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

inline uint64_t next_random(uint64_t &state) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state >> 33;
}

[[gnu::noinline]] void format_request(Segment &segment, const char *prefix, uint64_t &seed) {
  static const char *const routes[] = {" GET /cart ", " GET /search ", " POST /checkout ", " GET /item "};
  uint64_t start = microseconds();
  segment.append(start);
  segment.append(routes[next_random(seed) % 4]);
  segment.append(prefix);
  segment.append(next_random(seed) % 90000 + 10000);
  segment.append(next_random(seed) % 50 ? " 200 " : " 503 ");
  segment.append(microseconds() - start);
  segment.append("us\n");
}

[[gnu::noinline]] void ingest(Pipeline &pipeline) {
  static Segment segment;
  uint64_t seed = 1;
  for (int i = 0; i < pipeline.segments; i++) {
    for (segment.size = 0; segment.size + kLongestLine < kSegmentSize;)
      format_request(segment, pipeline.prefix, seed);
    pipeline.to_index.send(segment);
  }
  pipeline.to_index.finish();
}

inline bool is_separator(char c) { return c == ' ' || c == '\n'; }

template <size_t Slots> [[gnu::noinline]] void tokenize(const Segment &segment, Index<Slots> &index) {
  for (const char *p = segment.text, *end = p + segment.size; p < end; p++) {
    const char *start = p;
    while (!is_separator(*p))
      p++;
    index.add({start, size_t(p - start)});
  }
}

[[gnu::noinline]] void build_index(Pipeline &pipeline) {
  static Segment segment;
  static Index<4096> index;
  while (pipeline.to_index.receive(segment)) {
    tokenize(segment, index);
    if (index.drain().size > 0)
      pipeline.to_archive.send(segment);
  }
  pipeline.to_archive.finish();
}

[[gnu::noinline]] void store_segment(int file, const Segment &segment) {
  static uint8_t packed[2 * kSegmentSize + 16];
  size_t size = codec::compress(reinterpret_cast<const uint8_t *>(segment.text), segment.size, packed);
  uint32_t sum = codec::checksum(packed, size);
  if (write(file, packed, size) < 0 || write(file, &sum, sizeof sum) < 0)
    abort();
}

[[gnu::noinline]] void archive(Pipeline &pipeline) {
  static Segment segment;
  int file = open("segments.lm", O_WRONLY | O_CREAT | O_TRUNC, 0644);
  while (pipeline.to_archive.receive(segment))
    store_segment(file, segment);
  close(file);
}

struct Worker {
  const char *name;
  void (*body)(Pipeline &);
  Pipeline *pipeline;
  pthread_t thread;

  static void *run(void *self) {
    Worker &worker = *static_cast<Worker *>(self);
    pthread_setname_np(pthread_self(), worker.name);
    worker.body(*worker.pipeline);
    return nullptr;
  }
};

} // namespace logmill

int main(int argc, char **argv) {
  using namespace logmill;
  if (argc < 2) {
    fputs("usage: logmill SEGMENTS [PREFIX]\n", stderr);
    return 2;
  }
  Pipeline pipeline{atoi(argv[1]), argc > 2 ? argv[2] : "r", {}, {}};
  Worker workers[] = {{"ingest", ingest, &pipeline, {}},
                      {"indexer", build_index, &pipeline, {}},
                      {"archiver", archive, &pipeline, {}}};
  for (Worker &worker : workers)
    pthread_create(&worker.thread, nullptr, Worker::run, &worker);
  for (Worker &worker : workers)
    pthread_join(worker.thread, nullptr);
}
