/* sanesym's C interface: names and source lines for the addresses of files, processes, JIT code and
 * the kernel. C99. Link with `pkg-config --cflags --libs sanesym`.
 *
 *   sanesym_symbolizer_new(NULL, &symbolizer, &error);
 *   sanesym_open_process(symbolizer, pid, &source, &error);
 *   sanesym_symbolize(source, addresses, count, SANESYM_DEMANGLE, &results, &error);
 *   ... results->items[i]->name, or ->reason if it has none ...
 *   sanesym_free(results);
 *
 * Errors. A call that fails gives a status, sets its output to NULL, and fills `error` unless that
 * is NULL. An address without a name is no error: it gets a reason, never a neighbour's name.
 * Nothing prints, exits or aborts. After SANESYM_OUT_OF_MEMORY all objects can still be used.
 *
 * Lifetimes. A symbolizer, its sources and their outputs may be freed in any order. An output owns
 * all that it points to. Inputs are needed only during the call.
 *
 * Growth. Set `struct_size` of each struct that you pass to its sizeof, and all else that you do
 * not use to zero. A later release may add fields at the end of any struct that has `struct_size`,
 * which is why lists hold pointers.
 *
 * Threads. Any number of threads may use any object at once. A call may start threads of its own,
 * up to the configured number. They block all signals but those of faults, and end with the call.
 * A call takes at most SANESYM_STACK_BYTES of its caller's stack, and is no cancellation point.
 *
 * fork() waits until no other thread is inside the library, so the child can go on using all
 * objects.
 *
 * Signals. Only sanesym_capture(), sanesym_version() and the functions that end in _text are safe
 * in a signal handler. All others allocate memory and take locks. To survive a file that is cut
 * while it is read, the library handles SIGBUS for the files that it has mapped, and passes every
 * other SIGBUS on to the handler that was installed before. Do not block SIGBUS during a call. */
#ifndef SANESYM_SANESYM_H_
#define SANESYM_SANESYM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "image.h"
#include "reasons.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming, performance-enum-size) */

enum { SANESYM_STACK_BYTES = 32768 };

/* Frees the output of sanesym_symbolize, _normalize, _find, _list or _unwind. Takes NULL too. */
void sanesym_free(const void* output);

/* ---- The symbolizer ---- */

/* Owns the cache. A file is read once, however many sources and processes have it. */
typedef struct sanesym_symbolizer sanesym_symbolizer;

typedef struct sanesym_config {
  size_t struct_size;
  /* The most threads that work on one call, the caller's included, so 1 starts none. 0 is one for
   * each core. */
  size_t threads;
  /* Files that were used longest ago are closed, and opened again on need, to keep the cache under
   * these. A file counts with its size and that of its debug file, and the latest always stays.
   * 0 gives 1 GiB, which 8 large files may exceed, and 256 files. */
  uint64_t memory_budget;
  size_t max_files;
  /* The root of the system that the files came from, or NULL. */
  const char* sysroot;
  /* Searched besides the file's own folder, /usr/lib/debug and the caches of perf and debuginfod.
   */
  const char* const* debug_dirs;
  size_t debug_dir_count;
} sanesym_config;

/* `config` may be NULL. */
sanesym_status sanesym_symbolizer_new(const sanesym_config* config, sanesym_symbolizer** symbolizer,
                                      sanesym_error* error);
void sanesym_symbolizer_free(sanesym_symbolizer* symbolizer);

/* ---- Sources ---- */

/* Something that has addresses. */
typedef struct sanesym_source sanesym_source;

void sanesym_source_free(sanesym_source* source);

/* An ELF file of any architecture, which is asked by the addresses that nm and objdump print. Or a
 * jitdump, a perf map, kallsyms or a System.map: any FILE that the command takes.
 *
 * A JIT's file is read again whenever it has changed. Any other keeps answering for the build that
 * was opened, or gives SANESYM_REASON_FILE_CHANGED, until sanesym_refresh(). */
sanesym_status sanesym_open_file(sanesym_symbolizer* symbolizer, const char* path,
                                 sanesym_source** source, sanesym_error* error);
/* The same for a regular file that is open for reading. You may close the descriptor afterwards. */
sanesym_status sanesym_open_descriptor(sanesym_symbolizer* symbolizer, int descriptor,
                                       sanesym_source** source, sanesym_error* error);
/* The same for bytes in memory, which are copied. */
sanesym_status sanesym_open_bytes(sanesym_symbolizer* symbolizer, const void* bytes, size_t size,
                                  sanesym_source** source, sanesym_error* error);
/* The ELF file that has this build ID, or else its debug file, from the debug directories and the
 * caches. The ID is bytes, not hexadecimal. */
sanesym_status sanesym_open_build_id(sanesym_symbolizer* symbolizer, const uint8_t* build_id,
                                     size_t size, sanesym_source** source, sanesym_error* error);

/* A running process with its libraries, vDSO, jitdump and perf map, also in a container. 0 is the
 * caller's own, and after a fork the child's. Each batch sees the process as it is then, whatever
 * it has loaded, unloaded or executed. Once it has ended, its last mappings stand. The process is
 * never stopped, and the source keeps no descriptor of it. */
sanesym_status sanesym_open_process(sanesym_symbolizer* symbolizer, uint32_t pid,
                                    sanesym_source** source, sanesym_error* error);

typedef struct sanesym_kernel {
  size_t struct_size;
  const char* kallsyms; /* A saved list, or NULL for the running kernel. */
  const char* vmlinux;  /* NULL to seek it by its build ID. It adds sizes and lines. */
} sanesym_kernel;

/* The kernel as it is now. Call sanesym_refresh() when modules or BPF programs have come or gone.
 * `kernel` may be NULL. */
sanesym_status sanesym_open_kernel(sanesym_symbolizer* symbolizer, const sanesym_kernel* kernel,
                                   sanesym_source** source, sanesym_error* error);

/* One call of mmap: a line of /proc/PID/maps, or a record of perf's. Leave out those of PROT_NONE.
 */
typedef struct sanesym_region {
  size_t struct_size;
  uint64_t start;
  uint64_t size;
  uint64_t offset;
  uint64_t protection; /* PROT_READ, PROT_WRITE and PROT_EXEC. */
  const char* path;    /* Counts from the sysroot. NULL for anonymous memory. */
  /* A file is refused unless it has this build ID, or without one this inode. With neither it is
   * believed. With a build ID it is sought by that too. */
  const uint8_t* build_id;
  size_t build_id_size;
  uint64_t device; /* As makedev() gives it. */
  uint64_t inode;
} sanesym_region;

typedef struct sanesym_mappings {
  size_t struct_size;
  const sanesym_region* regions; /* Where they overlap, the later one counts. */
  size_t count;
  const char* jitdump; /* Either may be NULL. They are read again whenever they have changed. */
  const char* perf_map;
} sanesym_mappings;

/* A process that you describe. Its files are opened on first need. */
sanesym_status sanesym_open_mappings(sanesym_symbolizer* symbolizer,
                                     const sanesym_mappings* mappings, sanesym_source** source,
                                     sanesym_error* error);

/* Looks at the path, the kernel or the process again. If it fails, the source stays as it was. */
sanesym_status sanesym_refresh(sanesym_source* source, sanesym_error* error);

/* Opens all files of a process now, so that they keep their names if they are deleted, or if the
 * process and its container end. They stay as long as the cache has room for them. */
sanesym_status sanesym_preload(const sanesym_source* source, sanesym_error* error);

/* ---- From addresses to names ---- */

enum {
  SANESYM_DEMANGLE = 1,
  SANESYM_LINES = 2,   /* With inlined calls. */
  SANESYM_OFFSETS = 4, /* The questions are offsets in an ELF file. */
  SANESYM_ALIASES = 8,
  SANESYM_EXPLAIN = 16,
  /* Take the process and its files as they were last seen, which spares all system calls. The name
   * is wrong if the address has been given to other code since. */
  SANESYM_NO_REFRESH = 32
};

typedef struct sanesym_texts {
  const sanesym_text* items;
  size_t count;
} sanesym_texts;

typedef struct sanesym_notes {
  size_t struct_size;
  sanesym_texts folded; /* Different functions that share this code. Any of them may have run. */
  sanesym_texts candidates;  /* The names that an ambiguous miss may have. */
  sanesym_texts aliases;     /* With SANESYM_ALIASES: the symbol's other names, best first. */
  sanesym_texts explanation; /* With SANESYM_EXPLAIN: how the result came about, in sentences. */
} sanesym_notes;

typedef struct sanesym_result {
  size_t struct_size;
  sanesym_reason reason;       /* SANESYM_REASON_NONE exactly if there is a name. */
  sanesym_reason lines_reason; /* SANESYM_REASON_NONE exactly if there are frames. */
  sanesym_text name;           /* The symbol, without @VERSION. */
  uint64_t offset;             /* From the start of the symbol. */
  uint64_t size;
  sanesym_text module;  /* A path, or a name such as [vdso], //anon or [ext4]. */
  uint64_t elf_address; /* If has_elf_address. JIT code and kallsyms have none. */
  /* The function at the address and those that it is inlined in, innermost first. A miss may have
   * them too. */
  const sanesym_frame* frames;
  uint32_t frame_count;
  bool has_elf_address;
  bool size_inferred; /* The symbol has no size, and runs to the next boundary. */
  sanesym_text why;   /* For a miss, the reason in words, with the file if one is at fault. */
  const sanesym_notes* notes; /* NULL if there are none. */
} sanesym_result;

typedef struct sanesym_results {
  size_t struct_size;
  size_t count;
  const sanesym_result* const* items; /* One for each address, in their order. */
} sanesym_results;

/* The addresses may come in any order and repeat. For a return address, ask for the byte before.
 * A large batch is many times faster for each address than single calls. */
sanesym_status sanesym_symbolize(const sanesym_source* source, const uint64_t* addresses,
                                 size_t count, uint32_t flags, const sanesym_results** results,
                                 sanesym_error* error);
/* The same for a jitdump that was opened as a file, at a time on its clock and not at its end. */
sanesym_status sanesym_symbolize_at(const sanesym_source* source, uint64_t time,
                                    const uint64_t* addresses, size_t count, uint32_t flags,
                                    const sanesym_results** results, sanesym_error* error);

/* ---- Names later, or on another machine ---- */

typedef struct sanesym_place {
  size_t struct_size;
  sanesym_reason reason; /* Unless it is SANESYM_REASON_NONE, only `module` and `why` are set. */
  bool in_file;          /* False in .bss, whose offsets may also be those of other bytes. */
  const uint8_t* build_id;
  size_t build_id_size; /* 0 if the file has none. */
  uint64_t file_offset;
  uint64_t elf_address; /* Prefer it: it also works where only the debug file is at hand. */
  sanesym_text module;
  sanesym_text why;
} sanesym_place;

typedef struct sanesym_places {
  size_t struct_size;
  size_t count;
  const sanesym_place* const* items; /* One for each address, in their order. */
} sanesym_places;

/* From the addresses of a process, live or described, to places in files. It reads only the files'
 * headers. For the way back, use sanesym_open_build_id(). JIT code has no place, so symbolize that
 * now. The only flag is SANESYM_NO_REFRESH. */
sanesym_status sanesym_normalize(const sanesym_source* source, const uint64_t* addresses,
                                 size_t count, uint32_t flags, const sanesym_places** places,
                                 sanesym_error* error);

/* `*size` is the room in `buffer`, and becomes the length of the ELF file's build ID: 0 if it has
 * none. At most the room is filled. It reads only the file's headers. */
sanesym_status sanesym_read_build_id(const char* path, uint8_t* buffer, size_t* size,
                                     sanesym_error* error);
/* The same for a source that is a file. */
sanesym_status sanesym_build_id(const sanesym_source* source, uint8_t* buffer, size_t* size,
                                sanesym_error* error);

/* ---- From names to addresses ---- */

typedef enum sanesym_symbol_type {
  SANESYM_UNTYPED = 0,
  SANESYM_FUNCTION = 1,
  SANESYM_INDIRECT_FUNCTION = 2, /* The address is that of its resolver. */
  SANESYM_VARIABLE = 3
} sanesym_symbol_type;

typedef struct sanesym_symbol {
  size_t struct_size;
  sanesym_text name;
  sanesym_text module;
  uint64_t address; /* As sanesym_symbolize() takes it for this source. */
  uint64_t size;
  uint64_t file_offset; /* If in_file. This is what a uprobe needs. */
  sanesym_symbol_type type;
  bool in_file;
  bool size_inferred;
  bool is_alias; /* sanesym_symbolize() gives another name for it. */
} sanesym_symbol;

typedef struct sanesym_symbols {
  size_t struct_size;
  size_t count;
  const sanesym_symbol* const* items; /* In order of address. */
} sanesym_symbols;

/* All symbols of a file or a process that have one of the names. The first call passes over all
 * symbols. With SANESYM_DEMANGLE a name may be given in either form, and comes back demangled. For
 * the kernel, open /proc/kallsyms or vmlinux as a file. */
sanesym_status sanesym_find(const sanesym_source* source, const char* const* names, size_t count,
                            uint32_t flags, const sanesym_symbols** symbols, sanesym_error* error);
/* The same for all names. */
sanesym_status sanesym_list(const sanesym_source* source, uint32_t flags,
                            const sanesym_symbols** symbols, sanesym_error* error);

/* ---- Unwinding ---- */

/* A thread at one moment, as PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER give it. */
typedef struct sanesym_sample {
  size_t struct_size;
  uint16_t machine; /* EM_X86_64 and so on. 0, with the next two, is the library's own. */
  bool is_32_bit;
  bool is_big_endian;
  uint32_t reserved;
  uint64_t register_mask; /* By the numbers in <asm/perf_regs.h> of that machine. */
  uint64_t registers[64]; /* One value for each bit that is set, the lowest first. */
  const void* stack;      /* A copy, from the stack pointer up. */
  size_t stack_size;
} sanesym_sample;

/* Fills all of `sample` from the third argument of an SA_SIGINFO handler, or from getcontext(), and
 * copies as much of the stack as `buffer` takes. It is safe in a signal handler, and keeps errno.
 * False on machines other than x86-64 and AArch64. */
bool sanesym_capture(const void* ucontext, void* buffer, size_t capacity, sanesym_sample* sample);

typedef enum sanesym_stack_end {
  SANESYM_STACK_WHOLE = 0,
  SANESYM_STACK_CUT = 1,      /* The copy was too short. */
  SANESYM_STACK_SWITCHED = 2, /* The caller is on another stack. */
  SANESYM_STACK_NO_RULE = 3,  /* The last frame has neither a table nor a frame pointer. */
  SANESYM_STACK_BROKEN = 4    /* The next frame would be impossible. */
} sanesym_stack_end;

/* Each array has `count` entries, innermost first. */
typedef struct sanesym_stack {
  size_t struct_size;
  size_t count;
  const uint64_t* addresses;        /* The program counter, then return addresses. */
  const uint64_t* lookup_addresses; /* The same, moved into the calls. Symbolize these. */
  const bool* hides_caller;         /* Frames may be missing between this one and the next. */
  sanesym_stack_end end;
} sanesym_stack;

/* For a process, live or described, by .eh_frame, .debug_frame and frame pointers. The only flag is
 * SANESYM_NO_REFRESH. */
sanesym_status sanesym_unwind(const sanesym_source* source, const sanesym_sample* sample,
                              uint32_t flags, const sanesym_stack** stack, sanesym_error* error);

/* NOLINTEND(readability-identifier-naming, performance-enum-size) */

#ifdef __cplusplus
}
#endif

#endif /* SANESYM_SANESYM_H_ */
