// A program without libraries that crashes with variables of every kind on its stack.
#define STEP __attribute__((noinline))

// These have the layouts and the members' names of libstdc++.
namespace std {
template <class T> struct allocator {};
inline namespace __cxx11 {
template <class C, class Traits, class A> struct basic_string { const C *data; unsigned long size, capacity, unused; };
}
using string = basic_string<char, void, allocator<char>>;
template <class T> struct vector { struct { T *_M_start, *_M_finish, *_M_end_of_storage; } _M_impl; };
template <class T> struct shared_ptr { T *_M_ptr; };
}

enum class Color { Red, Blue = -2 };
struct Counted { long count; };
struct Named { char name[8]; int id; };
struct Order : Named, virtual Counted {
  int id;
  unsigned fragile : 1;
  int discount : 7;
  Color color;
  union { int bits; float price; };
};
struct Node { Node *next; int value; };
struct Pair { long key; double share; };
typedef int Row[3];

volatile long sink;
volatile int seven = 7;
volatile double quarter = 0.25;
int *volatile nowhere;
namespace shop { int stock[250]; }
thread_local long per_thread;

STEP void keep(const void *p) { asm volatile("" ::"r"(p) : "memory"); }
STEP void clobber() {
#ifdef __x86_64__
  asm volatile("xor %%edi,%%edi; xor %%esi,%%esi; xorps %%xmm0,%%xmm0" ::: "rdi", "rsi", "xmm0");
#else
  asm volatile("mov x0,#0; mov x1,#0; movi d0,#0; movi d8,#0" ::: "x0", "x1", "d0", "d8");
#endif
}

static inline __attribute__((always_inline)) void store(int doubled) {
  *nowhere = doubled;
  sink = doubled;
}

STEP long crash(int units, Pair pair, const char *label) {
  static int calls = 40;
  calls += seven;
  store(units * 2);
  sink = units + calls + *label;
  return pair.key + pair.share;
}

STEP long forward(int units) {
  sink = 1;
  return crash(units + 1, Pair{seven, quarter}, "caf\xc3\xa9 \xff");
}

// Only its caller still knows the first argument, and nothing knows the second.
STEP long forget(int passed, long lost) {
  sink = passed + lost;
  double rate = quarter * 3;
  clobber();
  return forward(seven) * rate;
}

STEP long show(const Order &order, Node *ring, int count) {
  int squares[count];
  for (int i = 0; i < count; i++) squares[i] = i * i;
  Row grid[2] = {{1, 2, 3}, {4, 5, 6}};
  std::string text{"some text", 9, 30, 0}, unbuilt{"some text", 4, 30, 0};
  std::vector<int> numbers{{shop::stock, shop::stock + 250, shop::stock + 250}}, reversed{{shop::stock + 2, shop::stock, shop::stock}};
  std::shared_ptr<Node> shared{ring};
  __int128 wide = -((__int128)seven << 70);
  long double precise = 0.1L;
  long (*next)(int) = forward;
  Node *wild = (Node *)0x123456789000;
  const void *all[] = {squares, grid, &text, &unbuilt, &numbers, &reversed, &shared, &wide, &precise, &next, &wild};
  keep(all);
  long result = forget(12, sink);
  keep(&order);
  keep(ring);
  return result + count;
}

long thread_area[8];

extern "C" {
#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
void _start();
}

void _start() {
#ifdef __x86_64__
  long call = 158; // arch_prctl(ARCH_SET_FS)
  thread_area[4] = (long)&thread_area[4];
  asm volatile("syscall" : "+a"(call) : "D"(0x1002), "S"(&thread_area[4]) : "rcx", "r11", "memory");
#else
  asm volatile("msr tpidr_el0, %0" ::"r"(&thread_area[4]) : "memory");
#endif
  long *volatile mine = &per_thread;
  *mine = 99;
  shop::stock[249] = 5;
  Order order;
  __builtin_memcpy(order.name, "widget\0", 8);
  order.Named::id = 1, order.id = 2, order.count = 3, order.fragile = 1, order.discount = -15, order.color = Color::Blue, order.price = 1.5;
  Node second{nullptr, 2}, first{&second, 1};
  second.next = &first;
  sink = show(order, &first, seven - 4);
}
