/* The small interface: one ELF file at a time, with answers in the caller's arrays. It also has the
 * types and the text functions that the rest shares. Include sanesym.h, which states the rules.
 *
 * Any number of threads may use one image, and all text that it hands out lives until it is closed.
 * A large batch may use a thread for each core. */
#ifndef SANESYM_IMAGE_H_
#define SANESYM_IMAGE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

typedef struct sanesym_image sanesym_image;

/* Bytes from the file: not NUL-terminated, and not necessarily UTF-8 or printable. If they are
 * unknown, `size` is 0 and `data` is "". */
typedef struct sanesym_text {
  const char* data;
  size_t size;
} sanesym_text;

typedef struct sanesym_error {
  char message[256]; /* One NUL-terminated line that names the cause. */
} sanesym_error;

/* Where debug files are looked for, besides next to the file, in /usr/lib/debug and in
 * debuginfod's local cache. All zeros is the default. */
typedef struct sanesym_options {
  const char* sysroot;
  const char* const* debug_dirs;
  size_t debug_dir_count;
} sanesym_options;

/* Gives NULL and fills `error` if the file cannot be used. `options` and `error` may be NULL.
 *
 * If the file is overwritten or cut while it is open, questions get misses with that reason. To
 * survive a cut in the middle of a call, the library handles SIGBUS for the files that it has
 * mapped, and passes every other SIGBUS on to the handler that was installed before. */
sanesym_image* sanesym_open(const char* path, const sanesym_options* options, sanesym_error* error);

/* Takes NULL too. */
void sanesym_close(sanesym_image* image);

typedef enum sanesym_kind {
  SANESYM_ELF_ADDRESS, /* What nm and objdump print. */
  SANESYM_FILE_OFFSET
} sanesym_kind;

typedef struct sanesym_answer {
  const char* reason; /* NULL for a hit. For a miss, why; the fields of the symbol are then 0. */
  uint64_t address;   /* The ELF address, if has_address. */
  sanesym_text name;  /* Not demangled, and without @VERSION. */
  uint64_t start;     /* The ELF address of the symbol. */
  uint64_t size;
  bool has_address;   /* False only for an offset that cannot be translated. */
  bool size_inferred; /* The symbol has no size, and runs to the next boundary. */
} sanesym_answer;

/* Fills `count` answers. A batch is several times faster for each address than single calls. */
void sanesym_lookup(const sanesym_image* image, sanesym_kind kind, const uint64_t* questions,
                    size_t count, sanesym_answer* answers);

/* A line of /proc/PID/maps that maps the file and is accessible, or perf's mmap record. */
typedef struct sanesym_mapping {
  uint64_t start;
  uint64_t size;
  uint64_t offset;
  bool executable;
} sanesym_mapping;

/* From one or more mappings of one load of the file, finds what to subtract from a runtime address
 * to get the ELF address. False if they do not settle it. */
bool sanesym_load_bias(const sanesym_image* image, const sanesym_mapping* mappings, size_t count,
                       uint64_t* bias);

typedef struct sanesym_frame {
  sanesym_text function; /* Not demangled. */
  sanesym_text file;
  uint32_t line; /* 0 if unknown, like the column. */
  uint32_t column;
} sanesym_frame;

/* The function at an ELF address and those that it is inlined in, innermost first. Fills at most
 * `capacity` frames and gives how many there are: 0 without line data. */
size_t sanesym_frames(const sanesym_image* image, uint64_t address, sanesym_frame* frames,
                      size_t capacity);

/* Writes the demangled C++, Rust or D name, or else the name itself, as snprintf would: at most
 * `capacity` bytes with the NUL. Gives the whole length. */
size_t sanesym_demangle(sanesym_text name, char* buffer, size_t capacity);

/* Such as "0.2.0". */
const char* sanesym_version(void);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif /* SANESYM_IMAGE_H_ */
