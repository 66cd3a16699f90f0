// The words of one segment, and how often each was seen.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace logmill {

struct Word {
  const char *text;
  size_t size;

  bool operator==(const Word &other) const {
    if (size != other.size)
      return false;
    for (size_t i = 0; i < size; i++)
      if (text[i] != other.text[i])
        return false;
    return true;
  }

  // Only the first bytes count, so words with a long common prefix all collide.
  uint32_t hash() const {
    uint32_t sum = 2166136261u;
    for (size_t i = 0; i < std::min<size_t>(size, 12); i++)
      sum = (sum ^ text[i]) * 16777619u;
    return sum;
  }
};

template <size_t Slots> class Index {
public:
  [[gnu::noinline]] void add(Word word) {
    Entry &entry = find_slot(word);
    entry.word = word;
    entry.count++;
  }

  // Returns the most frequent word, and empties the index.
  [[gnu::noinline]] Word drain() {
    Entry *used = std::remove_if(entries, entries + Slots, [](const Entry &e) { return e.count == 0; });
    std::sort(entries, used, [](const Entry &a, const Entry &b) { return a.count > b.count; });
    Word top = entries[0].word;
    std::fill(entries, entries + Slots, Entry{});
    return top;
  }

private:
  struct Entry {
    Word word;
    uint32_t count;
  };

  Entry &find_slot(Word word) {
    size_t slot = word.hash() % Slots;
    while (entries[slot].count != 0 && !(entries[slot].word == word))
      slot = (slot + 1) % Slots;
    return entries[slot];
  }

  Entry entries[Slots] = {};
};

} // namespace logmill
