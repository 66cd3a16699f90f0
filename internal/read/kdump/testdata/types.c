// Stand-ins for the kernel's structures, with the members that the reader uses. Linux 6.4 rearranged a module's memory.
struct link {
  struct link *next, *prev;
};

struct bin_attribute {
  const char *name;
  unsigned long size;
  void *private;
};

struct module_notes_attrs {
  unsigned notes;
  struct bin_attribute attrs[2];
};

struct module_memory {
  void *base;
  unsigned size;
};

struct module {
  int state;
  struct link list;
  char name[56];
#if VERSION >= 604
  struct module_memory mem[7];
#else
  struct {
    void *base;
    unsigned size, text_size;
  } core_layout;
#endif
  struct {
    unsigned num_orcs;
    void *orc_unwind_ip, *orc_unwind;
  } arch;
  struct {
    void *symtab;
    unsigned num_symtab;
    char *strtab;
  } core_kallsyms;
  struct module_notes_attrs *notes_attrs;
} module;

struct module_notes_attrs notes;

struct task_struct {
  long state;
  int pid, tgid;
  char comm[16];
} task;

struct rq {
  long clock;
  struct task_struct *curr;
} queue;
