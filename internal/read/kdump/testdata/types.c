// Stand-ins for the kernel's structures, with the members that the reader uses. Linux 6.4 rearranged a module's memory,
// and 6.14 its notes.
struct link {
  struct link *next, *prev;
};

struct bin_attribute {
  const char *name;
  unsigned long size;
  void *private;
};

struct module_notes_attrs {
#if VERSION >= 614
  struct {
    struct bin_attribute **bin_attrs;
  } grp;
#else
  unsigned notes;
#endif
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
  struct {
    struct module *mod;
  } mkobj;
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

struct signal_struct {
  long count;
  struct link thread_head;
};

struct task_struct {
  unsigned __state, exit_state;
  void *stack;
  int on_cpu, wake_cpu;
  struct {
    long exec_start;
  } se;
  struct {
    long last_arrival;
  } sched_info;
  struct link tasks, thread_node;
  struct task_struct *group_leader;
  struct signal_struct *signal;
  int pid, tgid;
  char comm[16];
  struct {
    long sp;
    struct {
      long x19, fp, sp, pc;
    } cpu_context;
  } thread;
} task;

struct signal_struct signal;

struct inactive_task_frame {
  long bx, bp, ret_addr;
} frame;

struct rq {
  long clock;
  struct task_struct *curr;
  long clock_task;
} queue;

struct tk_read_base {
  unsigned shift;
  long xtime_nsec, base;
};

struct tk_fast {
  long seq;
  struct tk_read_base base[2];
} clock;

enum node_stat_item { NR_ANON_MAPPED, NR_FILE_PAGES } counter;
