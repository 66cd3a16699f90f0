// Something of every kind that has data after its heading, before the structure that the test looks for.
enum small { one, two };
enum wide { huge = 1ULL << 40 };
int counter __attribute__((btf_decl_tag("tag")));
int function(enum small a, enum wide b, float *c) { return a + b + !c; }

typedef struct {
  int counter;
} atomic;

struct outer {
  char name[10];
  struct outer *next;
  struct {
    long base;
    int size;
  } layout;
  union {
    int first;
    struct {
      short low, high;
    };
  };
  const volatile atomic references;
  unsigned flag : 9, other : 3;
} instance;
