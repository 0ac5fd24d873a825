load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "image",
    srcs = [
        "image.cc",
        "source_lines.cc",
    ],
    hdrs = [
        "image.h",
        "source_lines.h",
    ],
    implementation_deps = [
        "//core/adjust:architecture",
        "//core/adjust:overlays",
        "//core/dwarf",
        "//core/elf:decompress",
        "//core/go",
        "//core/lines",
    ],
    visibility = ["//core:inside"],
    deps = [
        "//core/adjust:layout",
        "//core/base",
        "//core/dwarf:details",
        "//core/elf",
        "//core/file",
        "//core/index",
        "//core/sanitize",
        "//core/unwind:call_frames",
    ],
)

cc_library(
    name = "named_place",
    hdrs = ["named_place.h"],
    visibility = ["//visibility:public"],
    deps = ["//core/base"],
)

cc_library(
    name = "name_hashes",
    hdrs = ["name_hashes.h"],
)

cc_library(
    name = "name_index",
    srcs = ["name_index.cc"],
    hdrs = ["name_index.h"],
    implementation_deps = ["//core/kernel:kernel_module"],
    visibility = ["//core/saved:__pkg__"],
    deps = [
        ":image",
        ":name_hashes",
        ":named_place",
    ],
)

# Its users cannot include the index or the DWARF reader.
cc_library(
    name = "module",
    srcs = [
        "elf_module.cc",
        "explainer.cc",
        "explainer.h",
        "folded_functions.cc",
        "folded_functions.h",
        "header_module.cc",
        "indexed_module.cc",
        "indexed_module.h",
        "jit_modules.cc",
        "kallsyms_module.cc",
        "kept_text.cc",
        "module.cc",
        "module_cache.cc",
        "module_handle.cc",
        "open_by_build_id.cc",
        "open_module.cc",
        "saved_answers.cc",
        "saved_answers.h",
        "symbol_files.cc",
        "symbol_files.h",
        "symbol_list.cc",
        "symbol_module.cc",
    ],
    hdrs = [
        "elf_module.h",
        "header_module.h",
        "jit_modules.h",
        "kallsyms_module.h",
        "kept_text.h",
        "list_arena.h",
        "module.h",
        "module_cache.h",
        "module_handle.h",
        "open_by_build_id.h",
        "open_module.h",
        "symbol_list.h",
        "symbol_module.h",
    ],
    implementation_deps = [
        ":image",
        ":name_hashes",
        ":name_index",
        "//core/adjust:architecture",
        "//core/adjust:overlays",
        "//core/base:plain_text",
        "//core/demangle",
        "//core/dwarf",
        "//core/elf:decompress",
        "//core/index",
        "//core/kernel:kallsyms",
        "//core/saved:format",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":named_place",
        "//core/adjust:layout",
        "//core/base",
        "//core/dwarf:details",
        "//core/file",
        "//core/jit",
        "//core/kernel:kernel_module",
        "//core/sanitize",
        "//core/symbolize:answer",
    ],
)
